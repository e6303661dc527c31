// The files in a queue's watched folders.

import { once } from 'node:events';
import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../../system/errors.js';
import { isFile, listDir, readInputIfPresent, unlessMissing } from '../../system/files.js';
import { hashOf } from '../../system/text.js';
import type { Backlog } from './backlog.js';

const LARGEST_TASK_BYTES = 2 ** 20;

/** Hashes a task file. Returns undefined for a file that is gone or still empty. */
export function versionOf(path: string): string | undefined {
  const stat = unlessMissing(() => fs.statSync(path));
  if (!stat?.size) return undefined;
  try {
    return hashOf(stat.size > LARGEST_TASK_BYTES ? String(stat.size) : fs.readFileSync(path));
  } catch {
    return 'unreadable';
  }
}

export function readTask(path: string): string {
  if (fs.statSync(path).size > LARGEST_TASK_BYTES)
    throw new UserError(`${path} is over the limit of 1 MB.`, 'Make the task file shorter.');
  return readInputIfPresent(path) ?? '';
}

/** Returns an empty string for a file that cannot be read. */
export function textOf(path: string): string {
  try {
    return readTask(path);
  } catch {
    return '';
  }
}

/** A file counts as rewritten if most of its words are gone. A tick or an added note does not do that. */
export function isRewritten(before: string, after: string): boolean {
  const wordsOf = (text: string): string[] => text.match(/[\p{L}\p{N}]+/gu) ?? [];
  const [old, now] = [wordsOf(before), new Set(wordsOf(after))];
  return now.size > 0 && old.filter((word) => now.has(word)).length < old.length / 2;
}

export const NEVER_A_TASK = /^[.#~]|[~#]$|\.(sw[a-px]|tmp|temp|part|partial|crdownload|bak|lock)$|^(4913|Thumbs\.db)$/i;

export type Stop = () => unknown;

/** Adds the files at the top of each folder to the backlog. With `follow`, also adds new and changed files. */
export async function watchFolders(dirs: readonly string[], backlog: Backlog, follow: boolean): Promise<Stop> {
  const offer = (path: string): void => {
    if (isFile(path) && !NEVER_A_TASK.test(basename(path)))
      backlog.add({ id: path, path, bytes: textOf(path) ? fs.readFileSync(path) : undefined });
  };
  // Subfolders are left alone, so that a finished task can be moved into one.
  const watcher = follow ? (await import('chokidar')).watch([...dirs], { depth: 0, ignoreInitial: true }) : undefined;
  watcher?.on('add', offer).on('change', offer);
  if (watcher) await once(watcher, 'ready');
  watcher?.on('error', () => {});
  for (const dir of dirs)
    for (const name of listDir(dir).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) offer(join(dir, name));
  return () => watcher?.close();
}

import { once } from 'node:events';
import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { listDir } from '../../system/files.js';
import type { Backlog } from './backlog.js';

/** A file must have been left alone this long, or it may be half written. */
const SETTLE_MS = 1500;
export const NEVER_A_TASK = /^[.#~]|[~#]$|\.(sw[a-px]|tmp|temp|part|partial|crdownload|bak|lock)$|^(4913|Thumbs\.db)$/i;

export type Stop = () => unknown;

/** Adds the files at the top of each folder to the backlog. With `follow`, also adds new and changed files. */
export async function watchFolders(dirs: readonly string[], backlog: Backlog, follow: boolean): Promise<Stop> {
  const timers = new Map<string, NodeJS.Timeout>();
  const offer = (path: string): void => {
    const stat = fs.statSync(path, { throwIfNoEntry: false });
    if (!stat?.isFile() || timers.has(path) || NEVER_A_TASK.test(basename(path))) return;
    // The absolute value keeps a file with a time far in the future from waiting until that time.
    const age = Math.abs(Date.now() - stat.mtimeMs);
    if (age >= SETTLE_MS) {
      backlog.add({ id: path, path });
      return;
    }
    const letGo = backlog.hold();
    const look = (): void => {
      timers.delete(path);
      offer(path);
      letGo();
    };
    timers.set(path, setTimeout(look, SETTLE_MS - age + 10));
  };

  // Subfolders are left alone, so that a finished task can be moved into one.
  const watcher = follow ? (await import('chokidar')).watch([...dirs], { depth: 0, ignoreInitial: true }) : undefined;
  watcher?.on('add', offer).on('change', offer);
  if (watcher) await once(watcher, 'ready');
  watcher?.on('error', () => {});
  for (const dir of dirs)
    for (const name of listDir(dir).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) offer(join(dir, name));
  return () => {
    for (const timer of timers.values()) clearTimeout(timer);
    return watcher?.close();
  };
}

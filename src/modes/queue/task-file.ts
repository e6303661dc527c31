import fs from 'fs-extra';
import { UserError } from '../../system/errors.js';
import { readInputIfPresent, unlessMissing } from '../../system/files.js';
import { hashOf } from '../../system/text.js';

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

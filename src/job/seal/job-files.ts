import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, listDir } from '../../system/files.js';
import type { JobPlace } from '../job.js';
import { ignoreFile, isBookkeeping, LOGS_DIR } from '../layout.js';
import { readOriginal, writeOriginal } from './originals.js';

/** All that makes up a job, but for its logs. */
export function jobFiles(job: JobPlace): string[] {
  const walk = (path: string): string[] =>
    fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? listDir(path).flatMap((name) => walk(join(path, name)))
      : [path];
  const own = listDir(job.dir).flatMap((name) => (name === LOGS_DIR ? [] : join(job.dir, name)));
  return [...own.filter((path) => isBookkeeping(job, path)).flatMap(walk), ignoreFile(job.root)];
}

/**
 * For the time that a check runs, which may well hold `git clean -fdx`. The returned function brings the job back if it
 * is gone, and says whether it was. Anything less is left, since edits outside a turn are the user's.
 */
export function holdJobFiles(job: JobPlace, more: readonly string[] = []): () => boolean {
  const originals = [...jobFiles(job), ...more].flatMap((path) => {
    const original = readOriginal(path);
    return original ? { path, original } : [];
  });
  return () => {
    if (originals.length === 0 || originals.some(({ path }) => path !== ignoreFile(job.root) && isFile(path)))
      return false;
    for (const { path, original } of originals) writeOriginal(path, original);
    return true;
  };
}

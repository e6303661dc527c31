import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, listDir } from '../../system/files.js';
import type { JobPlace } from '../job.js';
import { ignoreFile, isBookkeeping, LOGS_DIR } from '../layout.js';
import { readOriginal, writeOriginal } from './originals.js';

/** Every file of a job except its logs. */
export function jobFiles(job: JobPlace): string[] {
  const walk = (path: string): string[] =>
    fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? listDir(path).flatMap((name) => walk(join(path, name)))
      : [path];
  const own = listDir(job.dir).flatMap((name) => (name === LOGS_DIR ? [] : join(job.dir, name)));
  return [...own.filter((path) => isBookkeeping(job, path)).flatMap(walk), ignoreFile(job.root)];
}

/**
 * Keeps a copy of the job's files while a check runs, because a check may include `git clean -fdx`. The returned
 * function restores the job if all of it is gone, and says whether it did. Smaller changes are kept, because edits
 * outside a turn are the user's.
 */
export function holdJobFiles(job: JobPlace): () => boolean {
  const originals = jobFiles(job).flatMap((path) => {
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

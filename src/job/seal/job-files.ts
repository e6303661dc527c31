import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile, listDir, writeAtomic } from '../../system/files.js';
import type { JobPlace } from '../job.js';
import { ignoreFile, isBookkeeping, LOGS_DIR } from '../layout.js';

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
  const copies = [...jobFiles(job), ...more]
    .filter(isFile)
    .map((path) => ({ path, content: fs.readFileSync(path), mode: fs.statSync(path).mode & 0o777 }));
  return () => {
    if (copies.length === 0 || copies.some(({ path }) => path !== ignoreFile(job.root) && isFile(path))) return false;
    for (const { path, content, mode } of copies) writeAtomic(path, content, mode);
    return true;
  };
}

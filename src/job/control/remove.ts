import { join } from 'node:path';
import fs from 'fs-extra';
import { isDirectory, listDir } from '../../system/files.js';
import { LOGS_DIR } from '../layout.js';
import type { Overview } from '../overview.js';
import { discardSeals } from '../seal/seal-store.js';
import { Lock } from './lock.js';

/** Why a job should not be removed unasked, if so. */
export function whyKept(dir: string, overview: Overview | undefined): string | undefined {
  if (overview?.status !== 'done') return overview?.pid ? 'is running' : 'is not finished';
  if (overview.worktrees.length > 0) return 'still has a worktree with files in it';
  const holdsRescued = listDir(join(dir, LOGS_DIR)).some((name) => name.endsWith('.rescued'));
  return holdsRescued ? 'holds copies of files of yours that the agent discarded' : undefined;
}

/** Refuses a running job. */
export async function removeJob(dir: string): Promise<void> {
  const lock = await Lock.take({ job: dir });
  try {
    await lock.endOrphans();
    fs.removeSync(dir);
    discardSeals(dir);
  } finally {
    lock.release();
  }
}

/** Starts a job that has just been written, and leaves no trace of it if it is refused. */
export async function startOrRemove<Result>(dir: string, start: () => Promise<Result>): Promise<Result> {
  try {
    return await start();
  } catch (refusal) {
    if (!isDirectory(join(dir, LOGS_DIR))) await removeJob(dir);
    throw refusal;
  }
}

import { join } from 'node:path';
import fs from 'fs-extra';
import { isDirectory } from '../../system/files.js';
import type { JobPlace } from '../job.js';
import { LOGS_DIR } from '../layout.js';
import { holdsRescuedFiles } from '../migrate/format-1.js';
import type { Overview } from '../overview.js';
import { discardPrivateFiles } from '../private-dir.js';
import { Lock } from './lock.js';

/** Why a job must not be removed without asking, if there is a reason. */
export function whyKept(dir: string, overview: Overview | undefined): string | undefined {
  if (overview?.status !== 'done') return overview?.pid ? 'is running' : 'is not finished';
  if (overview.unlanded) return 'has work that has not landed';
  if (overview.worktrees.length > 0) return 'still has a worktree with files in it';
  return holdsRescuedFiles(dir) ? 'holds copies of files of yours that the agent discarded' : undefined;
}

/** Refuses a running job. Resolves to what the user should know. */
export async function removeJob(job: Pick<JobPlace, 'dir' | 'root'>): Promise<string[]> {
  const lock = await Lock.take({ job: job.dir }, job.root);
  try {
    await lock.endOrphans();
    const warnings = discardPrivateFiles(job);
    fs.removeSync(job.dir);
    return warnings;
  } finally {
    lock.release();
  }
}

/** Starts a job that has just been written. If the run is refused, the job is removed again. */
export async function startOrRemove<Result>(
  job: Pick<JobPlace, 'dir' | 'root'>,
  start: () => Promise<Result>,
): Promise<Result> {
  try {
    return await start();
  } catch (refusal) {
    if (!isDirectory(join(job.dir, LOGS_DIR))) await removeJob(job);
    throw refusal;
  }
}

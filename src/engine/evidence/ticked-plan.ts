import { resolve } from 'node:path';
import type { Job } from '../../job/job.js';
import { changedPlanOf } from '../../job/overview.js';
import { isFile } from '../../system/files.js';
import { posixRelative } from '../../system/paths.js';

/**
 * Whether a path is the job's plan, and the user's copy has changed only in its ticks. ralphss ticks that copy itself, so
 * the change is neither an edit to report nor uncommitted work of the user's.
 */
export function isTickedPlan(job: Job, { top, dir }: { top: string; dir: string }, path: string): boolean {
  const plan = job.source?.path;
  return (
    !!plan && path === posixRelative(top, resolve(dir, plan)) && isFile(resolve(job.root, plan)) && !changedPlanOf(job)
  );
}

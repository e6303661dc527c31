import { UserError } from '../system/errors.js';
import { isDirectory } from '../system/files.js';
import { treeTop } from '../system/paths.js';
import { jobsWorkingFor } from './control/lock.js';
import { findRoot, listJobDirs, listJobDirsUnder } from './find.js';
import type { Job, JobPlace } from './job.js';
import { loadJob, placeOf } from './load.js';
import { type Overview, overviewOf } from './overview.js';
import { reviveJobs } from './seal/seals.js';
import { stateToday } from './standing.js';

export interface ListedJob extends JobPlace {
  /** Missing when its files cannot be read; one broken job must not hide the others. */
  job?: Job;
  overview?: Overview;
}

/** Includes jobs that are running in another folder of this work tree, so that `stop` can reach them. */
export function jobDirsFor(cwd: string): string[] {
  reviveJobs(cwd);
  return [...new Set([...listJobDirs(findRoot(cwd)), ...jobsWorkingFor(cwd).filter(isDirectory)])];
}

/** Like `jobDirsFor`, plus the jobs of every package of a monorepo. */
export const allJobDirs = (cwd: string): string[] => [
  ...new Set([...jobDirsFor(cwd), ...listJobDirsUnder(treeTop(cwd))]),
];

/** Like `listJobs`, and also asks git which jobs are merged, and whether their work is still there. */
export async function listJobsToday(cwd: string, dirs: readonly string[] = jobDirsFor(cwd)): Promise<ListedJob[]> {
  const listed = listJobs(cwd, dirs);
  for (const entry of listed) if (entry.job) entry.overview = overviewOf(entry.job, await stateToday(entry.job));
  return listed;
}

export function listJobs(cwd: string, dirs: readonly string[] = jobDirsFor(cwd)): ListedJob[] {
  return dirs.map((dir) => {
    const place = placeOf(dir, cwd);
    try {
      const job = loadJob(place);
      return { ...place, job, overview: overviewOf(job) };
    } catch (error) {
      if (error instanceof UserError) return place;
      throw error;
    }
  });
}

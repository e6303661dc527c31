import { UserError } from '../system/errors.js';
import { isDirectory } from '../system/files.js';
import { treeTop } from '../system/paths.js';
import { jobsWorkingFor } from './control/lock.js';
import { findRoot, listJobDirs, listJobDirsUnder } from './find.js';
import type { Job, JobPlace } from './job.js';
import { loadJob, placeOf } from './load.js';
import type { Overview } from './overview.js';
import { overviewOf } from './overview.js';
import { reviveJobs } from './seal/revive.js';
import { stateToday } from './standing.js';

export interface ListedJob extends JobPlace {
  /** Missing when its files cannot be read; one broken job must not hide the others. */
  job?: Job;
  overview?: Overview;
}

/** One that was started in another folder of this tree must be within reach of `stop` too. */
export function jobDirsFor(cwd: string): string[] {
  reviveJobs(cwd);
  return [...new Set([...listJobDirs(findRoot(cwd)), ...jobsWorkingFor(cwd).filter(isDirectory)])];
}

/** With those of every package of a monorepo. */
export const allJobDirs = (cwd: string): string[] => [
  ...new Set([...jobDirsFor(cwd), ...listJobDirsUnder(treeTop(cwd))]),
];

/** Also asks git which jobs are merged, and whether their work is still there. */
export async function listJobsToday(cwd: string, dirs: readonly string[] = jobDirsFor(cwd)): Promise<ListedJob[]> {
  const listed = listJobs(cwd, dirs);
  for (const one of listed) if (one.job) one.overview = overviewOf(one.job, await stateToday(one.job));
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

import { basename, resolve } from 'node:path';
import { bullets, findJobDir } from '../../job/find.js';
import type { JobPlace } from '../../job/job.js';
import { allJobDirs, jobDirsFor, listJobs } from '../../job/listing.js';
import { placeOf } from '../../job/load.js';
import { UserError } from '../../system/errors.js';
import { isDirectory } from '../../system/files.js';
import type { Context } from '../context.js';
import { answerTo, prompts } from './ask.js';

/** The job that a command's JOB argument means. */
export async function pickJob(wanted: string | undefined, { cwd, interactive }: Context): Promise<JobPlace> {
  const near = jobDirsFor(cwd);
  const isNear = (dir: string): boolean =>
    wanted === undefined || basename(dir).toLowerCase().includes(wanted.toLowerCase());
  const dirs =
    near.some(isNear) || (wanted !== undefined && isDirectory(resolve(cwd, wanted))) ? near : allJobDirs(cwd);
  if (wanted !== undefined) return placeOf(findJobDir(cwd, wanted, dirs), cwd);
  // A single job is returned at once, because choosing among jobs reads every journal.
  if (dirs.length === 1) return placeOf(dirs[0] as string, cwd);
  const all = listJobs(cwd, dirs);
  const unfinished = all.filter(({ overview }) => overview?.status !== 'done');
  const [first, ...others] = unfinished.length > 0 ? unfinished : all;
  if (!first) throw new UserError('There is no job here.', 'Make one from a plan: `ralphss scaffold plan.md`.');
  if (others.length === 0) return first;
  if (!interactive)
    throw new UserError(
      `There are several jobs:\n${bullets(all.map(({ dir }) => dir))}`,
      'Name one; part of its name will do.',
    );
  const { select } = await prompts();
  const options = all
    .reverse()
    .map((job) => ({ value: job, label: basename(job.dir), hint: job.overview?.status ?? 'broken' }));
  return answerTo(select({ message: 'Which job?', options }));
}

/** Like `pickJob`, but if exactly one job is running, that job is the default. */
export async function pickRunningJob(wanted: string | undefined, context: Context): Promise<JobPlace> {
  const [running, another] = wanted === undefined ? listJobs(context.cwd).filter(({ overview }) => overview?.pid) : [];
  return running && !another ? running : pickJob(wanted, context);
}

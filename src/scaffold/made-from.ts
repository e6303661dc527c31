import { dirname } from 'node:path';
import fs from 'fs-extra';
import type { Job } from '../job/job.js';
import { type ListedJob, listJobs } from '../job/listing.js';
import { isPlanOf } from '../job/plan-ticks.js';
import { isInside } from '../system/paths.js';
import { type Draft, sourceRecord } from './draft.js';
import type { Source } from './source.js';

/** Finds the job that was made from a file. A job with the file's current text is preferred, then the newest. */
export function jobMadeFrom(
  source: Source,
  cwd: string,
  kind: Job['kind'] = 'loop',
): { job: ListedJob; isCurrent: boolean } | undefined {
  // The job may have been made in the file's folder, and not in `cwd`.
  const nearby = [
    ...(source.path && isInside(cwd, source.path) ? listJobs(dirname(source.path)) : []),
    ...listJobs(cwd),
  ];
  const madeFromIt = nearby.filter(
    ({ job, root }) =>
      job?.source &&
      (job.kind === 'disc') === (kind === 'disc') &&
      job.source.path === sourceRecord(root, source)?.path,
  );
  const same = madeFromIt.findLast(({ job }) => job && isPlanOf(job, source.text));
  const job = same ?? madeFromIt.at(-1);
  return job && { job, isCurrent: job === same };
}

/** Adds a number to the job's name until it is free, because two plan files can have the same name. */
export async function underFreeName<Made extends Draft>(draftAs: (name?: string) => Promise<Made>): Promise<Made> {
  let draft = await draftAs();
  const slug = draft.dir.replace(/^.*\d{4}-\d\d-\d\d_/, '');
  for (let n = 2; fs.existsSync(draft.dir); n++) draft = await draftAs(`${[...slug].slice(0, 40).join('')}-${n}`);
  return draft;
}

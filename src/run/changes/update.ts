import { join } from 'node:path';
import type { JobPlace } from '../../job/job.js';
import { JOB_FILE } from '../../job/layout.js';
import type { Source } from '../../scaffold/source.js';
import { readSource } from '../../scaffold/source.js';
import type { JobUpdate, UpdateOptions } from '../../scaffold/update/plan-update.js';
import { planUpdate } from '../../scaffold/update/plan-update.js';
import { UserError } from '../../system/errors.js';
import { isFile } from '../../system/files.js';
import type { ReaderOptions } from '../read-plan.js';
import { changeJobFiles } from './change-files.js';
import { requirePerson, withIdleJob } from './idle-job.js';

export interface UpdateRequest extends UpdateOptions {
  /** For an edited plan that is not plain. With `isDryRun`, no model is called. */
  reader?: ReaderOptions;
  isDryRun?: boolean;
  /** Defaults to the file that the job was made from. */
  source?: Source;
  /** Is shown the changes before any is made. If it returns false, nothing changes. */
  confirm?(update: JobUpdate): boolean | Promise<boolean>;
}

/** Brings a job in line with its edited plan. Resolves to nothing if that was declined. */
export function updateJob(
  place: JobPlace,
  { source, confirm, reader, isDryRun, ...options }: UpdateRequest,
): Promise<JobUpdate | undefined> {
  requirePerson('update a job');
  return withIdleJob(place, async ({ job, state, recorder }) => {
    const path = source ? '' : job.source?.path;
    if (job.phases.length === 0 || path === undefined || !isFile(join(job.dir, JOB_FILE)))
      throw new UserError(`${job.name} was not made from a plan file, so it cannot be updated.`, 'Edit its own files.');
    const edited = source ?? (await readSource(path, job.root));
    let update = await planUpdate(job, state, edited, options);
    if (update.unread && !isDryRun) {
      const { readWithModel } = await import('../read-plan.js');
      const about = { root: job.root, settings: job.settings.values, earlier: update.unread };
      const why = await readWithModel(edited, about, { flags: options.settings, ...reader });
      if (why && update.isHeldBack)
        throw new UserError(
          `The job was not changed. ${why}`,
          'Try again, or say which headings are the phases: `ralphss scaffold PLAN --update --phases-at LINE`.',
        );
      update = why ? { ...update, warnings: [why, ...update.warnings] } : await planUpdate(job, state, edited, options);
    }
    if (confirm && !(await confirm(update))) return undefined;
    const { files, reopened, moves, changes, hasNewChecks, dropped } = update;
    if (Object.keys(files).length > 0)
      changeJobFiles(job, recorder, files, { reopened, moves, changes, hasNewChecks, dropped });
    return update;
  });
}

import { join } from 'node:path';
import { isRunning } from '../../job/control/steer.js';
import type { JobPlace } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import { GUIDE_FILES, JOB_FILE } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { hasBegun } from '../../job/phase-standing.js';
import { isRough, recordOfJob, UNREAD_FIX } from '../../scaffold/readings.js';
import { readSource, type Source } from '../../scaffold/source.js';
import { type JobUpdate, planUpdate, type UpdateOptions } from '../../scaffold/update/plan-update.js';
import { UserError } from '../../system/errors.js';
import { isFile, readTextIfPresent } from '../../system/files.js';
import type { ReaderOptions } from '../read-plan.js';
import { changeJobFiles } from './finish.js';
import { isInTurn, requirePerson, withIdleJob } from './idle-job.js';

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
      // A job that has begun must not count its verdicts for a text that may hold more work.
      if (why && (update.isHeldBack || (state.turnCount > 0 && !options.isSameText)))
        throw new UserError(`The job was not changed. ${why}`, UNREAD_FIX);
      update = why ? { ...update, warnings: [why, ...update.warnings] } : await planUpdate(job, state, edited, options);
    }
    if (confirm && !(await confirm(update))) return undefined;
    const { files, reopened, moves, changes, hasNewChecks, edits, reworded } = update;
    if (Object.keys(files).length > 0)
      changeJobFiles(job, recorder, files, { reopened, moves, changes, hasNewChecks, edits, reworded });
    return update;
  });
}

/** Before the first task, replaces a rough reading of the plan with a model's. Resolves to undefined if none was due. */
export async function replaceRoughReading(
  place: JobPlace,
  request: Pick<UpdateRequest, 'reader' | 'confirm'>,
): Promise<JobUpdate | undefined> {
  if (!isRough(recordOfJob(place)) || isInTurn()) return undefined;
  const [job, state] = [loadJob(place), JobState.read(place.dir)];
  const text = readTextIfPresent(join(job.dir, GUIDE_FILES.spec));
  if (!text || hasBegun(job, state) || isRunning(state)) return undefined;
  const source = { name: job.source?.path ?? 'the plan', text };
  return updateJob(place, { ...request, source, isSameText: true, reader: { ...request.reader, isPatient: true } });
}

import { join } from 'node:path';
import { isRunning } from '../../job/control/steer.js';
import type { JobPlace } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import { GUIDE_FILES } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { isRough, recordOfJob } from '../../scaffold/readings.js';
import type { JobUpdate } from '../../scaffold/update/plan-update.js';
import { readTextIfPresent } from '../../system/files.js';
import { isInTurn } from './idle-job.js';
import { type UpdateRequest, updateJob } from './update.js';

/**
 * Before a job's first task, replaces a rough reading of the plan with a model's. Resolves to undefined if none was
 * due.
 */
export async function replaceRoughReading(
  place: JobPlace,
  request: Pick<UpdateRequest, 'reader' | 'confirm'>,
): Promise<JobUpdate | undefined> {
  if (!isRough(recordOfJob(place)) || isInTurn()) return undefined;
  const [job, state] = [loadJob(place), JobState.read(place.dir)];
  const text = readTextIfPresent(join(job.dir, GUIDE_FILES.spec));
  const hasBegun = state.ledger.done.length > 0 || job.phases.some(({ name }) => state.phase(name).commits.length > 0);
  if (!text || hasBegun || isRunning(state)) return undefined;
  const source = { name: job.source?.path ?? 'the plan', text };
  return updateJob(place, { ...request, source, isSameText: true, reader: { ...request.reader, isPatient: true } });
}

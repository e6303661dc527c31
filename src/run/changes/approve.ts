import type { JobPlace } from '../../job/job.js';
import { unverifiedParts } from '../../job/job-verdict.js';
import { FINAL, MAIN } from '../../job/journal/events.js';
import { goneFindings } from '../../job/standing.js';
import { requirePhase } from '../../job/tasks.js';
import { UserError } from '../../system/errors.js';
import { requirePerson, withIdleJob } from './idle-job.js';

/** Records that a person accepts an unverified phase. It needs the job's lock, which a run holds through all its turns. */
export function approvePhase(place: JobPlace, wanted: string): Promise<void> {
  requirePerson('approve a phase');
  return withIdleJob(place, async ({ job, state, recorder }) => {
    const phase =
      wanted === FINAL || (wanted === MAIN && job.phases.length === 0) ? wanted : requirePhase(job, wanted).name;
    for (const gone of await goneFindings(job, state)) if (gone.phase === phase) recorder.emit(gone);
    if (!unverifiedParts(job, state).some(({ name }) => name === phase))
      throw new UserError(
        `${phase} is not waiting for approval.`,
        'Only a phase that has ended unverified can be approved. See `ralphss status`.',
      );
    recorder.emit({ type: 'approved', phase });
  });
}

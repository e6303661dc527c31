import { tidyUp } from '../../checkouts/job-branch.js';
import { landAccepted, usersNewTip } from '../../checkouts/users-branch.js';
import { openWorkspaces } from '../../engine/evidence/workspaces.js';
import type { JobPlace } from '../../job/job.js';
import { unverifiedParts, verdictsOf } from '../../job/job-verdict.js';
import { FINAL, MAIN } from '../../job/journal/events.js';
import { overviewOf } from '../../job/overview.js';
import { goneFindings } from '../../job/standing.js';
import { requirePhase } from '../../job/tasks.js';
import { whereToLook } from '../../job/where-to-look.js';
import { UserError } from '../../system/errors.js';
import { Repository } from '../../system/git/repository.js';
import { requirePerson, withIdleJob } from './idle-job.js';

/**
 * Records that a person accepts a phase, and lands it. This takes the job's lock, so an agent's turn can never do it.
 * Resolves to the phase's name.
 */
export async function approvePhase(place: JobPlace, wanted: string): Promise<string> {
  requirePerson('approve a phase');
  let phase = wanted;
  const needsRebase = await withIdleJob(place, async ({ job, state, recorder }) => {
    const parts = [FINAL, ...(job.phases.length === 0 ? [MAIN] : verdictsOf(job, state).map(({ name }) => name))];
    if (!parts.includes(wanted)) phase = requirePhase(job, wanted).name;
    for (const gone of await goneFindings(job, state)) if (gone.phase === phase) recorder.emit(gone);
    const hasPointers =
      verdictsOf(job, state).some(({ name }) => name === phase) &&
      whereToLook(state).some((one) => one.phase === phase);
    if (!hasPointers && !unverifiedParts(job, state).some(({ name }) => name === phase))
      throw new UserError(
        `${phase} is not waiting for approval.`,
        'A phase can be approved once it has ended unverified, or with something to look at. See `ralphss status`.',
      );
    recorder.emit({ type: 'approved', phase });
    const repository = Repository.around(job.root);
    if (!repository || !state.landing) return false;
    const isFinished = overviewOf(job, state).status === 'done';
    const obstacle = await landAccepted({ job, state, recorder }, repository, { isFinished, isAskedFor: true });
    if (isFinished) {
      const workspaces = await openWorkspaces(job);
      await tidyUp({ job, state, recorder, workspaces, workspace: workspaces.checkout });
    }
    return isFinished && obstacle && (await usersNewTip(repository, state.landing));
  });
  if (needsRebase) await (await import('../run-job.js')).runJob({ job: place, asBefore: true, onlyLanding: true });
  return phase;
}

// What is left to do for a job that has ended, or that is run only to answer a message.

import { repliesDue } from '../checkouts/pull-request.js';
import { acceptedAmong, waitingCommits } from '../checkouts/users-branch.js';
import { changedPaths } from '../engine/evidence/checkpoints/checkpoint.js';
import { answerMessages } from '../engine/loop/iterate.js';
import { queuedMessages } from '../job/control/inbox.js';
import { FINAL, MESSAGE_STEP } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import { listedStatus, overviewOf } from '../job/overview.js';
import { isPhaseDone } from '../job/phase-standing.js';
import { awaitingReview, namedReviewer } from '../job/review-scope.js';
import { stateToday, tipOfJob } from '../job/standing.js';
import type { Mode } from '../modes/mode.js';
import { checksHashOf, finalCheck } from '../modes/plan/final-check.js';
import { strictRefusal, verifyAgain } from '../modes/prompt/loop-check.js';
import { isBehind } from '../system/git/history.js';
import { isOpen } from './follow-pull-request.js';
import type { Outcome, Run } from './run.js';

/**
 * The last run's outcome, if the job is finished and a new run would have nothing to do. Resolves to `moved` if the
 * only change is new commits on the branch, which need a proof but no agent.
 */
export async function finishedBefore(run: Run): Promise<Omit<Outcome, 'alreadyDone'> | 'moved' | undefined> {
  const { job, settings } = run;
  const { repository } = run.workspace;
  if (run.state.run?.end?.reason !== 'done') return undefined;
  const state = await stateToday(job);
  const overview = overviewOf(job, state);
  const { status, ending } = overview;
  if (overview.mergedInto && ending && queuedMessages(job.dir).length === 0) return { ...ending, state, overview };
  const isPullRequestStale = state.run?.end?.exitCode !== ending?.exitCode || repliesDue(job, state).length > 0;
  const hasMoreToDo =
    traitsOf(job).takesTasks ||
    awaitingReview(job, state).length > 0 ||
    state.run?.end?.checksHash !== checksHashOf(job, settings) ||
    (settings.pr && (!state.pullRequest || (isOpen(state.pullRequest) && isPullRequestStale))) ||
    (traitsOf(job).writes && queuedMessages(job.dir).length > 0) ||
    (settings.strict && listedStatus(overview) === 'unverified');
  if (status !== 'done' || !ending || hasMoreToDo) return undefined;
  const waiting = state.landing && repository ? await waitingCommits(repository, state.landing) : [];
  if (acceptedAmong({ job, state }, waiting, true).length > 0) return undefined;
  const proven = state.proofs.of(FINAL).proof?.commit ?? state.proofs.judgedCommit;
  if (proven && repository && job.phases.length > 0) {
    const { branch, tip } = await tipOfJob(repository, state);
    const isOnItsBranch = branch === (state.branch?.name ?? state.landing?.onto);
    if (tip !== proven && isOnItsBranch && (await isBehind(repository, proven, tip))) return 'moved';
  }
  const isUnreviewed = namedReviewer(settings) && job.phases.some(({ name }) => !state.reviews.of(name).review);
  const fix = isUnreviewed
    ? '--review reads a phase as it ends, so it has not read those that had ended before.'
    : ending.fix;
  return { ...ending, fix, state, overview: { ...overview, ending: { ...ending, fix } } };
}

/** The work of a prompt loop that has reached its goal: it answers messages, and is not paid to loop again. */
export function workOfFinishedLoop({ job, state, settings }: Run): Mode['run'] | undefined {
  const { message, checksHash } = state.workDone ?? {};
  if (!traitsOf(job).loopsToGoal || !message || checksHash !== checksHashOf(job, settings)) return undefined;
  return async (run) => {
    const { ending, answered } = await answerMessages(run, { phase: MESSAGE_STEP });
    const setback = ending ?? (answered > 0 ? await verifyAgain(run, 'your message') : undefined);
    return setback ?? strictRefusal(run) ?? { reason: 'done', message };
  };
}

/** The work of a run that only answers the user's queued messages. Call this before the run records its start. */
export function answeringOnly({ job, state }: Run, mode: Mode): Mode['run'] {
  const wasDone = overviewOf(job, state).status === 'done';
  return async (run) => {
    const [done, before] = [run.state.workDone, await run.workspace.current()];
    const { ending } = await answerMessages(run, { phase: MESSAGE_STEP });
    const after = await run.workspace.current();
    // If the answer changed nothing, the earlier proof still holds.
    const isUntouched = after.head === before.head && changedPaths(before, after).length === 0;
    if (!ending && wasDone && done?.checksHash === checksHashOf(run.job, run.settings) && isUntouched)
      return { reason: 'done', message: done.message };
    // Work for a message is proven like any other work. If a phase is under way, its proof will cover that work.
    const isBetweenPhases = run.job.phases.every(
      (phase) => isPhaseDone(phase, run.state) || !run.state.phase(phase.name).base,
    );
    const isProofDue = !ending && !isUntouched && run.job.phases.length > 0 && isBetweenPhases;
    if (isProofDue && wasDone) return mode.run(run);
    const setback = isProofDue ? await finalCheck(run) : ending;
    return setback ?? { reason: 'answered', message: 'The agent has answered your message.' };
  };
}

import { repliesDue } from '../checkouts/pull-request-replies.js';
import { acceptedAmong, waitingCommits } from '../checkouts/users-branch.js';
import { answerMessages } from '../engine/loop/iterate.js';
import { queuedMessages } from '../job/control/inbox.js';
import { FINAL, MESSAGE_STEP } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import { listedStatus, overviewOf } from '../job/overview.js';
import { awaitingReview, namedReviewer } from '../job/review-scope.js';
import { isBehind, stateToday, tipOfJob } from '../job/standing.js';
import type { Mode } from '../modes/mode.js';
import { checksHashOf } from '../modes/plan/final-tree.js';
import { strictRefusal, verifyAgain } from '../modes/prompt/loop-check.js';
import { isOpen } from './follow-pull-request.js';
import type { Run } from './run.js';
import type { Outcome } from './run-options.js';

/**
 * The last run's outcome, if the job is finished and a new run would have nothing to do. Resolves to `moved` if the
 * only change is new commits on the branch, which need a proof but no agent.
 */
export async function finishedBefore({
  job,
  state: recorded,
  settings,
  workspace: { repository },
}: Run): Promise<Omit<Outcome, 'alreadyDone'> | 'moved' | undefined> {
  if (recorded.run?.end?.reason !== 'done') return undefined;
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
    if (
      tip !== proven &&
      branch === (state.branch?.name ?? state.landing?.onto) &&
      (await isBehind(repository, proven, tip))
    )
      return 'moved';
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

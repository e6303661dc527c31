// Takes up what has happened to a job's pull request, once or until it is merged or closed.

import { ghIn, PullRequestApi } from '../checkouts/github.js';
import { overBudget } from '../engine/loop/budget.js';
import { queuedMessages } from '../job/control/inbox.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { PullRequest } from '../job/journal/events.js';
import { JobState } from '../job/journal/state.js';
import { stateToday } from '../job/standing.js';
import { UserError } from '../system/errors.js';
import { catchUpWithOrigin, tipOf } from '../system/git/branches.js';
import { addFeedbackPhase, type NewFeedback } from './changes/feedback-phase.js';
import type { Run } from './run.js';

/** The limit keeps a check that no change of code can fix from using up the budget. */
const MOST_TRIES_OF_A_CHECK = 3;
const LONGEST_BACK_OFF_MS = 3_600_000;
const STATUS_TIMEOUT_MS = 5000;

export const isOpen = (pullRequest?: PullRequest): pullRequest is PullRequest =>
  !!pullRequest && pullRequest.state !== 'merged' && pullRequest.state !== 'closed';

/**
 * Like `stateToday`, and also asks GitHub whether the pull request was merged. If GitHub fails, the journal is used.
 */
export async function stateOnGitHub(job: Job, state: JobState = JobState.read(job.dir)): Promise<JobState> {
  if (isOpen(state.pullRequest) && state.run?.end && !state.isReopened) {
    const api = new PullRequestApi(ghIn(job.root, {}, STATUS_TIMEOUT_MS), state.pullRequest.url);
    const now = await api.state().catch(() => undefined);
    if (now) state.apply({ type: 'pull-request', ...now, time: state.lastEventAt ?? '', run: state.run.id });
  }
  return stateToday(job, state);
}

async function newFeedback({ state, recorder }: Run, api: PullRequestApi, head?: string): Promise<NewFeedback[]> {
  const known = state.dialogue.feedback;
  const found: NewFeedback[] = [];
  for (const { name, summary, jobId } of head ? await api.failingChecks() : []) {
    const id = `${name}@${head}`;
    if (known.has(id) || found.some((one) => one.id === id)) continue;
    if ([...known.values()].filter(({ check }) => check === name).length >= MOST_TRIES_OF_A_CHECK) {
      recorder.report(`The check "${name}" still fails after ${MOST_TRIES_OF_A_CHECK} repairs, so it is left to you.`);
      continue;
    }
    const details = [summary, jobId && (await api.logOf(jobId))].filter(Boolean).join('\n') || 'It has no log.';
    found.push({ id, check: name, task: `Make the failing check "${name}" pass`, details });
  }
  for (const { id, url, thread, place, comments } of await api.requests()) {
    const details = comments.map(({ author, body }) => `${author}: ${body}`).join('\n\n');
    const task = place ? `Do what the review asks at ${place}` : 'Make the changes that the review asks for';
    if (!known.has(id)) found.push({ id, url, thread, task, details });
  }
  return found;
}

/** Records a merge or a close, and makes tasks of new feedback. It fails with a `UserError` if GitHub does not answer. */
async function takeUp(run: Run, { url }: PullRequest): Promise<void> {
  const { job, state, recorder } = run;
  const { repository } = run.workspace;
  const api = new PullRequestApi(ghIn(job.root), url);
  const { id: _, ...now } = await api.state();
  if (now.state === 'merged' || now.state === 'closed') {
    recorder.emit({ type: 'pull-request', ...now });
    return;
  }
  const branch = state.branch?.name;
  if (!repository || !branch || job.phases.length === 0) return;
  // A reviewer may have committed a suggestion, and the next push would then be refused.
  if ((await tipOf(repository, branch)) !== now.head) await catchUpWithOrigin(repository, branch);
  // Checks that failed on an older commit of the branch may pass by now, so they are ignored.
  const isCurrent = (await tipOf(repository, branch)) === now.head || Boolean(state.landing?.waiting);
  const found = await newFeedback(run, api, isCurrent ? now.head : undefined);
  if (found.length === 0) return;
  await addFeedbackPhase(job, recorder, found);
  run.refresh();
}

/** Resolves to whether GitHub answered. The job can go on without that. */
export async function takeUpPullRequest(run: Run): Promise<boolean> {
  const { pullRequest } = run.state;
  try {
    if (run.settings.pr && isOpen(pullRequest) && run.state.openTurns.size === 0) await takeUp(run, pullRequest);
    return true;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    run.recorder.notice('warning', error.message);
    return false;
  }
}

export const isFollowing = ({ job, settings, state }: Run): boolean =>
  Boolean(settings.every && settings.pr) && job.phases.length > 0 && isOpen(state.pullRequest);

/** With `--every`, looks at the pull request that often, and calls `work` for each new phase or message. */
export async function followPullRequest(run: Run, first: Ending, work: () => Promise<Ending>): Promise<Ending> {
  let [ending, failures] = [first, 0];
  while (ending.reason === 'done' && isFollowing(run)) {
    const every = run.settings.every ?? 0;
    // GitHub's docs ask for longer and longer waits once a rate limit is met.
    const delay = Math.max(every, Math.min(every * 2 ** failures, LONGEST_BACK_OFF_MS));
    const spent = overBudget(run);
    if (spent) return { ...spent, workDone: ending.message };
    await run.availability.wait(run.clock.now() + delay, 'delay', 'The next look at the pull request is due then.');
    await run.steering.hold();
    if (run.interruption) break;
    const { lastUpdateId } = run.state;
    failures = (await takeUpPullRequest(run)) ? 0 : failures + 1;
    if (run.state.lastUpdateId !== lastUpdateId || queuedMessages(run.job.dir).length > 0) ending = await work();
  }
  return ending;
}

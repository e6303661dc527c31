// Tells each reviewer which commit answers their comment.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../job/job.js';
import { verdictsOf } from '../job/job-verdict.js';
import type { Feedback } from '../job/journal/events.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { UserError } from '../system/errors.js';
import { ghIn } from './gh.js';
import { PullRequestApi, replyMark } from './pull-request-api.js';

/** GitHub asks for a second between two requests that write. */
const BETWEEN_REPLIES_MS = 1000;

/** The comments whose phase has ended, each with its reply. A reply has none of the agent's words, so it can hold no secret. */
export function repliesDue(job: Job, state: JobState): (Feedback & { reply: string })[] {
  const verdicts = verdictsOf(job, state);
  return [...state.dialogue.feedback.values()].flatMap((feedback) => {
    const { id, phase, task, thread, url, isAnswered } = feedback;
    const verdict = verdicts.find(({ name }) => name === phase)?.result;
    const work = state.ledger.done.filter((done) => done.phase === phase && done.tasks.includes(task));
    if (!url || isAnswered || !verdict || work.length === 0) return [];
    const commits = work.flatMap((done) => done.commits.map(({ sha }) => sha));
    const what =
      commits.length > 0
        ? `Addressed in ${commits.join(', ')} (${verdict}).`
        : 'The agent read this, and changed nothing.';
    return { ...feedback, reply: `${thread ? '' : `On ${url}: `}${what}\n\n${replyMark(id)}` };
  });
}

/** Comes after the push, so that each commit that is named is on GitHub. Resolves to what went wrong, if anything. */
export async function replyToReviewers({
  job,
  state,
  recorder,
}: {
  job: Job;
  state: JobState;
  recorder: Reporter;
}): Promise<string | undefined> {
  const api = state.pullRequest && new PullRequestApi(ghIn(job.root), state.pullRequest.url);
  try {
    for (const [at, { id, thread, reply }] of (api ? repliesDue(job, state) : []).entries()) {
      if (at > 0) await sleep(BETWEEN_REPLIES_MS);
      // A kill can fall between a reply and its record.
      const isSent = (await api?.repliesIn(thread))?.some((body) => body.includes(replyMark(id)));
      if (!isSent) await api?.reply(thread, reply);
      recorder.emit({ type: 'feedback-answered', id });
    }
    return undefined;
  } catch (error) {
    if (error instanceof UserError)
      return `The branch is pushed, but not every comment has its reply. ${error.message}`;
    throw error;
  }
}

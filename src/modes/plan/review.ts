// Has a new session review a passing phase against the plan, until the review is satisfied or its rounds are used up.

import type { Red } from '../../engine/loop/goal.js';
import { tasksThatAre } from '../../job/checklist.js';
import type { Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import type { Proof } from '../../job/journal/proof.js';
import { REVIEW_STEP } from '../../job/journal/review.js';
import { isReviewOn, namedReviewer } from '../../job/review-scope.js';
import { parseAnswer } from '../../review/answer.js';
import { type Assignment, assignmentOf } from '../../review/assignment.js';
import { checkAnswer } from '../../review/check.js';
import { reviewPrompt } from '../../review/prompt.js';
import { makeReviewCheckout, readNamedFiles } from '../../review/throw-away.js';
import { ask } from '../ask.js';
import type { ModeContext } from '../mode.js';

/** A faulty answer is sent back to the reviewer twice. */
const MOST_ANSWERS = 3;

/**
 * `prove` makes the phase's proof, and is called again after each review. An ending means that the reviewer's call
 * failed.
 */
export async function proveAndReview(
  run: ModeContext,
  phase: Phase,
  worker: number,
  prove: () => Promise<Red | undefined>,
): Promise<Red | Ending | undefined> {
  for (;;) {
    const red = await prove();
    const { proof } = run.state.proofs.of(phase.name);
    const { rounds, refusals } = run.state.reviews.of(phase.name);
    const mayReview = isReviewOn(run.settings) && rounds < run.settings.reviewRounds && refusals.length < MOST_ANSWERS;
    const isPutOff = tasksThatAre('parked', phase).length > 0 || run.state.ledger.awaitingRedo.has(phase.name);
    if (red || isPutOff || !proof?.followsPlan?.awaitsReview || !mayReview) return red;
    const ending = await reviewOnce(run, phase, proof, worker);
    if (ending) return { ...ending, message: `${phase.name} is green but not reviewed. ${ending.message}` };
  }
}

async function reviewOnce(run: ModeContext, phase: Phase, proof: Proof, worker: number): Promise<Ending | undefined> {
  const assignment = await assignmentOf(run, phase, proof);
  const known = run.state.reviews.of(phase.name);
  // An answer that a killed run had paid for is only checked.
  const ending = known.answer?.commit === assignment.commit ? undefined : await askReviewer(run, assignment, worker);
  if (ending || !known.answer) return ending;
  const checked = await checkAnswer(run, assignment, known.answer);
  run.recorder.emit(
    Array.isArray(checked)
      ? { type: 'review-refused', phase: phase.name, faults: checked.slice(0, 20) }
      : { type: 'review', phase: phase.name, review: checked },
  );
  return undefined;
}

async function askReviewer(run: ModeContext, assignment: Assignment, worker: number): Promise<Ending | undefined> {
  const { phase, commit } = assignment;
  const files = run.state.reviews.of(phase.name).refusals.at(-1)?.files ?? {};
  const throwAway = await makeReviewCheckout(run, assignment, { worker, files });
  const prompt = await reviewPrompt(run, assignment, throwAway.planFile);
  const answer = await ask(run, {
    phase: phase.name,
    worker,
    step: REVIEW_STEP,
    throwAway,
    agent: namedReviewer(run.settings) ?? phase.agent,
    prompt: () => prompt,
    onAnswer(message) {
      // The reviewer's commands will run in another checkout, so its paths are made relative.
      const text = message.slice(-60_000).replaceAll(throwAway.dir, '.');
      const parsed = parseAnswer(text);
      const named = Array.isArray(parsed) ? Object.keys(files) : parsed.requirements.flatMap((one) => one.files);
      const own = readNamedFiles(throwAway, [...new Set(named)].slice(0, 30));
      run.recorder.emit({ type: 'review-answer', phase: phase.name, answer: { commit, text, files: own } });
    },
  });
  return typeof answer === 'string' ? undefined : answer;
}

// Collects everything that one review has to cover.

import { join } from 'node:path';
import { redoDetails } from '../job/checklist-changes.js';
import type { Phase } from '../job/job.js';
import type { Proof } from '../job/journal/proof.js';
import { DISPUTE, NO_REVIEW, type Review } from '../job/journal/review.js';
import { GUIDE_FILES } from '../job/layout.js';
import { isAllOptional } from '../job/phase-standing.js';
import { type ReviewedTask, tasksToReview } from '../job/review-scope.js';
import { unreviewedFiles } from '../proof/experiments/review-tests.js';
import { gateOf } from '../proof/gate.js';
import type { ProofContext, Subject } from '../proof/subject.js';
import { Work, workBetween } from '../proof/work.js';
import { readTextIfPresent } from '../system/files.js';

export interface Assignment extends Pick<Subject, 'gate' | 'base' | 'work'> {
  phase: Phase;
  commit: string;
  proof: Proof;
  plan: string;
  /** The user's answers and messages, which count as part of the plan. */
  usersWords: string[];
  tasks: ReviewedTask[];
  /** Done tasks that the plan no longer has. Their work stays. */
  dropped: string[];
  /** The numbers of the tasks that need a requirement in this answer. */
  due: number[];
  /** The note of each due task that the user has had done again. A requirement must quote it. */
  redoNotes: { task: number; note: string }[];
  /** The results of earlier reviews that still apply. */
  earlier: Review;
  /** The changed files that the reviewer must look at. */
  paths: string[];
  /** The last phase's review also covers the plan's text outside the phases. */
  isLast: boolean;
}

export async function assignmentOf(run: ProofContext, phase: Phase, proof: Proof): Promise<Assignment> {
  const { job, state } = run;
  const { base, commit = '' } = proof;
  const gate = gateOf(phase);
  const work = (await workBetween(run, { base, commit, gate })) ?? new Work();
  const tasks = tasksToReview(phase, state);
  const known = state.reviews.of(phase.name).review ?? NO_REVIEW;
  // If the user has answered a dispute, the disputed requirements are reviewed again with that answer.
  const isDecided = tasks.some(({ text }) => text.startsWith(DISPUTE) && !known.tasks.includes(text));
  const reopened = known.requirements.filter(
    ({ verdict }, at) => (isDecided && verdict === 'not-met') || proof.requirements?.[at]?.isLapsed,
  );
  const requirements = known.requirements.filter((one) => !reopened.includes(one));
  const earlier = { ...known, requirements, sealed: isDecided ? {} : known.sealed };
  const isFirst = known.requirements.length === 0;
  const isDue = (text: string, number: number): boolean =>
    !text.startsWith(DISPUTE) && (!known.tasks.includes(text) || reopened.some(({ task }) => task === number));
  const due = tasks.flatMap(({ text }, at) => (isDue(text, at + 1) ? at + 1 : []));
  const redoNotes = due.flatMap((task) => {
    const redo = state.dialogue.redos.findLast(({ note }) => tasks[task - 1]?.block.endsWith(redoDetails(note)));
    return redo?.task ? { task, note: redo.note } : [];
  });
  const answered = [...state.dialogue.questions.values()].filter(({ answer }) => answer);
  return {
    phase,
    gate,
    base,
    commit,
    work,
    proof,
    plan: readTextIfPresent(join(job.dir, GUIDE_FILES.spec)) ?? readTextIfPresent(phase.prompt) ?? '',
    usersWords: [
      ...answered.map(({ text, task, answer }) => `Asked "${text || task}", the user answered: ${answer}`),
      ...state.dialogue.standing.map(({ text }) => text),
    ],
    tasks,
    dropped: state.ledger.droppedFrom(phase.name),
    due,
    redoNotes,
    earlier,
    paths: isFirst || isDecided ? [...work.versions.keys()] : await unreviewedFiles(run, { base, commit, work }, known),
    isLast:
      isFirst && job.phases.findLast((other) => other.fromPlan !== '' && !isAllOptional(other))?.name === phase.name,
  };
}

// Whether a job's phases are reviewed, and what a review must cover.

import { type ChecklistTask, readChecklist } from './checklist.js';
import type { Job, Phase } from './job.js';
import type { JobState } from './journal/state.js';
import type { Settings } from './settings/setting-table.js';

type ReviewSettings = Pick<Settings, 'review' | 'reviewRounds' | 'proof'>;

/** `--proof gate` leaves the review out too, unless a reviewer is named. */
export const isReviewOn = ({ review, reviewRounds, proof }: ReviewSettings): boolean =>
  reviewRounds > 0 && (typeof review === 'string' || (review && proof === 'full'));

/** Undefined when the job's own agent is the reviewer. */
export const namedReviewer = ({ review }: Pick<Settings, 'review'>): string | undefined =>
  typeof review === 'string' ? review : undefined;

export type ReviewedTask = Pick<ChecklistTask, 'text' | 'block'>;

/** The tasks that the job's turns have ticked, even if a turn has since reworded one, unless the plan has dropped them. */
export function tasksToReview({ name, checklist }: Phase, { ledger }: Pick<JobState, 'ledger'>): ReviewedTask[] {
  const ticked = new Set(ledger.done.flatMap(({ phase, tasks }) => (phase === name ? tasks : [])));
  const dropped = ledger.droppedFrom(name);
  for (const text of dropped) ticked.delete(text);
  const listed = readChecklist(checklist).filter(({ text }) => !dropped.includes(text));
  const gone = [...ticked].filter((text) => !listed.some((task) => task.text === text));
  return [
    ...listed.filter(({ text, done }) => done && (ticked.size === 0 || ticked.has(text))),
    ...gone.map((text) => ({ text, block: `- [x] ${text}` })),
  ];
}

/** The finished phases that are unverified only because they lack a review, which a new run can make. */
export const awaitingReview = ({ phases }: Pick<Job, 'phases'>, state: JobState): Phase[] =>
  phases.filter(({ name }) => {
    const { proof, isApproved } = state.proofs.of(name);
    if (isApproved || state.ledger.awaitingRedo.has(name)) return false;
    return state.phase(name).end?.result === 'unverified' && proof?.followsPlan?.awaitsReview;
  });

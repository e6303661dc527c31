// Acts on a review: commits the review's passing tests, and gives its failing tests to the building agent.

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fs from 'fs-extra';
import { commitLeftovers, wordingFrom } from '../engine/evidence/commits/commit-work.js';
import type { Red } from '../engine/loop/goal.js';
import { tasksThatAre } from '../job/checklist.js';
import type { Phase } from '../job/job.js';
import { type Requirement, type Review, unmetIn } from '../job/journal/review.js';
import { tasksToReview } from '../job/review-scope.js';
import { type Change, reviewOn, unformatted } from '../proof/experiments/review-tests.js';
import { failingPart } from '../proof/failing-part.js';
import { gateOf } from '../proof/gate.js';
import { baseOf } from '../proof/own-base.js';
import type { ProofContext } from '../proof/subject.js';
import { Work, workBetween } from '../proof/work.js';
import { readTextIfPresent } from '../system/files.js';
import { listSome } from '../system/text.js';

const MOST_FIX_TURNS = 2;

/** Returns a failure if the agent gets a turn for unmet requirements. Call this before the proof runs the gate. */
export async function followUp(run: ProofContext, phase: Phase, hasTurnLeft: boolean): Promise<Red | undefined> {
  const { review: known, fixTurns } = run.state.reviews.of(phase.name);
  if (!known || (unmetIn(known).length === 0 && Object.keys(known.sealed).length === 0 && fixTurns === 0))
    return undefined;
  const review = await reviewOn(run, await changeOf(run, phase), known);
  const unmet = unmetIn(review);
  const isWorthATurn = fixTurns === 0 || (fixTurns < MOST_FIX_TURNS && !!run.state.phase(phase.name).lastTurn?.changed);
  const waits =
    tasksThatAre('parked', phase).length > 0 ||
    tasksToReview(phase, run.state).some(({ text }) => !review.tasks.includes(text));
  const goesToBuilder = unmet.length > 0 && hasTurnLeft && isWorthATurn && !waits;
  const isFailing = ([path]: [string, string]): boolean => unmet.some(({ files }) => files.includes(path));
  // A test that the builder has moved is not put back, since the two copies would not compile together.
  const moved = review.requirements.flatMap(({ movedSince, files }) => (movedSince ? files : []));
  const own = Object.entries(review.sealed).filter(([path]) => !moved.includes(path));
  const [failing, passing] = [own.filter(isFailing), own.filter((file) => !isFailing(file))];

  await commitFiles(run, phase, passing);
  // Left on the branch, a failing test would turn the gates of later phases red.
  const removals: Files = failing.map(([path]) => [path, undefined]);
  if (!goesToBuilder) await commitFiles(run, phase, removals);
  const inCommits = passing.length > 0 ? (await changeOf(run, phase)).work.versions : undefined;
  const committed = passing.flatMap(([path]) => (inCommits?.has(path) ? path : []));
  // A test that was moved, or that git refused to commit, stays in the review and is run from the saved text.
  const sealed = Object.fromEntries(Object.entries(review.sealed).filter(([path]) => !committed.includes(path)));
  const updated: Review = JSON.parse(JSON.stringify({ ...review, sealed }));
  if (!isDeepStrictEqual(updated, JSON.parse(JSON.stringify(known))))
    run.recorder.emit({ type: 'review', phase: phase.name, review: updated, isUpdate: true });
  if (!goesToBuilder) return undefined;
  // The agent commits these tests with its fix, because a hook that runs the tests would refuse them now.
  await writeFiles(run, failing);
  return redFor(run, unmet);
}

async function changeOf(run: ProofContext, phase: Phase): Promise<Change> {
  const [base, { head: commit }] = [await baseOf(run, phase.name), await run.workspace.current()];
  return { base, commit, work: (await workBetween(run, { base, commit, gate: gateOf(phase) })) ?? new Work() };
}

/** A file with no text is removed. */
type Files = readonly (readonly [path: string, text: string | undefined])[];

/** Resolves to whether any file had to change. */
async function writeFiles({ workspace }: ProofContext, files: Files): Promise<boolean> {
  const due = files.filter(
    ([path, text]) => unformatted(readTextIfPresent(join(workspace.top, path))) !== unformatted(text),
  );
  if (due.length === 0) return false;
  await workspace.alone(async () => {
    await workspace.checkpoint();
    for (const [path, text] of due)
      if (text === undefined) fs.removeSync(join(workspace.top, path));
      else fs.outputFileSync(join(workspace.top, path), text);
    await workspace.checkpoint('agent');
  });
  return true;
}

async function commitFiles(run: ProofContext, { name }: Phase, files: Files): Promise<void> {
  const message = run.render('commit/review-tests', { phase: name, isRemoval: files[0]?.[1] === undefined });
  if (await writeFiles(run, files)) await commitLeftovers(run, wordingFrom(message, name));
}

function redFor({ job }: ProofContext, unmet: readonly Requirement[]): Red {
  const quotes = unmet.map(({ quote }) => `"${quote}"`);
  const tailOf = ({ log = '' }: Requirement): string => failingPart(readTextIfPresent(join(job.dir, log)) ?? '');
  const data = {
    unmet: unmet.map((one) => ({ ...one, tail: tailOf(one) })),
    files: [...new Set(unmet.flatMap(({ files }) => files))],
  };
  return {
    summary: `The review shows that this is not met: ${listSome(quotes, 3)}.`,
    output: quotes.join('\n'),
    guidance: { template: 'unmet', data },
  };
}

// A proof applies to a commit, so any work that the turns left uncommitted is committed first.

import { join } from 'node:path';
import fs from 'fs-extra';
import type { StepContext } from '../engine/context.js';
import type { Wording } from '../engine/evidence/commits/commit-work.js';
import { commitLeftovers, leftoversOf, reviewWork } from '../engine/evidence/commits/commit-work.js';
import type { Red } from '../engine/loop/goal.js';
import { unmetIn } from '../job/journal/review.js';
import { lastLines, listSome, oneLine } from '../system/text.js';

export async function commitPhase(run: StepContext, phase: string): Promise<Red | undefined> {
  const { lastTurn } = run.state.phase(phase);
  await takeBackReviewTests(run, phase);
  return commitForProof(
    run,
    lastTurn?.commitRefusal ? { tasks: lastTurn.ticked, phase } : leftoversOf(run.render, phase),
  );
}

/**
 * A builder is handed the review's failing tests to commit with its fix. Alone they are no work to commit, and the review
 * puts them back when they pass or go to the builder again.
 */
async function takeBackReviewTests(run: StepContext, phase: string): Promise<void> {
  const { workspace, state } = run;
  const handed = unmetIn(state.reviews.of(phase).review).flatMap(({ files }) => files);
  const left = handed.length > 0 ? await reviewWork(run) : undefined;
  if (!left || left.paths.length === 0 || left.entries.size > 0) return;
  const { files } = await workspace.current();
  if (left.paths.some((path) => !handed.includes(path) || files.get(path)?.base || files.get(path)?.staged)) return;
  for (const path of left.paths) fs.removeSync(join(workspace.top, path));
  await workspace.checkpoint('agent');
}

/** Commits what the turns left. Returns a failure if the agent must fix something before that can succeed. */
export async function commitForProof(run: StepContext, wording: Wording): Promise<Red | undefined> {
  const refusal = await commitLeftovers(run, wording);
  if (refusal) return refusedCommit(refusal);
  const marked = (run.state.heldBack.get(run.workspace.name)?.files ?? []).flatMap(({ path, why }) =>
    why === 'conflict' ? path : [],
  );
  if (marked.length === 0) return undefined;
  const files = listSome(marked);
  return {
    summary: `Conflict markers are left in ${files}.`,
    output: files,
    guidance: { template: 'markers', data: { files } },
  };
}

function refusedCommit(refusal: string): Red {
  const summary = `The work is in the tree, but git refused to commit it: ${oneLine(lastLines(refusal, 3))}`;
  return { summary, output: refusal, guidance: { template: 'commit-refused', data: { output: refusal } } };
}

// A proof applies to a commit, so any work that the turns left uncommitted is committed first.

import type { StepContext } from '../engine/context.js';
import type { Wording } from '../engine/evidence/commits/commit-work.js';
import { commitLeftovers, leftoversOf } from '../engine/evidence/commits/commit-work.js';
import type { Red } from '../engine/loop/goal.js';
import { lastLines, listSome, oneLine } from '../system/text.js';

export async function commitPhase(run: StepContext, phase: string): Promise<Red | undefined> {
  const { lastTurn } = run.state.phase(phase);
  return commitForProof(
    run,
    lastTurn?.commitRefusal ? { tasks: lastTurn.ticked, phase } : leftoversOf(run.render, phase),
  );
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

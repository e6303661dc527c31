// Detects reverted work. No test would notice if the work was only reviewed by reading.

import type { Phase } from '../job/job.js';
import { fileOf } from '../job/journal/review.js';
import type { JobState } from '../job/journal/state.js';
import { changesBetween } from '../system/git/entries.js';
import type { Git } from '../system/git/git.js';
import { hasObject, isAncestor } from '../system/git/history.js';
import { takenBack } from '../system/git/same-content.js';
import type { ProofContext } from './subject.js';

/** Whether all of a phase's work, or all of one task's work, is gone at `tip`, though no later requirement asked for that. */
export async function isTakenBack({ state, workspace }: ProofContext, { name }: Phase, tip?: string): Promise<boolean> {
  const { repository } = workspace;
  const { base, commit } = state.proofs.of(name).proof ?? {};
  if (!repository || !base || !commit || !tip || commit === tip) return false;
  for (const id of [base, commit]) if (!(await hasObject(repository, id))) return false;
  const { done } = state.ledger;
  const tasks = done.slice(0, done.findLastIndex(({ phase }) => phase === name) + 1);
  const own = await changesBetween(repository, base, commit);
  const left = new Set((await changesBetween(repository, base, tip)).map(({ path }) => path));
  const isGone = async (ordered: readonly string[]): Promise<boolean> =>
    (own.length > 0 && own.every(({ path }) => !left.has(path) && !ordered.includes(path))) ||
    (await takenBack(repository, tasks, { end: commit, tip, except: ordered })).some(({ phase }) => phase === name);
  // Looking at the later phases takes many calls of git, so it waits until some work is known to be gone.
  return (await isGone([])) && isGone(await orderedLater(repository, state, { commit, tip }));
}

/** The files that a later phase's requirements point to, and that `tip` has as that phase left them. */
async function orderedLater(
  git: Git,
  state: JobState,
  { commit, tip }: Record<'commit' | 'tip', string>,
): Promise<string[]> {
  const ordered: string[] = [];
  for (const { proof: { commit: later = commit, requirements = [] } = {} } of state.proofs.byPhase.values()) {
    if (later === commit || !(await hasObject(git, later)) || !(await isAncestor(git, commit, later))) continue;
    const changedSince = (await changesBetween(git, later, tip)).map(({ path }) => path);
    ordered.push(
      ...requirements.flatMap(({ code }) => code.map(fileOf)).filter((path) => !changedSince.includes(path)),
    );
  }
  return ordered;
}

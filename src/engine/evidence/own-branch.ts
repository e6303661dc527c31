import type { Ending } from '../../job/journal/ending.js';
import { catchUp, trySwitch } from '../../system/git/branches.js';
import type { Snapshot } from '../../system/workspace.js';
import type { Run } from '../run.js';

const nameOf = ({ branch }: Snapshot): string => branch ?? 'a detached HEAD';

/** A rebase that is left to an agent has no branch checked out. */
const isRebasing = ({ state, workspace }: Run): boolean => state.rebases.has(workspace.top);

export function hasSwitched(run: Run, before: Snapshot, after: Snapshot): boolean {
  return before.head !== undefined && before.branch !== after.branch && !isRebasing(run);
}

/** A plan may ask for a switch, so it is only reported. */
export function reportSwitch(run: Run, before: Snapshot, after: Snapshot): void {
  if (hasSwitched(run, before, after))
    run.recorder.report(`The agent switched from ${nameOf(before)} to ${nameOf(after)}.`);
}

/** Goes back to the job's own branch, with the job's commits and no others. An ending means that only a person can. */
export async function keepToOwnBranch(run: Run): Promise<Ending | undefined> {
  const { ownBranch, repository, top } = run.workspace;
  if (!ownBranch || !repository || isRebasing(run)) return undefined;
  const tree = await run.tree();
  if (tree.branch === ownBranch) return undefined;
  const elsewhere = await repository.commitsIn(`refs/heads/${ownBranch}..HEAD`);
  const ours = elsewhere.filter(({ sha }) => run.state.hasMade(sha));
  // Commits on a detached HEAD would be on no branch afterwards.
  const canBeLeft = tree.branch ? ours.length === 0 : elsewhere.length === 0;
  const isBack = canBeLeft
    ? await trySwitch(repository, ownBranch)
    : ours.length === elsewhere.length && (await catchUp(repository, ownBranch));
  if (!isBack) {
    const picks =
      ours.length > 0 ? `, and \`git cherry-pick ${ours.map(({ sha }) => sha.slice(0, 7)).join(' ')}\`` : '';
    return {
      reason: 'blocked',
      message: `${top} is on ${nameOf(tree)}, and cannot simply go back to the job's branch, ${ownBranch}.`,
      fix: `There, switch to ${ownBranch}${picks}.`,
    };
  }
  const brought = ours.length > 0 ? `, with the commits that were made on ${nameOf(tree)}` : '';
  run.recorder.report(`The work is back on ${ownBranch}${brought}.`);
  await run.look();
  return undefined;
}

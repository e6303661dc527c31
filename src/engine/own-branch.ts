import type { Ending } from '../job/ending.js';
import { catchUp } from '../system/branches.js';
import type { Snapshot } from '../system/workspace.js';
import type { Run } from './run.js';

const nameOf = ({ branch }: Snapshot): string => branch ?? 'a detached HEAD';

/** A rebase that is left to an agent has no branch checked out. */
const isRebasing = ({ state, workspace }: Run): boolean => state.rebases.has(workspace.top);

/** A plan may ask for a switch, so it is only reported. */
export function reportSwitch(run: Run, before: Snapshot, after: Snapshot): void {
  if (!before.head || before.branch === after.branch || isRebasing(run)) return;
  run.recorder.report(`The agent switched from ${nameOf(before)} to ${nameOf(after)}.`);
}

/** Brings the work back onto the job's own branch. An ending means that only a person can. */
export async function keepToOwnBranch(run: Run): Promise<Ending | undefined> {
  const { ownBranch, repository, top } = run.workspace;
  if (!ownBranch || !repository || isRebasing(run)) return undefined;
  const tree = await run.tree();
  if (tree.branch === ownBranch) return undefined;
  if (!(await catchUp(repository, ownBranch)))
    return {
      reason: 'blocked',
      message: `${top} is on ${nameOf(tree)}, which lacks commits of the job's branch, ${ownBranch}.`,
      fix: `There, switch back to ${ownBranch} and cherry-pick the new commits that it should have.`,
    };
  run.recorder.report(`The work is back on ${ownBranch}, with the commits that were made on ${nameOf(tree)}.`);
  await run.look();
  return undefined;
}

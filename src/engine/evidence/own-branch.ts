// Keeps a job's commits on the job's branch, and keeps other people's commits off that branch.

import type { Ending } from '../../job/journal/ending.js';
import { catchUp, hasBranch, trySwitch } from '../../system/git/branches.js';
import { type History, historyBetween, log, NO_HISTORY } from '../../system/git/history.js';
import type { StepContext } from '../context.js';
import { GitTrace } from './agents-git.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import type { Workspace } from './workspace.js';

export const branchOf = ({ branch }: Checkpoint): string => branch ?? 'a detached HEAD';

/** A rebase or a bisect detaches HEAD, which does not count as switching branches. */
export const hasSwitched = (before: Checkpoint, after: Checkpoint): boolean =>
  before.head !== undefined && before.branch !== after.branch && !before.operation && !after.operation;

/** Lists the commits that a step made, and the commits that the step took off the branch. */
export async function historyOf(workspace: Workspace, before: Checkpoint, after: Checkpoint): Promise<History> {
  const { repository } = workspace;
  if (!repository) return before.head ? { ...NO_HISTORY, isUnrelated: true } : NO_HISTORY;
  // The effect on the branch is not known until the rebase or merge has finished.
  if (after.operation) return NO_HISTORY;
  // ralphss began this rebase, and the code that finishes the rebase records what became of each commit.
  if (before.operation?.owner === 'by-product' && workspace.isOwn) return NO_HISTORY;
  if (before.operation?.from) return historyBetween(repository, before.operation.from, after.head);
  if (!hasSwitched(before, after) || !after.head) return historyBetween(repository, before.head, after.head);

  // After a switch, the old branch has lost nothing, and older commits on the new branch are not this step's.
  const left = before.branch ? [`refs/heads/${before.branch}`] : [];
  const since = `--since=@${Math.floor(before.time / 1000)}`;
  const commits = await log(repository, since, '--ignore-missing', after.head, ...left, `^${before.head}`);
  const traced = workspace.ownBranch ? GitTrace.of(workspace)?.commits : undefined;
  return { commits: commits.filter(({ sha }) => traced?.has(sha) ?? true), dropped: [] };
}

/** Returns to the job's branch, bringing only the job's commits. Resolves to an ending if the user must do that. */
export async function keepToOwnBranch(
  { workspace, state, recorder }: StepContext,
  justMade: readonly { sha: string }[] = [],
): Promise<Ending | undefined> {
  const { ownBranch, repository, top } = workspace;
  if (!ownBranch || !repository || state.rebases.has(top)) return undefined;
  const now = await workspace.current();
  if (now.branch === ownBranch || now.operation) return undefined;
  const elsewhere = await log(repository, '--no-merges', '--ignore-missing', 'HEAD', `^refs/heads/${ownBranch}`);
  const ours = elsewhere.filter(({ sha }) => state.hasMade(sha) || justMade.some((made) => made.sha === sha));
  // Commits on a detached HEAD would be on no branch afterwards.
  const canBeLeft = now.branch ? ours.length === 0 : elsewhere.length === 0;
  const isBack =
    (await hasBranch(repository, ownBranch)) &&
    (canBeLeft
      ? await trySwitch(repository, ownBranch)
      : ours.length === elsewhere.length && (await catchUp(repository, ownBranch)));
  if (!isBack) {
    const picks =
      ours.length > 0 ? `, and \`git cherry-pick ${ours.map(({ sha }) => sha.slice(0, 7)).join(' ')}\`` : '';
    return {
      reason: 'blocked',
      message: `${top} is on ${branchOf(now)}, and ralphss cannot safely switch it back to the job's branch, ${ownBranch}.`,
      fix: `In that folder, switch to ${ownBranch}${picks}. Then run again.`,
    };
  }
  const brought = ours.length > 0 ? `, with the commits that were made on ${branchOf(now)}` : '';
  recorder.report(`The work is back on ${ownBranch}${brought}.`);
  await workspace.checkpoint('by-product');
  return undefined;
}

// A job with a branch of its own keeps its work there, and nobody else's.

import type { Ending } from '../../job/journal/ending.js';
import type { Reporter } from '../../job/journal/recorder.js';
import type { JobState } from '../../job/journal/state.js';
import { catchUp, hasBranch, trySwitch } from '../../system/git/branches.js';
import { type History, historyBetween, log, NO_HISTORY } from '../../system/git/history.js';
import { GitTrace } from './agents-git.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import type { Workspace } from './workspace.js';

export interface BranchContext {
  workspace: Workspace;
  state: Pick<JobState, 'rebases' | 'hasMade'>;
  recorder: Pick<Reporter, 'report'>;
}

export const branchOf = ({ branch }: Checkpoint): string => branch ?? 'a detached HEAD';

/** A rebase or a bisect has no branch checked out, and has not left it. */
export const hasSwitched = (before: Checkpoint, after: Checkpoint): boolean =>
  before.head !== undefined && before.branch !== after.branch && !before.operation && !after.operation;

/** What a step committed, and what it took off the branch. */
export async function historyOf(workspace: Workspace, before: Checkpoint, after: Checkpoint): Promise<History> {
  const { repository } = workspace;
  if (!repository) return before.head ? { ...NO_HISTORY, isUnrelated: true } : NO_HISTORY;
  // HEAD is on its way somewhere. What has become of the branch is known when it gets there.
  if (after.operation) return NO_HISTORY;
  // The runner began that rebase, and will itself record what became of each commit.
  if (before.operation?.owner === 'by-product' && workspace.isOwn) return NO_HISTORY;
  if (before.operation?.from) return historyBetween(repository, before.operation.from, after.head);
  if (!hasSwitched(before, after) || !after.head) return historyBetween(repository, before.head, after.head);

  // The branch that it left loses nothing, and the one that it came to has commits from before.
  const left = before.branch ? [`refs/heads/${before.branch}`] : [];
  const commits = await log(
    repository,
    `--since=@${Math.floor(before.time / 1000)}`,
    '--ignore-missing',
    after.head,
    ...left,
    `^${before.head}`,
  );
  const traced = workspace.ownBranch ? GitTrace.of(workspace)?.commits : undefined;
  return { commits: commits.filter(({ sha }) => traced?.has(sha) ?? true), dropped: [] };
}

/** Goes back to the job's own branch, with the job's commits and no others. An ending means that only a person can. */
export async function keepToOwnBranch(
  { workspace, state, recorder }: BranchContext,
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
      message: `${top} is on ${branchOf(now)}, and cannot simply go back to the job's branch, ${ownBranch}.`,
      fix: `There, switch to ${ownBranch}${picks}.`,
    };
  }
  const brought = ours.length > 0 ? `, with the commits that were made on ${branchOf(now)}` : '';
  recorder.report(`The work is back on ${ownBranch}${brought}.`);
  await workspace.checkpoint('by-product');
  return undefined;
}

// Detects states of git in which a turn would be wasted.

import { listRefs } from '../../system/git/branches.js';
import { commitObstacle, lockObstacle, type Obstacle, type Operation } from '../../system/git/health.js';
import { type Commit, hasObject, isAncestor, logFields } from '../../system/git/history.js';
import { shellQuote } from '../../system/process/shell.js';
import type { StepContext } from '../context.js';
import { branchOf } from './own-branch.js';
import type { Workspace } from './workspace.js';

export function describeOperation({ name }: Pick<Operation, 'name'>): { what: string; undo: string } {
  if (name === 'conflict')
    return { what: 'Some files have conflicts that are not resolved', undo: 'git reset --merge' };
  return { what: `A git ${name} is in progress`, undo: name === 'bisect' ? 'git bisect reset' : `git ${name} --abort` };
}

/** These checks are cheap enough to run before every turn. */
export async function gitObstacle({
  workspace,
  state,
}: Pick<StepContext, 'workspace' | 'state'>): Promise<Obstacle | undefined> {
  const { operation, branch } = await workspace.current();
  const { repository, top, hadRepository } = workspace;
  if (!repository)
    return hadRepository
      ? {
          message: `The git repository in ${top} is gone.`,
          fix: 'Put its .git folder back from a clone or a backup, or run `git init`.',
        }
      : undefined;
  if (operation?.owner === 'user' && !state.rebases.has(top)) {
    const { what, undo } = describeOperation(operation);
    return {
      message: `${what} in ${top}, so commits made now could be lost.`,
      fix: `Finish that, or give it up with \`${undo}\`.`,
    };
  }
  const hasUserSwitched = !workspace.ownBranch && workspace.afterLastTurn && workspace.afterLastTurn.branch !== branch;
  return (
    (hasUserSwitched ? await wrongBranchObstacle(workspace, state.lastCommit) : undefined) ??
    (await lockObstacle(repository, branch)) ??
    (workspace.hasRefusedCommit ? await commitObstacle(repository) : undefined)
  );
}

/** Refuses a branch that lacks the job's commits, because the job's ticked tasks would not be done on that branch. */
export async function wrongBranchObstacle(
  workspace: Workspace,
  last: Commit | undefined,
): Promise<Obstacle | undefined> {
  const { repository } = workspace;
  const now = await workspace.current();
  if (!repository || !last || !now.head || now.operation) return undefined;
  if (!(await hasObject(repository, last.sha)) || (await isAncestor(repository, last.sha, now.head))) return undefined;
  const [holder] = (await listRefs(repository, ['--contains', last.sha, 'refs/heads'], 'refname:short')).values();
  // A rebase or a squash gives commits new ids, and keeps their subjects.
  const search = ['--max-count=1', '--fixed-strings', `--grep=${last.subject}`, `${last.sha}..${now.head}`];
  const isRewritten = (await logFields(repository, '%h', search)).length > 0;
  if (!holder || holder.startsWith('ralphss/') || isRewritten) return undefined;
  const stay = now.branch ? ` To go on here without them, add \`--branch ${shellQuote(now.branch)}\`.` : '';
  return {
    message: `This job's commits are on the branch ${holder}, and you are on ${branchOf(now)}.`,
    fix: `Run \`git switch ${shellQuote(holder)}\`.${stay}`,
  };
}

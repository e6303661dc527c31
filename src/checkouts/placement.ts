// Where a job works, and on which branch.

import { isAbsolute, resolve } from 'node:path';
import { findsProjectByPath } from '../job/gate-script.js';
import { appliesTo, traitsOf } from '../job/kinds.js';
import { WHOLE_JOB } from '../job/layout.js';
import { isLegacyJob } from '../job/legacy.js';
import { readPrd } from '../plan/formats/prd.js';
import { UserError } from '../system/errors.js';
import { isFile, readTextIfPresent } from '../system/files.js';
import { currentBranch, hasBranch, headOf, holderOf, idOf, requireBranchName } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';
import { listUncommitted } from '../system/git/status.js';
import { posixRelative, realPath } from '../system/paths.js';
import { instanceOf, type WorktreeContext, worktreeDirOf } from './worktrees.js';

/** `lands` and `apart` both give the job its own checkout. Only `lands` moves verified work to the user's branch. */
export type Placement = 'in-place' | 'lands' | 'apart';

/** A job keeps the placement that it began with, because its ticked tasks describe that branch. */
export async function placementOf(run: WorktreeContext): Promise<Placement> {
  const { job, state, settings } = run;
  const { writes, hasGates } = traitsOf(job);
  if (!writes) return 'in-place';
  if (state.branch ? state.branch.inWorktree : settings.worktree) return 'apart';
  const mayLeave =
    state.turnCount > 0
      ? state.landing !== undefined
      : settings.worktree !== false && settings.commit && (await worksElsewhere(run));
  if (!mayLeave) return 'in-place';
  // A job with a PRD works in place, because the agent ticks the PRD file and that file is often not committed.
  const isForPullRequest = settings.pr && !state.branch && !(hasGates ? settings.branch : settings.prd);
  return isForPullRequest ? 'apart' : hasGates ? 'lands' : 'in-place';
}

/** Explains why the job cannot have its own checkout, if the cause is something that the user can change. */
export function reasonToStay({
  job,
  settings: { wrap = '' },
  workspace: { top },
}: WorktreeContext): string | undefined {
  const bound = job.phases.find(({ gate }) => findsProjectByPath(readTextIfPresent(gate) ?? '', top));
  if (bound) return `the gate of ${bound.name} finds the project by a path of its own, and not by $RALPHSS_WORKDIR`;
  // Git in a worktree needs the repository's `.git` folder, which a container that mounts only the tree lacks.
  const mountsTree = wrap.includes('{workdir}') || wrap.includes(top);
  return mountsTree && !wrap.includes('{gitdir}') ? '--wrap has no {gitdir}' : undefined;
}

/** Whether the job can work in a worktree. Another runner's job cannot, as its state is among the project's files. */
async function worksElsewhere(run: WorktreeContext): Promise<boolean> {
  const { job, workspace } = run;
  const { repository, top } = workspace;
  if (!repository || isLegacyJob(job.dir) || reasonToStay(run)) return false;
  const folder = job.root === top ? '' : posixRelative(top, job.root);
  return (await idOf(repository, `HEAD:${folder}`)) !== undefined;
}

/** Whether the job has a branch that the user knows by name. */
export const hasNamedBranch = ({ job, state, settings }: WorktreeContext, placement: Placement): boolean =>
  traitsOf(job).writes && Boolean(state.branch || settings.branch || settings.pr || placement === 'apart');

/** The tree that the run will write to. */
export const treeOf = (run: WorktreeContext, placement: Placement): string =>
  placement === 'in-place' ? run.workspace.top : worktreeDirOf(run, WHOLE_JOB);

export async function branchNameOf(run: WorktreeContext): Promise<string> {
  const { settings, job, state } = run;
  if (state.branch) return state.branch.name;
  if (typeof settings.branch === 'string') return settings.branch;
  const prd = settings.prd && readTextIfPresent(resolve(job.root, settings.prd));
  const given = (prd && readPrd(prd).branchName) || job.branchName;
  if (given) return given;
  // Job names repeat: a loop's for the same prompt on the same day, and a plan's after its job was removed.
  const repository = run.workspace.repository as Repository;
  const isTaken =
    !traitsOf(job).hasGates ||
    ((await hasBranch(repository, job.name)) &&
      state.worktrees.get(WHOLE_JOB)?.branch !== job.name &&
      (await currentBranch(repository)) !== job.name);
  return isTaken ? instanceOf(run) : job.name;
}

export async function requireBranchable(run: WorktreeContext, placement: Placement): Promise<void> {
  const { repository } = run.workspace;
  const isParallel = appliesTo(run.job.kind, 'parallel') && run.settings.parallel > 1;
  const isNamed = hasNamedBranch(run, placement);
  const heldElsewhere = async (branch: string, tree: string): Promise<string | undefined> => {
    const holder = repository && (await holderOf(repository, branch));
    return holder && realPath(holder) !== realPath(tree) ? holder : undefined;
  };
  const own = placement === 'lands' && run.state.landing?.from;
  const rival = own && (await heldElsewhere(own, treeOf(run, placement)));
  if (rival)
    throw new UserError(`The job's branch, ${own}, is checked out in ${rival}.`, 'Switch to another branch there.', 3);
  if (!isNamed && !isParallel) return;
  if (!repository || !(await headOf(repository)))
    throw new UserError(
      'Branches and worktrees need a git repository with a commit.',
      'Run `git init`, and make a first commit.',
    );
  const name = await branchNameOf(run);
  await requireBranchName(repository, name);
  if (run.state.branch) return;
  const { prd, branch } = run.settings;
  if (branch === name && isFile(resolve(run.job.root, name)))
    throw new UserError(
      `--branch was given the file ${name} as the branch name.`,
      'Put the file first, and --branch after it.',
    );
  const holder =
    isNamed && (await heldElsewhere(name, placement === 'apart' ? treeOf(run, placement) : run.workspace.top));
  if (holder)
    throw new UserError(
      `The branch ${name} is checked out in ${holder}.`,
      'Give --branch another name, or free that branch with `git worktree remove` or `git switch`.',
    );
  if (!prd || placement !== 'apart' || isAbsolute(prd)) return;
  if ((await listUncommitted(repository, '--ignored', '--', resolve(run.job.root, prd))).length > 0)
    throw new UserError(
      `A worktree would not have ${prd} as it is now, since that is not committed.`,
      'Commit it first.',
    );
}

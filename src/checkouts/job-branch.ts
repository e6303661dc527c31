import { isAbsolute, resolve } from 'node:path';
import { commitLeftovers, leftoversOf } from '../engine/evidence/commits/commit-work.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import { MAIN } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import { appliesTo, traitsOf } from '../job/kinds.js';
import type { Settings } from '../job/settings/setting-table.js';
import { readPrd } from '../plan/formats/prd.js';
import { UserError } from '../system/errors.js';
import { isFile, readTextIfPresent } from '../system/files.js';
import { currentBranch, hasBranch, headOf, holderOf, requireBranchName, switchTo } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';
import type { WorktreeContext, WorktreeNaming } from './worktrees.js';
import { closeWorktree, instanceOf, openWorktree, worktreeDirOf } from './worktrees.js';

/** The name of the worktree that holds a whole job. */
const WHOLE_JOB = 'job';

export interface BranchWish extends WorktreeNaming {
  job: Job;
  settings: Pick<Settings, 'worktree' | 'branch' | 'pr' | 'prd' | 'parallel'>;
  state: Pick<JobState, 'firstRunId' | 'worktrees' | 'branch'>;
  workspace: Pick<Workspace, 'top' | 'repository'>;
}

/** A job stays where it began, since its ticks describe that branch. */
function wishOf({ state, settings, job }: BranchWish): { isWanted: boolean; inWorktree: boolean } {
  const inWorktree = traitsOf(job).writes && (state.branch?.inWorktree ?? settings.worktree);
  return {
    inWorktree,
    isWanted: traitsOf(job).writes && Boolean(state.branch || settings.branch || settings.pr || inWorktree),
  };
}

export const wantsBranch = (run: BranchWish): boolean => wishOf(run).isWanted;
export const usesWorktree = (run: BranchWish): boolean => wishOf(run).inWorktree;

/** The tree that the run will write to. */
export const treeOf = (run: BranchWish): string =>
  usesWorktree(run) ? worktreeDirOf(run, WHOLE_JOB) : run.workspace.top;

export async function branchNameOf(run: BranchWish): Promise<string> {
  const { settings, job, state } = run;
  if (state.branch) return state.branch.name;
  if (typeof settings.branch === 'string') return settings.branch;
  const prd = settings.prd && readTextIfPresent(resolve(job.root, settings.prd));
  const given = (prd && readPrd(prd).branchName) || job.branchName;
  if (given) return given;
  // A name comes round again: a loop's with the same prompt on the same day, and a plan's when its job was removed.
  const repository = run.workspace.repository as Repository;
  const isTaken =
    !traitsOf(job).hasGates ||
    ((await hasBranch(repository, job.name)) &&
      !state.worktrees.has(WHOLE_JOB) &&
      (await currentBranch(repository)) !== job.name);
  return isTaken ? instanceOf(run) : job.name;
}

export async function requireBranchable(run: BranchWish): Promise<void> {
  const { repository } = run.workspace;
  const isParallel = appliesTo(run.job.kind, 'parallel') && run.settings.parallel > 1;
  if (!wishOf(run).isWanted && !isParallel) return;
  if (!repository || !(await headOf(repository))) {
    throw new UserError(
      'Branches and worktrees need a git repository with a commit.',
      'Run `git init`, and commit once.',
    );
  }
  const name = await branchNameOf(run);
  await requireBranchName(repository, name);
  if (run.state.branch) return;
  const { prd, branch } = run.settings;
  if (branch === name && isFile(resolve(run.job.root, name)))
    throw new UserError(`--branch took the file ${name} for its name.`, 'Put the file first, and --branch after it.');
  const holder = wishOf(run).isWanted && (await holderOf(repository, name));
  if (holder && holder !== treeOf(run))
    throw new UserError(
      `The branch ${name} is checked out in ${holder}.`,
      'Give --branch another name, or free that one (`git worktree remove`, `git switch`).',
    );
  if (prd && usesWorktree(run) && !isAbsolute(prd) && !(await isCommitted(repository, resolve(run.job.root, prd))))
    throw new UserError(
      `A worktree would not have ${prd} as it is now, since that is not committed.`,
      'Commit it first.',
    );
}

async function isCommitted(repository: Repository, path: string): Promise<boolean> {
  return (await repository.ask(['status', '--porcelain', '--ignored', '--', path])) === '';
}

async function warnOfStart(
  { workspace, recorder }: Pick<WorktreeContext, 'workspace' | 'recorder'>,
  name: string,
  base = '',
): Promise<void> {
  if (name === base) return;
  if (await hasBranch(workspace.repository as Repository, name))
    recorder.report(`The branch ${name} was there already, so the work starts from it, not from ${base || 'HEAD'}.`);
  else if (/^\d{4}-\d\d-\d\d_/.test(base))
    recorder.report(`${name} is stacked on ${base}, which an earlier job left checked out. --worktree avoids that.`);
}

/** Does the work on the job's own branch or worktree, if it is to have one. */
export async function onJobBranch<Context extends WorktreeContext>(
  run: Context,
  work: (run: Context) => Promise<Ending>,
): Promise<Ending> {
  const { isWanted, inWorktree } = wishOf(run);
  if (!isWanted) return work(run);
  const repository = run.workspace.repository as Repository;
  const name = await branchNameOf(run);
  const base = run.state.branch?.base ?? (await currentBranch(repository));
  if (!run.state.branch) await warnOfStart(run, name, base);
  const worktree = inWorktree ? await openWorktree(run, WHOLE_JOB, name) : void (await switchTo(repository, name));
  run.recorder.emit({ type: 'branch', name, base, inWorktree });
  if (worktree && 'reason' in worktree) return worktree;
  const there = worktree?.run ?? run;
  there.workspace.ownBranch = name;
  await there.workspace.checkpoint();
  const ending = await work(there);
  // A branch is how this work is handed over, and a prompt need not have asked for commits.
  const refusal =
    !traitsOf(run.job).hasGates &&
    !run.interruption &&
    (await there.workspace.current()).branch === name &&
    (await commitLeftovers(there, leftoversOf(run.render, run.job.title, MAIN)));
  if (refusal) run.recorder.report(`Git refused to commit the remaining work:\n${refusal}`);
  // While it has a worktree, git lets nobody else check the branch out.
  if (ending.reason === 'done') await closeWorktree(run, WHOLE_JOB, true);
  return ending;
}

import { isAbsolute, resolve } from 'node:path';
import { commitLeftovers } from '../engine/evidence/ownership.js';
import type { Run } from '../engine/run.js';
import type { Ending } from '../job/journal/ending.js';
import { MAIN } from '../job/journal/events.js';
import { appliesTo, traitsOf } from '../job/kinds.js';
import { readPrd } from '../plan/formats/prd.js';
import { UserError } from '../system/errors.js';
import { isFile, readTextIfPresent } from '../system/files.js';
import { currentBranch, hasBranch, headOf, holderOf, requireBranchName, switchTo } from '../system/git/branches.js';
import type { Repository } from '../system/git/repository.js';
import { closeWorktree, instanceOf, openWorktree, worktreeDirOf } from './worktrees.js';

/** The name of the worktree that holds a whole job. */
const WHOLE_JOB = 'job';

/** A job stays where it began, since its ticks describe that branch. */
function wishOf({ state, settings, job }: Run): { isWanted: boolean; inWorktree: boolean } {
  const inWorktree = traitsOf(job).writes && (state.branch?.inWorktree ?? settings.worktree);
  return {
    inWorktree,
    isWanted: traitsOf(job).writes && Boolean(state.branch || settings.branch || settings.pr || inWorktree),
  };
}

export const usesWorktree = (run: Run): boolean => wishOf(run).inWorktree;

/** The tree that the run will write to. */
export const treeOf = (run: Run): string => (usesWorktree(run) ? worktreeDirOf(run, WHOLE_JOB) : run.workspace.top);

export async function branchNameOf(run: Run): Promise<string> {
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

export async function requireBranchable(run: Run): Promise<void> {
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
  const { exitCode, stdout } = await repository.git(['status', '--porcelain', '--ignored', '--', path]);
  return exitCode === 0 && stdout === '';
}

async function warnOfStart({ workspace, recorder }: Run, name: string, base = ''): Promise<void> {
  if (name === base) return;
  if (await hasBranch(workspace.repository as Repository, name))
    recorder.report(`The branch ${name} was there already, so the work starts from it, not from ${base || 'HEAD'}.`);
  else if (/^\d{4}-\d\d-\d\d_/.test(base))
    recorder.report(`${name} is stacked on ${base}, which an earlier job left checked out. --worktree avoids that.`);
}

/** Does the work on the job's own branch or worktree, if it is to have one. */
export async function onJobBranch(run: Run, work: (lane: Run) => Promise<Ending>): Promise<Ending> {
  const { isWanted, inWorktree } = wishOf(run);
  if (!isWanted) return work(run);
  const repository = run.workspace.repository as Repository;
  const name = await branchNameOf(run);
  const base = run.state.branch?.base ?? (await currentBranch(repository));
  if (!run.state.branch) await warnOfStart(run, name, base);
  const worktree = inWorktree ? await openWorktree(run, WHOLE_JOB, name) : void (await switchTo(repository, name));
  run.emit({ type: 'branch', name, base, inWorktree });
  if (worktree && 'reason' in worktree) return worktree;
  const lane = worktree?.lane ?? run;
  lane.workspace.ownBranch = name;
  await lane.look();
  const ending = await work(lane);
  // A branch is how this work is handed over, and a prompt need not have asked for commits.
  const refusal =
    !traitsOf(run.job).hasGates &&
    !run.interruption &&
    (await commitLeftovers(lane, MAIN, run.render('commit/leftovers', { phase: run.job.title })));
  if (refusal) run.recorder.report(`Git refused to commit the remaining work:\n${refusal}`);
  // While it has a worktree, git lets nobody else check the branch out.
  if (ending.reason === 'done') await closeWorktree(run, WHOLE_JOB, true);
  return ending;
}

// Takes a run to the place where its job works, and hands the work over at its end.

import fs from 'fs-extra';
import { filesWhere, isKept } from '../engine/evidence/checkpoints/checkpoint.js';
import { commitLeftovers, leftoversOf } from '../engine/evidence/commits/commit-work.js';
import { writeVersions } from '../engine/evidence/guard/copies.js';
import { isJobFile } from '../engine/evidence/guard/losses.js';
import type { Ending } from '../job/journal/ending.js';
import { type LandingState, MAIN } from '../job/journal/events.js';
import { traitsOf } from '../job/kinds.js';
import { WHOLE_JOB } from '../job/layout.js';
import { DETACHED, usersTip } from '../job/standing.js';
import {
  createBranch,
  currentBranch,
  deleteBranch,
  deleteBranchIfMerged,
  hasBranch,
  headOf,
  mergeIntoHead,
  renameBranch,
  switchTo,
  tipOf,
} from '../system/git/branches.js';
import { isAncestor } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { listSome } from '../system/text.js';
import { branchNameOf, hasNamedBranch, type Placement } from './placement.js';
import { landAccepted, waitingCommits } from './users-branch.js';
import { branchFor, closeWorktree, openWorktree, uncommittedDirOf, type WorktreeContext } from './worktrees.js';

export interface Arrangement {
  placement: Placement;
  /** No agent will work, so a checkout is made only if the user's does not have the job's work. */
  onlyProves: boolean;
  /** The branch of the previous job in a series, if work still waits there. */
  after?: string;
}

async function warnOfStart({ workspace, recorder }: WorktreeContext, name: string, base = ''): Promise<void> {
  if (name === base) return;
  if (await hasBranch(workspace.repository as Repository, name))
    recorder.report(`The branch ${name} was there already, so the work starts from it, not from ${base || 'HEAD'}.`);
  else if (/^\d{4}-\d\d-\d\d_/.test(base))
    recorder.report(`${name} is stacked on ${base}, which an earlier job left checked out. --worktree avoids that.`);
}

/** Does the work in the user's checkout or in the job's own, and on the branch that is meant for it. */
export async function onJobBranch<Context extends WorktreeContext>(
  run: Context,
  arrangement: Arrangement,
  work: (run: Context) => Promise<Ending>,
): Promise<Ending> {
  const { placement } = arrangement;
  const name = hasNamedBranch(run, placement) ? await takeNamedBranch(run, placement) : undefined;
  if (placement === 'in-place' && run.state.landing) {
    await closeWorktree(run, WHOLE_JOB);
    run.recorder.emit({ type: 'landing' });
  }
  const own = placement === 'lands' ? await beginLanding(run, arrangement) : placement === 'apart' ? name : undefined;
  const worktree = own ? await openWorktree(run, WHOLE_JOB, own) : undefined;
  if (worktree && 'reason' in worktree) return worktree;
  const there = worktree ?? run;
  if (worktree && !arrangement.onlyProves) await showUncommitted(there);
  if (name && !worktree) {
    there.workspace.ownBranch = name;
    await there.workspace.checkpoint();
  }

  const ending = await work(there);
  // A branch is how this work is handed over, and a prompt need not have asked for commits.
  const refusal =
    name &&
    !traitsOf(run.job).hasGates &&
    !run.interruption &&
    (await there.workspace.current()).branch === name &&
    (await commitLeftovers(there, leftoversOf(run.render, run.job.title, MAIN)));
  if (refusal) run.recorder.report(`Git refused to commit the remaining work:\n${refusal}`);
  const isFinished = ending.reason === 'done';
  const obstacle = worktree && (await landAccepted(run, run.workspace.repository as Repository, { isFinished }));
  if (obstacle && (isFinished || ending.reason === 'part'))
    return { reason: 'blocked', message: `The work is done, but cannot land. ${obstacle.message}`, fix: obstacle.fix };
  if (worktree && isFinished) await tidyUp(run);
  return ending;
}

/** Removes a finished job's checkout and its own branch, unless work still waits there for the user to look at. */
export async function tidyUp(run: Parameters<typeof closeWorktree>[0]): Promise<void> {
  const { landing } = run.state;
  const repository = run.workspace.repository as Repository;
  if (landing?.waiting) return;
  // The worktree goes first, because git lets nobody else check out or delete a branch that a worktree has.
  await closeWorktree(run, WHOLE_JOB, true);
  if (landing && (await waitingCommits(repository, landing)).length === 0) await deleteBranch(repository, landing.from);
}

async function takeNamedBranch(run: WorktreeContext, placement: Placement): Promise<string> {
  const repository = run.workspace.repository as Repository;
  const { branch, landing } = run.state;
  const name = await branchNameOf(run);
  const base =
    branch?.base ?? (landing?.onto === DETACHED ? undefined : landing?.onto) ?? (await currentBranch(repository));
  if (!branch) await warnOfStart(run, name, base);
  const isOwn = branch?.name === name ? branch.isOwn : !(await hasBranch(repository, name));
  if (placement !== 'apart') await switchTo(repository, name);
  else if (landing && !(await hasBranch(repository, name))) {
    // The job has been landing until now, and its new branch takes over all that it has done.
    if (await hasBranch(repository, landing.from)) await renameBranch(repository, landing.from, name);
    else await createBranch(repository, name, await usersTip(repository, landing));
  }
  run.recorder.emit({ type: 'branch', name, base, inWorktree: placement === 'apart', isOwn });
  return name;
}

/** Records where the work is to land. Resolves to the job's own branch, unless the user's checkout will do for this run. */
async function beginLanding(run: WorktreeContext, { onlyProves, after }: Arrangement): Promise<string | undefined> {
  const repository = run.workspace.repository as Repository;
  const { landing: known, branch: named, turnCount } = run.state;
  const wasOn = (await currentBranch(repository)) ?? DETACHED;
  // If the earlier branch was renamed or deleted, the work lands on the branch that the user is on now.
  const stays =
    known && turnCount > 0 && (known.onto === DETACHED ? wasOn === DETACHED : await hasBranch(repository, known.onto));
  const onto = named?.name ?? (stays ? known.onto : wasOn);
  const from = known?.from ?? branchFor(run, WHOLE_JOB);
  const own = await tipOf(repository, from);
  const earlier = after && (await tipOf(repository, after));
  const start = earlier || (await tipOf(repository, onto)) || ((await headOf(repository)) as string);
  const landing: LandingState = { waiting: 0, ...known, from, onto, wasOn, shared: (own && known?.shared) || start };
  run.recorder.emit({ type: 'landing', landing: { ...landing, ...(earlier && !own && { after }) } });

  // A machine that a job is handed to has only a clone, in which nobody else works.
  if (run.otherMachines) await takeOverWaiting(run, from, own);
  if (run.otherMachines || (onlyProves && !own && onto === wasOn)) return undefined;
  if (!own) await createBranch(repository, from, start);
  return from;
}

/** Merges work that had not landed on the previous machine into the branch that all machines share. */
async function takeOverWaiting(run: WorktreeContext, branch: string, tip: string | undefined): Promise<void> {
  const repository = run.workspace.repository as Repository;
  if (tip && !(await isAncestor(repository, tip, 'HEAD'))) await mergeIntoHead(repository, tip);
  await closeWorktree(run, WHOLE_JOB, true);
  await deleteBranchIfMerged(repository, branch);
  const { landing } = run.state;
  if (landing) run.recorder.emit({ type: 'landing', landing: { ...landing, waiting: 0, why: undefined } });
}

const MOST_COPIED = 2000;

/** A plan often refers to files that the user has not committed. The agent gets copies to read, outside its checkout. */
async function showUncommitted(run: WorktreeContext): Promise<void> {
  const { checkout } = run.workspaces;
  const dir = uncommittedDirOf(run);
  const files = filesWhere(
    await checkout.current(),
    (file, path) => !file.isIgnored && !isJobFile(path) && !run.workspace.copiedPaths.includes(path),
  );
  const versions = files.slice(0, MOST_COPIED).flatMap(([path, file]) => (isKept(file) ? { ...file, path } : []));
  fs.removeSync(dir);
  if (files.length === 0) return;
  fs.ensureDirSync(dir, 0o700);
  await writeVersions(checkout.store.git, versions, dir);
  run.workspaces.uncommitted = { dir, paths: versions.map(({ path }) => path) };
  run.recorder.notice(
    'info',
    `The job starts from your last commit. The agent can read your uncommitted files as they are now, but they enter no commit and count for no check: ${listSome(files.map(([path]) => path))}.`,
  );
}

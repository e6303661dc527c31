// Branches, worktrees and remotes. Nothing here forces, and nothing removes work that is not on another branch.

import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import pLimit from 'p-limit';
import { UserError } from '../errors.js';
import { readTextIfPresent } from '../files.js';
import { capture } from '../process/process.js';
import { type Refusal, Repository, refusal } from './repository.js';

/** Git locks its config and its refs, and fails rather than waits. */
const exclusively = pLimit(1);

export async function currentBranch(repository: Repository): Promise<string | undefined> {
  return (await repository.git(['symbolic-ref', '--quiet', '--short', 'HEAD'])).stdout.trim() || undefined;
}

export async function headOf(repository: Repository): Promise<string | undefined> {
  return (await repository.git(['rev-parse', '--quiet', '--verify', 'HEAD'])).stdout.trim() || undefined;
}

export async function hasBranch(repository: Repository, name: string): Promise<boolean> {
  return (await repository.git(['show-ref', '--quiet', '--verify', `refs/heads/${name}`])).exitCode === 0;
}

export async function requireBranchName(repository: Repository, name: string): Promise<void> {
  const isValid =
    !name.startsWith('-') && (await repository.git(['check-ref-format', `refs/heads/${name}`])).exitCode === 0;
  if (!isValid)
    throw new UserError(
      `"${name}" cannot be the name of a branch.`,
      'Give --branch a name with no spaces or marks such as ~ and :.',
    );
}

async function switchArgs(repository: Repository, branch: string): Promise<string[]> {
  return ['switch', (await hasBranch(repository, branch)) ? '--no-overwrite-ignore' : '--create', branch];
}

export async function switchTo(repository: Repository, branch: string): Promise<void> {
  if ((await currentBranch(repository)) !== branch) await repository.ask(await switchArgs(repository, branch));
}

/** False if git refuses, as it does when an uncommitted file is in the way. */
export function trySwitch(repository: Repository, branch: string): Promise<boolean> {
  return exclusively(async () => (await repository.git(await switchArgs(repository, branch))).exitCode === 0);
}

/** Moves a branch up to HEAD and checks it out, which touches no file. False if HEAD lacks some of its commits. */
export async function catchUp(repository: Repository, branch: string): Promise<boolean> {
  const isBehind =
    (await repository.git(['merge-base', '--is-ancestor', `refs/heads/${branch}`, 'HEAD'])).exitCode === 0;
  return isBehind && exclusively(async () => (await repository.git(['switch', '-C', branch])).exitCode === 0);
}

/** The worktree that has that branch checked out. */
export async function holderOf(repository: Repository, branch: string): Promise<string | undefined> {
  return (
    (await repository.ask(['for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`])).trim() || undefined
  );
}

/** Makes sure that `dir` is a worktree of that branch, which starts at HEAD if it is new. Says whether it was made now. */
export function ensureWorktree(repository: Repository, dir: string, branch: string): Promise<boolean> {
  return exclusively(async () => {
    const gitDir = /^gitdir: (.*)/.exec(readTextIfPresent(join(dir, '.git')) ?? '')?.[1];
    // Git holds this lock while it fills a new worktree, so one that a crash cut short has no work in it.
    const isHalfMade =
      gitDir !== undefined && readTextIfPresent(resolve(dir, gitDir, 'locked'))?.startsWith('initializing');
    if (gitDir && !isHalfMade) return false;
    if (isHalfMade) fs.removeSync(dir);
    // Forgets this one worktree if its folder is gone. `prune` would also forget the user's, on a disk that is unplugged.
    if (!fs.existsSync(dir)) await repository.git(['worktree', 'remove', '--force', '--force', dir]);
    const where = (await hasBranch(repository, branch)) ? [dir, branch] : ['-b', branch, dir];
    await repository.ask(['worktree', 'add', '--quiet', ...where], { env: { LC_ALL: 'C' } });
    return true;
  });
}

/** Git refuses if the worktree has uncommitted files, and keeps a branch that is not merged. */
export function removeWorktree(repository: Repository, dir: string, branch?: string): Promise<boolean> {
  return exclusively(async () => {
    const isGone = (await repository.git(['worktree', 'remove', dir])).exitCode === 0 || !fs.existsSync(dir);
    if (isGone && branch) await repository.git(['branch', '--delete', branch]);
    return isGone;
  });
}

/** Git refuses if that would touch an uncommitted file. */
export function fastForward(repository: Repository, sha: string): Promise<Refusal> {
  return exclusively(async () =>
    refusal(await repository.git(['merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore', '--quiet', sha])),
  );
}

const NO_QUESTIONS = { GIT_TERMINAL_PROMPT: '0' };

export async function push(repository: Repository, branch: string): Promise<Refusal> {
  const ref = `refs/heads/${branch}`;
  return refusal(
    await repository.git(['push', '--quiet', '--set-upstream', 'origin', `${ref}:${ref}`], {
      env: NO_QUESTIONS,
      timeoutMs: 600_000,
    }),
  );
}

export async function originOf(repository: Repository): Promise<string | undefined> {
  return (await repository.git(['config', 'remote.origin.url'])).stdout.trim() || undefined;
}

/** Clones into `cwd`, as git would. An earlier clone there is brought up to date instead. */
export async function cloneInto(cwd: string, given: string): Promise<string> {
  const url = fs.existsSync(resolve(cwd, given)) ? resolve(cwd, given) : given;
  const dir = join(cwd, basename(url.replace(/[/\\]*(\.git)?[/\\]*$/, '').replace(/^.*:/, '')));
  const earlier = fs.existsSync(join(dir, '.git')) ? await Repository.find(dir) : undefined;
  if (earlier && (await originOf(earlier)) === url)
    await earlier.git(['pull', '--quiet', '--ff-only', '--no-rebase', '--no-autostash'], { env: NO_QUESTIONS });
  else if (fs.existsSync(dir))
    throw new UserError(`${dir} exists, and is not a clone of ${given}.`, 'Run from another folder.');
  else {
    const refused = refusal(
      await capture({ command: 'git', args: ['clone', '--quiet', '--', url, dir], cwd, env: NO_QUESTIONS }),
    );
    if (refused)
      throw new UserError(
        `Cannot clone ${given}:\n${refused}`,
        'Check the URL, and that git can reach it without asking.',
      );
  }
  return dir;
}

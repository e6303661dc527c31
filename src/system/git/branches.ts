// Branches and remotes. Nothing here forces.
import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import pLimit, { type LimitFunction } from 'p-limit';
import { UserError } from '../errors.js';
import { Git, type Refusal } from './git.js';
import { isAncestor } from './history.js';
import { Repository } from './repository.js';

/** Git locks its config and its refs, and fails rather than waits. */
export const exclusively: LimitFunction = pLimit(1);

export const currentBranch = (git: Git): Promise<string | undefined> =>
  git.find(['symbolic-ref', '--quiet', '--short', 'HEAD']);

export const headOf = (git: Git): Promise<string | undefined> => git.find(['rev-parse', '--quiet', '--verify', 'HEAD']);

export const hasBranch = (git: Git, name: string): Promise<boolean> =>
  git.holds(['show-ref', '--quiet', '--verify', `refs/heads/${name}`]);

export async function requireBranchName(repository: Repository, name: string): Promise<void> {
  const isValid = !name.startsWith('-') && (await repository.holds(['check-ref-format', `refs/heads/${name}`]));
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
  if ((await currentBranch(repository)) !== branch) await repository.perform(await switchArgs(repository, branch));
}

/** False if git refuses, as it does when an uncommitted file is in the way. */
export function trySwitch(repository: Repository, branch: string): Promise<boolean> {
  return exclusively(async () => !(await repository.attempt(await switchArgs(repository, branch))));
}

/** Moves a branch up to HEAD and checks it out, which touches no file. False if HEAD lacks some of its commits. */
export async function catchUp(repository: Repository, branch: string): Promise<boolean> {
  const isBehind = await isAncestor(repository, `refs/heads/${branch}`, 'HEAD');
  return isBehind && exclusively(async () => !(await repository.attempt(['switch', '-C', branch])));
}

/** The worktree that has that branch checked out. */
export async function holderOf(repository: Repository, branch: string): Promise<string | undefined> {
  return (
    (await repository.ask(['for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`])).trim() || undefined
  );
}

/** Git refuses if that would touch an uncommitted file. */
export function fastForward(git: Git, sha: string): Promise<Refusal> {
  return exclusively(() =>
    git.attempt(['merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore', '--quiet', sha]),
  );
}

const NO_QUESTIONS = { GIT_TERMINAL_PROMPT: '0' };

export function push(git: Git, branch: string): Promise<Refusal> {
  const ref = `refs/heads/${branch}`;
  const args = ['push', '--quiet', '--set-upstream', '--no-follow-tags', 'origin', `${ref}:${ref}`];
  return git.with(NO_QUESTIONS).attempt(args, { timeoutMs: 600_000 });
}

export const originOf = (git: Git): Promise<string | undefined> => git.find(['config', 'remote.origin.url']);

/** Clones into `cwd`, as git would. An earlier clone there is brought up to date instead. */
export async function cloneInto(cwd: string, given: string): Promise<string> {
  const url = fs.existsSync(resolve(cwd, given)) ? resolve(cwd, given) : given;
  const dir = join(cwd, basename(url.replace(/[/\\]*(\.git)?[/\\]*$/, '').replace(/^.*:/, '')));
  const earlier = fs.existsSync(join(dir, '.git')) ? Repository.around(dir) : undefined;
  if (earlier && (await originOf(earlier)) === url) await bringUpToDate(earlier);
  else if (fs.existsSync(dir))
    throw new UserError(`${dir} exists, and is not a clone of ${given}.`, 'Run from another folder.');
  else {
    const refused = await new Git(cwd, NO_QUESTIONS).attempt(['clone', '--quiet', '--', url, dir]);
    if (refused)
      throw new UserError(
        `Cannot clone ${given}:\n${refused}`,
        'Check the URL, and that git can reach it without asking.',
      );
  }
  return dir;
}

async function bringUpToDate(clone: Git): Promise<void> {
  await clone.with(NO_QUESTIONS).perform(['fetch', '--quiet']);
  // A branch that an earlier job left checked out may follow nothing, or have commits of its own.
  const upstream = (
    await clone.ask(['for-each-ref', '--format=%(upstream)', `refs/heads/${await currentBranch(clone)}`])
  ).trim();
  const tip = upstream && (await clone.find(['rev-parse', '--quiet', '--verify', upstream]));
  const refusal = tip && (await isAncestor(clone, 'HEAD', tip)) && (await fastForward(clone, tip));
  if (refusal) throw clone.failure(['merge'], refusal);
}

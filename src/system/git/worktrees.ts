import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../errors.js';
import { readTextIfPresent } from '../files.js';
import { isInside } from '../paths.js';
import { exclusively, hasBranch, headOf } from './branches.js';
import { configOptions, Git } from './git.js';
import { hasObject } from './history.js';
import type { Repository } from './repository.js';
import { listUntracked, readSubmodules } from './status.js';

function gitDirOf(dir: string): string | undefined {
  const named = /^gitdir: (.*)/.exec(readTextIfPresent(join(dir, '.git')) ?? '')?.[1];
  return named && resolve(dir, named);
}

/** A worktree refers to its repository by path, so renaming the project breaks the link. This restores the link. */
export async function repairWorktree(repository: Repository, dir: string): Promise<void> {
  const gitDir = gitDirOf(dir);
  if (!gitDir || isInside(repository.commonDir, gitDir)) return;
  if (fs.existsSync(gitDir))
    throw new UserError(
      `The job's worktree, ${dir}, belongs to another copy of this project (${gitDir}).`,
      'Run the job in that copy, or start it over here with `ralphss scaffold --force`.',
    );
  await exclusively(() => repository.perform(['worktree', 'repair', dir]));
  await relinkSubmodules(new Git(dir), gitDirOf(dir) ?? gitDir);
}

/** `git worktree repair` leaves a worktree's submodules pointing at the old path. */
async function relinkSubmodules(git: Git, gitDir: string): Promise<void> {
  for (const { name, path } of await readSubmodules(git)) {
    const [dir, own] = [join(git.top, path), join(gitDir, 'modules', name)];
    if (!gitDirOf(dir) || !fs.existsSync(own)) continue;
    fs.writeFileSync(join(dir, '.git'), `gitdir: ${own}\n`);
    await git.ask(['config', '--file', join(own, 'config'), 'core.worktree', dir]);
    await relinkSubmodules(new Git(dir), own);
  }
}

/** Makes `dir` a worktree of the branch, creating the branch at HEAD if needed. Returns true if `dir` is new. */
export function ensureWorktree(repository: Repository, dir: string, branch: string): Promise<boolean> {
  return exclusively(async () => {
    const gitDir = gitDirOf(dir);
    // Git writes a worktree's index last. With no index, a crash cut the checkout short and it holds no work.
    const isHalfMade = gitDir !== undefined && fs.existsSync(gitDir) && !fs.existsSync(join(gitDir, 'index'));
    if (gitDir && !isHalfMade) return false;
    if (isHalfMade) fs.removeSync(dir);
    // Only this worktree is unregistered. `prune` would also drop a worktree of the user's on an unplugged disk.
    if (!fs.existsSync(dir)) await repository.attempt(['worktree', 'remove', '--force', '--force', dir]);
    const where = (await hasBranch(repository, branch)) ? [dir, branch] : ['-b', branch, dir];
    await repository.perform(['worktree', 'add', '--quiet', '--no-checkout', ...where]);
    // git-crypt looks for its key in each worktree's own folder, and fails the checkout without it.
    const key = join(repository.gitDir, 'git-crypt');
    if (fs.existsSync(key)) fs.copySync(key, join(gitDirOf(dir) as string, 'git-crypt'));
    await new Git(dir).perform(['checkout', '--quiet', '--force', '--no-recurse-submodules']);
    return true;
  });
}

/** Checks out the submodules that `source` has, cloning them from `source` so that no network is needed. */
export async function copySubmodules(source: Git, worktree: Git): Promise<void> {
  for (const { name, path } of await readSubmodules(worktree)) {
    const [from, to] = [join(source.top, path), join(worktree.top, path)];
    if (!fs.existsSync(join(from, '.git'))) continue;
    const settings = ['protocol.file.allow=always', `submodule.${name}.url=${from}`, `submodule.${name}.active=true`];
    const update = ['submodule', '--quiet', 'update', '--checkout', '--', path];
    await worktree.perform([...configOptions(...settings), ...update]);
    await copySubmodules(new Git(from), new Git(to));
  }
}

/** Fetches a commit from a worktree's submodule into the same submodule in `home`. Returns false on failure. */
export async function fetchCommit(home: Git, from: string, head: string): Promise<boolean> {
  if (!fs.existsSync(join(home.top, '.git'))) return false;
  const fetch = ['-c', 'protocol.file.allow=always', 'fetch', '--quiet', from, `HEAD:refs/ralphss/${head}`];
  return (await hasObject(home, head)) || !(await home.attempt(fetch));
}

/** Fetches the worktree's submodule commits, so that the user's checkout has every commit that a landing pins. */
export async function fetchSubmodules(home: Git, worktree: string): Promise<void> {
  for (const { path } of await readSubmodules(new Git(worktree))) {
    const [inner, own] = [join(worktree, path), new Git(join(home.top, path))];
    const head = fs.existsSync(join(inner, '.git')) && (await headOf(new Git(inner)));
    if (head && (await fetchCommit(own, inner, head))) await fetchSubmodules(own, inner);
  }
}

/** Deletes a worktree with all its files, so the caller must check for work first. An unmerged branch is kept. */
export function removeWorktree(git: Git, dir: string, branch?: string): Promise<boolean> {
  return exclusively(async () => {
    const isGone = !(await git.attempt(['worktree', 'remove', '--force', dir])) || !fs.existsSync(dir);
    if (isGone && branch) await git.attempt(['branch', '--delete', branch]);
    return isGone;
  });
}

/** Deletes a worktree unless it holds an edit, or any untracked or ignored file. */
export async function removeWorktreeIfClean(git: Git, dir: string): Promise<void> {
  const untracked = await listUntracked(new Git(dir), '--directory').catch(() => []);
  if (untracked.length === 0) await git.attempt(['worktree', 'remove', dir]);
}

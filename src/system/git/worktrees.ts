import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { UserError } from '../errors.js';
import { readTextIfPresent } from '../files.js';
import { isInside } from '../paths.js';
import { exclusively, hasBranch, headOf } from './branches.js';
import { Git } from './git.js';
import { hasObject } from './history.js';
import type { Repository } from './repository.js';
import { readSubmodules } from './status.js';

function gitDirOf(dir: string): string | undefined {
  const named = /^gitdir: (.*)/.exec(readTextIfPresent(join(dir, '.git')) ?? '')?.[1];
  return named && resolve(dir, named);
}

/** A worktree names its repository by path, and so loses it when the project is renamed. */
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

/** `git worktree repair` leaves these pointing at the old place. */
async function relinkSubmodules(git: Git, gitDir: string): Promise<void> {
  for (const { name, path } of await readSubmodules(git)) {
    const [dir, own] = [join(git.top, path), join(gitDir, 'modules', name)];
    if (!gitDirOf(dir) || !fs.existsSync(own)) continue;
    fs.writeFileSync(join(dir, '.git'), `gitdir: ${own}\n`);
    await git.ask(['config', '--file', join(own, 'config'), 'core.worktree', dir]);
    await relinkSubmodules(new Git(dir), own);
  }
}

/** Makes sure that `dir` is a worktree of that branch, which starts at HEAD if it is new. Says whether it was made now. */
export function ensureWorktree(repository: Repository, dir: string, branch: string): Promise<boolean> {
  return exclusively(async () => {
    const gitDir = gitDirOf(dir);
    // It gets its index when all its files are there, so one that a crash cut short has no work in it.
    const isHalfMade = gitDir !== undefined && fs.existsSync(gitDir) && !fs.existsSync(join(gitDir, 'index'));
    if (gitDir && !isHalfMade) return false;
    if (isHalfMade) fs.removeSync(dir);
    // Forgets this one worktree if git knows it. `prune` would also forget the user's, on a disk that is unplugged.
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

/** Checks out the submodules that `source` has. They are cloned from there, which needs no network. */
export async function copySubmodules(source: Git, worktree: Git): Promise<void> {
  for (const { name, path } of await readSubmodules(worktree)) {
    const [from, to] = [join(source.top, path), join(worktree.top, path)];
    if (!fs.existsSync(join(from, '.git'))) continue;
    const settings = ['protocol.file.allow=always', `submodule.${name}.url=${from}`, `submodule.${name}.active=true`];
    const update = ['submodule', '--quiet', 'update', '--checkout', '--', path];
    await worktree.perform([...settings.flatMap((setting) => ['-c', setting]), ...update]);
    await copySubmodules(new Git(from), new Git(to));
  }
}

/** Brings a commit from a worktree's submodule into the one of `home`. False if that cannot be done. */
export async function fetchCommit(home: Git, from: string, head: string): Promise<boolean> {
  if (!fs.existsSync(join(home.top, '.git'))) return false;
  const fetch = ['-c', 'protocol.file.allow=always', 'fetch', '--quiet', from, `HEAD:refs/ralphss/${head}`];
  return (await hasObject(home, head)) || !(await home.attempt(fetch));
}

/** So that a commit which points at a submodule's new commit is whole in the user's checkout. */
export async function fetchSubmodules(home: Git, worktree: string): Promise<void> {
  for (const { path } of fs.existsSync(join(worktree, '.gitmodules')) ? await readSubmodules(new Git(worktree)) : []) {
    const [inner, own] = [join(worktree, path), new Git(join(home.top, path))];
    const head = fs.existsSync(join(inner, '.git')) && (await headOf(new Git(inner)));
    if (head && (await fetchCommit(own, inner, head))) await fetchSubmodules(own, inner);
  }
}

/** Removes it with all that is in it, so the caller must have looked. Git keeps a branch that is not merged. */
export function removeWorktree(git: Git, dir: string, branch?: string): Promise<boolean> {
  return exclusively(async () => {
    const isGone = !(await git.attempt(['worktree', 'remove', '--force', dir])) || !fs.existsSync(dir);
    if (isGone && branch) await git.attempt(['branch', '--delete', branch]);
    return isGone;
  });
}

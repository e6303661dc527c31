// Operations on branches and remotes. No function here uses `--force`.

import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import pLimit, { type LimitFunction } from 'p-limit';
import { UserError } from '../errors.js';
import { isDirectory } from '../files.js';
import { changesBetween, isBlob, stage, withIndex } from './entries.js';
import { Git, type Refusal, splitZ } from './git.js';
import { hasObject, isAncestor } from './history.js';
import { Repository } from './repository.js';

const LOCK_TRIES = 5;

/** Runs git commands one at a time, because git fails instead of waiting when its config or a ref is locked. */
export const exclusively: LimitFunction = pLimit(1);

export const currentBranch = (git: Git): Promise<string | undefined> =>
  git.find(['symbolic-ref', '--quiet', '--short', 'HEAD']);

/** Resolves a revision to an object id, or to undefined if there is no such revision. */
export const idOf = (git: Git, revision: string): Promise<string | undefined> =>
  git.find(['rev-parse', '--quiet', '--verify', revision]);

/** Like `idOf`, but a revision that does not exist is an error. */
export const requireId = async (git: Git, revision: string): Promise<string> =>
  (await git.ask(['rev-parse', revision])).trim();

export const headOf = (git: Git): Promise<string | undefined> => idOf(git, 'HEAD');

export const tipOf = (git: Git, branch: string): Promise<string | undefined> => idOf(git, `refs/heads/${branch}`);

export const hasBranch = (git: Git, name: string): Promise<boolean> =>
  git.holds(['show-ref', '--quiet', '--verify', `refs/heads/${name}`]);

/** Maps each matching ref to one of its fields. `options` are patterns and filters for `git for-each-ref`. */
export async function listRefs(git: Git, options: string[], field = 'objectname'): Promise<Map<string, string>> {
  const listing = await git.ask(['for-each-ref', `--format=%(refname) %(${field})`, ...options]);
  return new Map([...listing.matchAll(/^([^ \n]+) (.*)$/gm)].map(([, ref = '', value = '']) => [ref, value]));
}

/** Sets a ref without running hooks. If `from` is given, the ref must be there now; '' means it must not exist. */
export async function updateRef(git: Git, ref: string, to: string, from?: string): Promise<void> {
  await (await git.withoutHooks()).ask(['update-ref', ref, to, ...(from === undefined ? [] : [from])]);
}

export const createBranch = (git: Git, name: string, start: string): Promise<void> =>
  git.perform(['branch', '--no-track', name, start]);

export const renameBranch = (git: Git, from: string, to: string): Promise<void> =>
  git.perform(['branch', '--move', from, to]);

/** Deletes a branch even if git does not see it as merged. Git refuses if a worktree has the branch checked out. */
export const deleteBranch = (git: Git, name: string): Promise<Refusal> => git.attempt(['branch', '-D', '--', name]);

export const deleteBranchIfMerged = (git: Git, name: string): Promise<Refusal> =>
  git.attempt(['branch', '--delete', name]);

/** Fast-forwards if that is possible, and otherwise makes a merge commit. */
export const mergeIntoHead = (git: Git, sha: string): Promise<void> =>
  git.perform(['merge', '--quiet', '--ff', '--no-edit', '--no-autostash', sha]);

/** Moves the checked-out branch to any commit. Git refuses if that would overwrite an uncommitted edit. */
export const resetTo = (git: Git, sha: string): Promise<void> => git.perform(['reset', '--keep', '--quiet', sha]);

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

/** Returns false if git refuses, as git does when an uncommitted file is in the way. */
export function trySwitch(repository: Repository, branch: string): Promise<boolean> {
  return exclusively(async () => !(await repository.attempt(await switchArgs(repository, branch))));
}

/** Moves a branch to HEAD and switches to it, touching no file. Returns false if the branch would lose commits. */
export async function catchUp(repository: Repository, branch: string): Promise<boolean> {
  const isBehind = await isAncestor(repository, `refs/heads/${branch}`, 'HEAD');
  return isBehind && exclusively(async () => !(await repository.attempt(['switch', '-C', branch])));
}

/** Returns the path of the worktree in which the branch is checked out. */
export async function holderOf(repository: Repository, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  return (await listRefs(repository, [ref], 'worktreepath')).get(ref) || undefined;
}

/** Git refuses the fast-forward if it would touch an uncommitted file. */
export function fastForward(git: Git, sha: string): Promise<Refusal> {
  const merge = (): Promise<Refusal> =>
    git.attempt(['merge', '--ff-only', '--no-autostash', '--no-overwrite-ignore', '--no-squash', '--quiet', sha]);
  return exclusively(async () => {
    let refusal = await merge();
    // An editor takes the index's lock for a moment, every few seconds.
    for (let tries = 1; refusal?.includes('.lock') && tries <= LOCK_TRIES; tries++)
      refusal = await sleep(100 * tries).then(merge);
    return refusal && !refusal.includes('.lock') && (await stageArrived(git, sha)) ? merge() : refusal;
  });
}

/**
 * A killed fast-forward leaves some of its files behind, and git then mistakes them for uncommitted work. This stages
 * those files, but only if every file in the way matches the target commit exactly, so no work can be lost.
 */
async function stageArrived(git: Git, sha: string): Promise<boolean> {
  const head = await headOf(git);
  if (!head || !(await isAncestor(git, head, sha))) return false;
  const changes = await changesBetween(git, head, sha);
  const differing = (commit: string): Promise<Set<string>> =>
    withIndex(git, undefined, async (index) => {
      const side = commit === sha ? 'to' : 'from';
      await stage(index, new Map(changes.map((change) => [change.path, change[side]])));
      await index.attempt(['update-index', '-q', '--refresh']);
      const strays = changes.filter((change) => !change[side] && fs.existsSync(join(git.top, change.path)));
      return new Set([
        ...splitZ(await index.ask(['diff-files', '--name-only', '-z'])),
        ...strays.map(({ path }) => path),
      ]);
    });
  const [notOld, notNew] = [await differing(head), await differing(sha)];
  const inTheWay = changes.filter(({ path, from, to }) => notOld.has(path) && isBlob(to ?? from));
  const stagedBeside = async (commit: string): Promise<Set<string>> =>
    new Set(splitZ(await git.ask(['diff-index', '--cached', '--name-only', '-z', commit])));
  // An earlier attempt may have staged the target's version of a file, and then been killed too.
  const [staged, stagedNotNew] = [await stagedBeside(head), await stagedBeside(sha)];
  const isLoss = ({ path }: { path: string }): boolean =>
    (staged.has(path) && stagedNotNew.has(path)) || (notNew.has(path) && fs.existsSync(join(git.top, path)));
  const arrived = inTheWay.filter(({ path }) => !notNew.has(path));
  if (arrived.length === 0 || inTheWay.some(isLoss)) return false;
  await stage(git, new Map(arrived.map(({ path, to }) => [path, to])));
  return true;
}

/** Fast-forwards a branch, along with any worktree that has it checked out. `isTrial` makes this a dry run. */
export async function advance(
  repository: Repository,
  { branch, from, to }: { branch?: string; from: string; to: string },
  isTrial = false,
): Promise<Refusal> {
  const ref = branch ? `refs/heads/${branch}` : 'HEAD';
  if (!(await hasObject(repository, to))) return `Git no longer has the commit ${to.slice(0, 7)}.`;
  if (await isAncestor(repository, to, ref)) return undefined;
  const holder = branch ? await holderOf(repository, branch) : repository.top;
  if (!holder || !isDirectory(holder)) return isTrial ? undefined : repository.attempt(['update-ref', ref, to, from]);
  const git = new Git(holder);
  if (!isTrial) return fastForward(git, to);
  await git.attempt(['update-index', '-q', '--refresh']);
  return git.attempt(['read-tree', '--dry-run', '-m', '-u', from, to]);
}

const NO_QUESTIONS = { GIT_TERMINAL_PROMPT: '0' };

/** Pushes the local branch `source` to `branch` on origin. */
export function push(git: Git, branch: string, source: string = branch): Promise<Refusal> {
  const ref = `refs/heads/${branch}`;
  const args = ['push', '--quiet', '--set-upstream', '--no-follow-tags', 'origin', `refs/heads/${source}:${ref}`];
  return git.with(NO_QUESTIONS).attempt(args, { timeoutMs: 600_000 });
}

/** Fast-forwards a branch to origin's, if it has no commits of its own. Otherwise nothing changes. */
export async function catchUpWithOrigin(repository: Repository, branch: string): Promise<void> {
  const theirs = `refs/remotes/origin/${branch}`;
  const fetch = ['fetch', '--quiet', '--no-tags', 'origin', `+refs/heads/${branch}:${theirs}`];
  if (await repository.with(NO_QUESTIONS).attempt(fetch, { timeoutMs: 600_000 })) return;
  const [from, to] = [await tipOf(repository, branch), await requireId(repository, theirs)];
  if (from && (await isAncestor(repository, from, to))) await advance(repository, { branch, from, to });
}

export const originOf = (git: Git): Promise<string | undefined> => git.find(['config', 'remote.origin.url']);

/** Origin's address after git has applied the user's `insteadOf` rules. */
export const expandedOriginOf = (git: Git): Promise<string | undefined> => git.find(['remote', 'get-url', 'origin']);

/** Origin's default branch, as it was when the repository was cloned. */
export const originsDefaultBranch = async (git: Git): Promise<string | undefined> =>
  (await git.find(['symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD']))?.replace('refs/remotes/origin/', '');

export const hasOriginBranches = async (git: Git): Promise<boolean> =>
  (await listRefs(git, ['--count=1', 'refs/remotes/origin'])).size > 0;

/** Clones into a folder under `cwd`, as git would. If that clone exists already, updates the clone instead. */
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
  // A branch that an earlier job left checked out may have no upstream, or may be ahead of its upstream.
  const ref = `refs/heads/${await currentBranch(clone)}`;
  const upstream = (await listRefs(clone, [ref], 'upstream')).get(ref);
  const tip = upstream && (await idOf(clone, upstream));
  const refusal = tip && (await isAncestor(clone, 'HEAD', tip)) && (await fastForward(clone, tip));
  if (refusal) throw clone.failure(['merge'], refusal);
}

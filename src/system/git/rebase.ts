// Rebases in the worktrees of ralphss, where work is always committed first.

import { join } from 'node:path';
import fs from 'fs-extra';
import { readTextIfPresent } from '../files.js';
import { configOptions, type Git, splitZ } from './git.js';
import { brief, type Commit, log } from './history.js';
import type { Repository } from './repository.js';
import { listChanged } from './status.js';

export interface Conflict {
  files: string[];
  output: string;
}

export interface RebaseEnds {
  tip: string;
  onto: string;
  /** Commits after this one are replayed. It is set when `onto` no longer contains the branch's fork point. */
  since?: string;
}

const stateDir = ({ gitDir }: Repository): string => join(gitDir, 'rebase-merge');

export const isRebasing = (repository: Repository): boolean => fs.existsSync(stateDir(repository));

/** Rebases the commits after `since`. With no `onto`, continues a rebase whose conflicts are now resolved. */
export async function rebase(
  repository: Repository,
  onto?: string,
  since: string = onto ?? '',
): Promise<Conflict | undefined> {
  if (onto === undefined) await repository.ask(['add', '--update']);
  // The autostash holds only files that ralphss refuses to commit.
  const args =
    onto === undefined ? ['--continue'] : ['--merge', '--autostash', '--no-autosquash', '--onto', onto, since];
  const output = await repository
    .with({ GIT_EDITOR: 'true' })
    .attempt(['-c', 'rebase.updateRefs=false', 'rebase', ...args]);
  if (output === undefined) return undefined;
  return { files: await listChanged(repository, '--diff-filter=U'), output: output.replace(/^hint:.*\n?/gm, '') };
}

/** Undoes a rebase whose state a crash may have corrupted. The branch is intact, since git moves it last. */
export async function forgetRebase(repository: Repository, branch: string): Promise<void> {
  const uncommitted = readTextIfPresent(join(stateDir(repository), 'autostash'))?.trim();
  await repository.perform(['checkout', '--quiet', '--force', branch, '--']);
  if (uncommitted) await repository.attempt(['stash', 'apply', '--quiet', uncommitted]);
  fs.removeSync(stateDir(repository));
}

/** Lists files with conflict markers that neither side of the rebase had. */
export async function markedFiles(repository: Repository, { tip, onto }: RebaseEnds): Promise<string[]> {
  const grep = async (...commits: string[]): Promise<string[]> =>
    splitZ((await repository.find(['grep', '-lzIE', '--no-color', '^(<{7}|>{7}) ', ...commits, '--'])) ?? '');
  const old = (await grep(tip, onto)).map((found) => found.slice(tip.length + 1));
  return [...new Set(await grep())].filter((path) => !old.includes(path));
}

export interface Replay {
  /** Pairs each old commit with its replacement. A commit that the rebase dropped has no `to`. */
  commits: { from: Commit; to?: Commit }[];
  /** New commits that were made during or after the rebase. */
  added: Commit[];
}

/** Pairs old and new commits after a rebase, by subject and order, since a rebase changes only the ids. */
export async function replayOf(repository: Repository, { tip, onto, since = onto }: RebaseEnds): Promise<Replay> {
  const added = brief(await log(repository, '--no-merges', `${onto}..HEAD`));
  const commits = brief(await log(repository, '--no-merges', tip, '--not', onto, since)).map((from) => {
    const at = added.findIndex(({ subject }) => subject === from.subject);
    return { from, to: at === -1 ? undefined : added.splice(at, 1)[0] };
  });
  return { commits, added };
}

/** Lists files whose changes were lost with dropped commits. Files that both sides changed are left out. */
export async function lostFiles(repository: Repository, { tip, onto, since = onto }: RebaseEnds): Promise<string[]> {
  const fine = new Set([
    ...(await listChanged(repository, onto, 'HEAD')),
    ...(await listChanged(repository, `${tip}...${onto}`)),
  ]);
  return (await listChanged(repository, `${since}...${tip}`)).filter((path) => !fine.has(path));
}

/** A rebase moves a submodule's pointer but not its files, which would then look like an uncommitted revert. */
export async function followSubmodules(git: Git): Promise<void> {
  if (!fs.existsSync(join(git.top, '.gitmodules'))) return;
  const update = ['submodule', '--quiet', 'update', '--checkout', '--recursive'];
  await git.attempt([...configOptions('protocol.file.allow=always'), ...update]);
}

/** Aborts a stopped rebase, even one whose state git can no longer read. */
export async function abortRebase(repository: Repository, branch: string): Promise<void> {
  if (isRebasing(repository) && (await repository.attempt(['rebase', '--abort'])))
    await forgetRebase(repository, branch);
}

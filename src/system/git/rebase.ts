// Rebases in the runner's own worktrees, whose work is always committed first.

import { join } from 'node:path';
import fs from 'fs-extra';
import { readTextIfPresent } from '../files.js';
import { type Git, splitZ } from './git.js';
import type { Commit } from './history.js';
import { brief, log } from './history.js';
import type { Repository } from './repository.js';

export interface Conflict {
  files: string[];
  output: string;
}

export interface RebaseEnds {
  tip: string;
  onto: string;
  /** The last commit of `tip` that is not the branch's own, where `onto` does not have it. */
  since?: string;
}

const changedPaths = async (repository: Repository, ...what: string[]): Promise<string[]> =>
  splitZ(await repository.ask(['diff', '--name-only', '--no-renames', '-z', ...what, '--']));

const stateDir = ({ gitDir }: Repository): string => join(gitDir, 'rebase-merge');

export const isRebasing = (repository: Repository): boolean => fs.existsSync(stateDir(repository));

/** Starts a rebase of the commits after `since`; or, with no `onto`, goes on with one whose conflicts have been resolved in the files. */
export async function rebase(
  repository: Repository,
  onto?: string,
  since: string = onto ?? '',
): Promise<Conflict | undefined> {
  if (onto === undefined) await repository.ask(['add', '--update']);
  // The autostash only ever holds what the runner does not commit.
  const args =
    onto === undefined ? ['--continue'] : ['--merge', '--autostash', '--no-autosquash', '--onto', onto, since];
  const output = await repository
    .with({ GIT_EDITOR: 'true' })
    .attempt(['-c', 'rebase.updateRefs=false', 'rebase', ...args]);
  if (output === undefined) return undefined;
  return { files: await changedPaths(repository, '--diff-filter=U'), output: output.replace(/^hint:.*\n?/gm, '') };
}

/** Undoes one that a crash cut short, whose notes git may be unable to read. The branch only moves at the very end. */
export async function forgetRebase(repository: Repository, branch: string): Promise<void> {
  const uncommitted = readTextIfPresent(join(stateDir(repository), 'autostash'))?.trim();
  await repository.perform(['checkout', '--quiet', '--force', branch, '--']);
  if (uncommitted) await repository.attempt(['stash', 'apply', '--quiet', uncommitted]);
  fs.removeSync(stateDir(repository));
}

/** Files with conflict markers that neither side had. */
export async function markedFiles(repository: Repository, { tip, onto }: RebaseEnds): Promise<string[]> {
  const grep = async (...commits: string[]): Promise<string[]> =>
    splitZ((await repository.find(['grep', '-lzIE', '--no-color', '^(<{7}|>{7}) ', ...commits, '--'])) ?? '');
  const old = (await grep(tip, onto)).map((found) => found.slice(tip.length + 1));
  return [...new Set(await grep())].filter((path) => !old.includes(path));
}

export interface Replay {
  /** Each old commit with its new one. One that was left out has no `to`. */
  commits: { from: Commit; to?: Commit }[];
  /** Those that were made during the rebase or after it. */
  added: Commit[];
}

/** What a finished rebase made of each commit. It changes ids, and keeps subjects and their order. */
export async function replayOf(repository: Repository, { tip, onto, since = onto }: RebaseEnds): Promise<Replay> {
  const added = brief(await log(repository, '--no-merges', `${onto}..HEAD`));
  const commits = brief(await log(repository, '--no-merges', tip, '--not', onto, since)).map((from) => {
    const at = added.findIndex(({ subject }) => subject === from.subject);
    return { from, to: at === -1 ? undefined : added.splice(at, 1)[0] };
  });
  return { commits, added };
}

/** What the commits that were left out took with them, apart from files that both sides had changed. */
export async function lostFiles(repository: Repository, { tip, onto, since = onto }: RebaseEnds): Promise<string[]> {
  const fine = new Set([
    ...(await changedPaths(repository, onto, 'HEAD')),
    ...(await changedPaths(repository, `${tip}...${onto}`)),
  ]);
  return (await changedPaths(repository, `${since}...${tip}`)).filter((path) => !fine.has(path));
}

/** A rebase moves a submodule's pointer and not its files, which would then look like a change back. */
export async function followSubmodules(git: Git): Promise<void> {
  if (fs.existsSync(join(git.top, '.gitmodules')))
    await git.attempt([
      '-c',
      'protocol.file.allow=always',
      'submodule',
      '--quiet',
      'update',
      '--checkout',
      '--recursive',
    ]);
}

// Rebases in the runner's own worktrees, whose work is always committed first.

import { join } from 'node:path';
import fs from 'fs-extra';
import { type Git, splitZ } from './git.js';
import type { Commit } from './history.js';
import { log } from './history.js';
import type { Repository } from './repository.js';

export interface Conflict {
  files: string[];
  output: string;
}

export interface RebaseEnds {
  tip: string;
  onto: string;
}

const changedPaths = async (repository: Repository, ...what: string[]): Promise<string[]> =>
  splitZ(await repository.ask(['diff', '--name-only', '--no-renames', '-z', ...what, '--']));

const stateDir = ({ gitDir }: Repository): string => join(gitDir, 'rebase-merge');

export const isRebasing = (repository: Repository): boolean => fs.existsSync(stateDir(repository));

/** Starts a rebase; or, with no `onto`, goes on with one whose conflicts have been resolved in the files. */
export async function rebase(repository: Repository, onto?: string): Promise<Conflict | undefined> {
  if (onto === undefined) await repository.ask(['add', '--update']);
  // The autostash only ever holds what the runner does not commit.
  const args = onto === undefined ? ['--continue'] : ['--merge', '--autostash', '--no-autosquash', onto];
  const output = await repository
    .with({ GIT_EDITOR: 'true' })
    .attempt(['-c', 'rebase.updateRefs=false', 'rebase', ...args]);
  if (output === undefined) return undefined;
  return { files: await changedPaths(repository, '--diff-filter=U'), output: output.replace(/^hint:.*\n?/gm, '') };
}

/** Undoes one that a crash cut short, whose notes git may be unable to read. The branch only moves at the very end. */
export async function forgetRebase(repository: Repository, branch: string): Promise<void> {
  fs.removeSync(stateDir(repository));
  await repository.perform(['checkout', '--quiet', '--force', branch, '--']);
}

/** Files with conflict markers that neither side had. */
export async function markedFiles(repository: Repository, { tip, onto }: RebaseEnds): Promise<string[]> {
  const grep = async (...commits: string[]): Promise<string[]> =>
    splitZ((await repository.find(['grep', '-lzIE', '--no-color', '^(<{7}|>{7}) ', ...commits, '--'])) ?? '');
  const old = (await grep(tip, onto)).map((found) => found.slice(tip.length + 1));
  return [...new Set(await grep())].filter((path) => !old.includes(path));
}

/** The commits that a finished rebase left out. */
export async function skippedCommits(repository: Repository, { tip, onto }: RebaseEnds): Promise<Commit[]> {
  const kept = new Set((await log(repository, '--no-merges', `${onto}..HEAD`)).map(({ subject }) => subject));
  return (await log(repository, '--no-merges', `${onto}..${tip}`)).filter(({ subject }) => !kept.has(subject));
}

/** What those took with them, apart from files that both sides had changed. */
export async function lostFiles(repository: Repository, { tip, onto }: RebaseEnds): Promise<string[]> {
  const fine = new Set([
    ...(await changedPaths(repository, onto, 'HEAD')),
    ...(await changedPaths(repository, `${tip}...${onto}`)),
  ]);
  return (await changedPaths(repository, `${onto}...${tip}`)).filter((path) => !fine.has(path));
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

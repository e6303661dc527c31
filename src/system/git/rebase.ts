// Rebases in the runner's own worktrees, whose work is always committed first.
import { resolve } from 'node:path';
import fs from 'fs-extra';
import { type Commit, type Repository, refusal } from './repository.js';

export interface Conflict {
  files: string[];
  output: string;
}

export interface RebaseEnds {
  tip: string;
  onto: string;
}

const pathsIn = (output: string): string[] => output.split('\0').filter(Boolean);

const changedPaths = async (repository: Repository, ...what: string[]): Promise<string[]> =>
  pathsIn(await repository.ask(['diff', '--name-only', '--no-renames', '-z', ...what, '--']));

const stateDir = async (repository: Repository): Promise<string> =>
  resolve(repository.top, (await repository.ask(['rev-parse', '--git-path', 'rebase-merge'])).trim());

export const isRebasing = async (repository: Repository): Promise<boolean> => fs.existsSync(await stateDir(repository));

export async function isOnTopOf(repository: Repository, onto: string): Promise<boolean> {
  return (await repository.git(['merge-base', '--is-ancestor', onto, 'HEAD'])).exitCode === 0;
}

/** Starts a rebase; or, with no `onto`, goes on with one whose conflicts have been resolved in the files. */
export async function rebase(repository: Repository, onto?: string): Promise<Conflict | undefined> {
  if (onto === undefined) await repository.ask(['add', '--update']);
  // The autostash only ever holds a gate's by-products.
  const args = onto === undefined ? ['--continue'] : ['--merge', '--autostash', '--no-autosquash', onto];
  const output = refusal(
    await repository.git(['-c', 'rebase.updateRefs=false', 'rebase', ...args], { env: { GIT_EDITOR: 'true' } }),
  );
  if (output === undefined) return undefined;
  return { files: await changedPaths(repository, '--diff-filter=U'), output: output.replace(/^hint:.*\n?/gm, '') };
}

/** Undoes one that a crash cut short, whose notes git may be unable to read. The branch only moves at the very end. */
export async function forgetRebase(repository: Repository, branch: string): Promise<void> {
  fs.removeSync(await stateDir(repository));
  await repository.ask(['checkout', '--quiet', '--force', branch, '--']);
}

/** Files with conflict markers that neither side had. */
export async function markedFiles(repository: Repository, { tip, onto }: RebaseEnds): Promise<string[]> {
  const grep = async (...commits: string[]): Promise<string[]> =>
    pathsIn((await repository.git(['grep', '-lzIE', '--no-color', '^(<{7}|>{7}) ', ...commits, '--'])).stdout);
  const old = (await grep(tip, onto)).map((found) => found.slice(tip.length + 1));
  return [...new Set(await grep())].filter((path) => !old.includes(path));
}

/** The commits that a finished rebase left out. */
export async function skippedCommits(repository: Repository, { tip, onto }: RebaseEnds): Promise<Commit[]> {
  const kept = new Set((await repository.commitsIn(`${onto}..HEAD`)).map(({ subject }) => subject));
  return (await repository.commitsIn(`${onto}..${tip}`)).filter(({ subject }) => !kept.has(subject));
}

/** What those took with them, apart from files that both sides had changed. */
export async function lostFiles(repository: Repository, { tip, onto }: RebaseEnds): Promise<string[]> {
  const fine = new Set([
    ...(await changedPaths(repository, onto, 'HEAD')),
    ...(await changedPaths(repository, `${tip}...${onto}`)),
  ]);
  return (await changedPaths(repository, `${onto}...${tip}`)).filter((path) => !fine.has(path));
}

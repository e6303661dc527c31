import { join } from 'node:path';
import fs from 'fs-extra';
import { type Entry, entryOf, isSame } from './entries.js';
import { type Git, splitZ } from './git.js';

/** A path that differs from HEAD. A folder that is listed as a whole ends in a slash. */
export interface Listed {
  /** The version in HEAD. */
  base?: Entry;
  /** The version in the index, if that differs from HEAD. Null means a staged deletion. */
  staged?: Entry | null;
  isIgnored?: boolean;
  /** Git's mode for a tracked file on disk. Zeros mean that the file is gone, or is behind a symbolic link. */
  mode?: string;
}

export interface Status {
  head?: string;
  branch?: string;
  paths: Map<string, Listed>;
  hasConflicts: boolean;
}

const PLAIN: Listed = {};

export async function readStatus(git: Git, except: readonly string[]): Promise<Status> {
  const flags = ['--porcelain=v2', '--branch', '--no-ahead-behind', '--no-renames', '-z'];
  const scope = ['--untracked-files=all', '--ignored=matching', '--ignore-submodules=dirty'];
  const output = await git.ask([
    'status',
    ...flags,
    ...scope,
    '--',
    ...except.map((path) => `:(exclude,literal)${path}`),
  ]);
  const status: Status = { paths: new Map(), hasConflicts: false };
  const { paths } = status;
  for (const record of splitZ(output)) {
    const [kind, rest] = [record.charAt(0), record.slice(2)];
    if (kind === '?') paths.set(rest, paths.has(rest) ? { ...paths.get(rest), mode: undefined } : PLAIN);
    else if (kind === '!') paths.set(rest, { ...paths.get(rest), mode: undefined, isIgnored: true });
    else if (kind === '1') {
      const [states, , headMode, indexMode, mode, headId, indexId, ...name] = rest.split(' ');
      const [base, index] = [entryOf(headMode, headId), entryOf(indexMode, indexId)];
      paths.set(name.join(' '), {
        base,
        mode,
        staged: states?.[0] === '.' || isSame(base, index) ? undefined : (index ?? null),
      });
    } else if (kind === 'u') {
      const [, , , ourMode, , , , ourId, , ...name] = rest.split(' ');
      paths.set(name.join(' '), { base: entryOf(ourMode, ourId) });
      status.hasConflicts = true;
    } else {
      status.head ??= /^branch\.oid ([0-9a-f]+)$/.exec(rest)?.[1];
      status.branch ??= /^branch\.head (?!\(detached\)$)(.+)/.exec(rest)?.[1];
    }
  }
  return status;
}

/** Lists uncommitted paths with their two-letter status codes. `options` are passed on to `git status`. */
export async function listUncommitted(git: Git, ...options: string[]): Promise<{ code: string; path: string }[]> {
  const records = splitZ(await git.ask(['status', '--porcelain', '-z', '--no-renames', ...options]));
  return records.map((record) => ({ code: record.slice(0, 2), path: record.slice(3) }));
}

/** Lists untracked paths, including ignored paths. `options` are passed on to `git ls-files`. */
export const listUntracked = async (git: Git, ...options: string[]): Promise<string[]> =>
  splitZ(await git.ask(['ls-files', '-z', '--others', ...options]));

/** Lists files whose edits `git status` ignores because of assume-unchanged or skip-worktree. */
export async function readHidden(git: Git): Promise<Map<string, Entry>> {
  if (!/(^|\0)[a-zS] /.test(await git.ask(['ls-files', '-v', '-z']))) return new Map();
  const listing = await git.ask(['ls-files', '-v', '--stage', '-z']);
  const found = listing.matchAll(/(?:^|\0)[a-zS] (\d+) (\w+) 0\t([^\0]*)/g);
  return new Map([...found].map(([, mode = '', id = '', path = '']) => [path, { mode, id }]));
}

/** Lists the submodules in `.gitmodules`, whether or not they are checked out. */
export async function readSubmodules(git: Git): Promise<{ name: string; path: string }[]> {
  if (!fs.existsSync(join(git.top, '.gitmodules'))) return [];
  const found = await git.find(['config', '--file', '.gitmodules', '-z', '--get-regexp', '^submodule\\..*\\.path$']);
  const matches = [...(found ?? '').matchAll(/submodule\.(.*)\.path\n([^\0]*)/g)];
  return matches.map(([, name = '', path = '']) => ({ name, path }));
}

/** Lists the paths that `git diff` finds changed. `what` gives its options and revisions. */
export const listChanged = async (git: Git, ...what: string[]): Promise<string[]> =>
  splitZ(await git.ask(['diff', '--name-only', '--no-renames', '-z', ...what, '--']));

export const isInLfs = async (git: Git, path: string): Promise<boolean> =>
  (await git.ask(['check-attr', 'filter', '--', path])).endsWith(': lfs\n');

export const isIgnoredByGit = (git: Git, path: string): Promise<boolean> =>
  git.holds(['check-ignore', '--quiet', '--', path]);

export const configuredPath = (git: Git, key: string): Promise<string | undefined> =>
  git.find(['config', '--type=path', key]);

/** Lists the files under git's folder that are tracked, or untracked and not ignored. */
export const listFiles = async (git: Git): Promise<string[]> =>
  splitZ(await git.ask(['ls-files', '-z', '--cached', '--others', '--exclude-standard']));

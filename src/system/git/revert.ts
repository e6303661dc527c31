// Commits that are made without touching the work tree, the index or any branch.

import { type Change, type Entry, filesIn, isPlainFile, isSame, readBlobs, withIndex, writeBlob } from './entries.js';
import type { Git } from './git.js';
import { type Commit, isBehind, type LoggedCommit, log } from './history.js';
import { mergeFile } from './merge-file.js';

const NOBODY = ['AUTHOR', 'COMMITTER'].flatMap((who) => [
  [`GIT_${who}_NAME`, 'ralphss'],
  [`GIT_${who}_EMAIL`, 'ralphss@localhost'],
  [`GIT_${who}_DATE`, '@86400 +0000'],
]);

export interface NewCommit {
  message: string;
  /** Applies the commit's changes to an index that holds the parent's files. */
  edit(index: Git): Promise<unknown>;
  /** A branch commit gets the user's identity and signature. Other commits get a fixed identity and date. */
  isForBranch?: boolean;
}

export const signsCommits = async (git: Git): Promise<boolean> =>
  (await git.find(['config', '--type=bool', 'commit.gpgSign'])) === 'true';

export function commitOnTop(
  git: Git,
  parent: string | undefined,
  { message, edit, isForBranch }: NewCommit,
): Promise<string> {
  return withIndex(isForBranch ? git : git.with(Object.fromEntries(NOBODY)), parent, async (index) => {
    await edit(index);
    const isSigned = isForBranch && (await signsCommits(git));
    const tree = (await index.ask(['write-tree'])).trim();
    const flags = [...(isSigned ? ['-S'] : []), ...(parent ? ['-p', parent] : [])];
    return (await index.ask(['commit-tree', ...flags, tree], `${message}\n`)).trim();
  });
}

/** Commits a tree for the bookkeeping of ralphss, which needs neither the user's identity nor a signature. */
export async function commitTree(
  git: Git,
  tree: string,
  parents: (string | undefined)[],
  message: string,
): Promise<string> {
  const author = { GIT_AUTHOR_NAME: 'ralphss', GIT_AUTHOR_EMAIL: '' };
  const committer = { GIT_COMMITTER_NAME: 'ralphss', GIT_COMMITTER_EMAIL: '' };
  const args = [...new Set(parents)].flatMap((parent) => (parent ? ['-p', parent] : []));
  return (
    await git.with({ ...author, ...committer }).ask(['commit-tree', '--no-gpg-sign', tree, ...args], message)
  ).trim();
}

/** Works out the changes to `onto` that revert a commit. `conflicts` are files edited since, on the same lines. */
export async function reverseOf(
  git: Git,
  { changes }: LoggedCommit,
  onto: string,
): Promise<{ entries: Map<string, Entry | undefined>; conflicts: Change[] }> {
  const present = await filesIn(git, onto);
  const [entries, conflicts] = [new Map<string, Entry | undefined>(), [] as Change[]];
  for (const change of changes) {
    const { path, from, to } = change;
    const now = present.get(path);
    if (isSame(now, from)) continue;
    // A file cannot come back where a folder now is, or inside what is now a file.
    const isInTheWay = (other: string): boolean =>
      (other.startsWith(`${path}/`) || path.startsWith(`${other}/`)) && !changes.some((own) => own.path === other);
    const merged = isSame(now, to) ? { entry: from } : await mergeBack(git, change, now);
    if (merged && (now || ![...present.keys()].some(isInTheWay))) entries.set(path, merged.entry);
    else conflicts.push(change);
  }
  return { entries, conflicts };
}

async function mergeBack(
  git: Git,
  { from, to }: Change,
  now: Entry | undefined,
): Promise<{ entry: Entry } | undefined> {
  if (!isPlainFile(from) || !isPlainFile(to) || !isPlainFile(now)) return undefined;
  const blobs = await readBlobs(git, [now.id, to.id, from.id]);
  const [current, old, next] = [now, to, from].map(({ id }) => blobs.get(id)) as [Buffer, Buffer, Buffer];
  const bytes = await mergeFile({ old, current, next });
  const id = bytes && (await writeBlob(git, bytes));
  return id ? { entry: { id, mode: now.mode === to.mode ? from.mode : now.mode } } : undefined;
}

/** Returns the commits that are ancestors of `tip`, newest first. */
export async function commitsIn(git: Git, tip: string, commits: readonly Commit[]): Promise<LoggedCommit[]> {
  const found: LoggedCommit[] = [];
  for (const { sha } of commits)
    if (await isBehind(git, sha, tip)) found.unshift(...(await log(git, '--no-walk', sha)));
  // The given order can be wrong when a task has moved between phases.
  return found.sort((a, b) => b.time - a.time);
}

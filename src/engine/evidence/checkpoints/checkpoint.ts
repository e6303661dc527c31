// A checkpoint is HEAD, and a tree in the private store of all that differs from it.
import { type Entry, isBlob, isSame } from '../../../system/git/entries.js';
import type { Operation } from '../../../system/git/health.js';
import type { Listed } from '../../../system/git/status.js';

/** Changes between steps are the user's, changes in a turn are the agent's, and a gate or a hook makes by-products. */
export type Owner = 'user' | 'agent' | 'by-product';

/** These replace git's modes for a folder or a file whose name a checkpoint records without its content. */
export const NAMED_ONLY = { folder: 'folder', unkept: 'unkept' } as const;

/** A path that differs from HEAD. A folder that is recorded only by name ends in a slash. */
export interface LooseFile extends Omit<Listed, 'mode'> {
  /** The exact content on disk. Missing for a deleted file. */
  now?: Entry;
  owner: Owner;
  /** The file holds uncommitted edits of the user's, and a step has changed the file since. */
  isMixed?: boolean;
  /** The store has the staged version too. */
  isStagedKept?: boolean;
  /** Git ignores the file's edits because of assume-unchanged or skip-worktree. */
  isHidden?: boolean;
  /** The submodule or inner repository that contains the file. */
  inside?: string;
  /** Set only when the permissions differ from those that git would give the file. */
  permissions?: number;
  modifiedAt?: number;
}

export interface Stash {
  sha: string;
  subject: string;
  owner: Owner;
  inside?: string;
}

export interface Checkpoint {
  /** The checkpoint's commit in the store. */
  id: string;
  time: number;
  /** Missing without git, and before the first commit. */
  head?: string;
  /** Missing when HEAD is detached. */
  branch?: string;
  files: ReadonlyMap<string, LooseFile>;
  /** The HEAD of each submodule and inner repository, by its path. */
  inner: Record<string, string>;
  /** A half-done git command such as a rebase. `from` is where HEAD was before the command began. */
  operation?: Operation & { owner: Owner; from?: string };
  stashes: Stash[];
  /** Remotes, hooks and similar settings, keyed by the names that reports use for them. */
  setUp: Record<string, string>;
  /** The addresses that `git push` would use. They are not saved, since an address can hold a token. */
  pushUrls?: { url: string; isExplicit: boolean }[];
  /** Branches and tags. They are not saved, since there can be thousands. */
  refs?: ReadonlyMap<string, string>;
}

/** Whether a path could be committed, and so whether a change to it is progress. */
export const isWork = (file: LooseFile | undefined): boolean => !file?.isIgnored;

export const isKept = <File extends LooseFile>(file: File): file is File & { now: Entry } => isBlob(file.now);

/** Lists the paths whose uncommitted content differs between two checkpoints. Ignored files are left out. */
export function changedPaths(before: Checkpoint, after: Checkpoint): string[] {
  const changed: string[] = [];
  for (const [path, file] of after.files) {
    const old = before.files.get(path);
    if (isWork(file) && isWork(old) && !isSame(old ? old.now : file.base, file.now)) changed.push(path);
  }
  for (const [path, old] of before.files)
    if (isWork(old) && !after.files.has(path) && !isSame(old.now, old.base)) changed.push(path);
  return changed;
}

/** Filters without spreading the map, which would be slow in a project with 50,000 untracked files. */
export function filesWhere(
  { files }: Pick<Checkpoint, 'files'>,
  test: (file: LooseFile, path: string) => unknown,
): [string, LooseFile][] {
  const found: [string, LooseFile][] = [];
  files.forEach((file, path) => void (test(file, path) && found.push([path, file])));
  return found;
}

export const pathsWhere = (...args: Parameters<typeof filesWhere>): string[] =>
  filesWhere(...args).map(([path]) => path);

/** Lists the user's uncommitted files, apart from those that git ignores. */
export const usersWorkIn = (checkpoint: Checkpoint): string[] =>
  pathsWhere(checkpoint, (file) => file.owner === 'user' && isWork(file));

/** Lists the user's folders whose files a checkpoint does not hold, such as large ignored folders. */
export const usersFoldersIn = (checkpoint: Checkpoint): [string, LooseFile][] =>
  filesWhere(checkpoint, ({ now, owner }) => owner === 'user' && now?.mode === NAMED_ONLY.folder);

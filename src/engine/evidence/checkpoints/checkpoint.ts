// A checkpoint is HEAD, and a tree in the private store of all that differs from it.
import { type Entry, isBlob, isSame } from '../../../system/git/entries.js';
import type { Operation } from '../../../system/git/health.js';
import type { Listed } from '../../../system/git/status.js';

/** The user's changes come between steps, the agent's across a turn, and by-products across a gate or a hook. */
export type Owner = 'user' | 'agent' | 'by-product';

/** In place of git's modes, for what a checkpoint only names. */
export const NAMED_ONLY = { folder: 'folder', unkept: 'unkept' } as const;

/** A path that is not as HEAD has it. A folder that is only named ends in a slash. */
export interface LooseFile extends Omit<Listed, 'mode'> {
  /** On disk, byte for byte. Missing for a deleted file. */
  now?: Entry;
  owner: Owner;
  /** It is the user's, and a step has changed it since. */
  isMixed?: boolean;
  /** The store has the staged version too. */
  isStagedKept?: boolean;
  /** Git is told to overlook its edits, by assume-unchanged or skip-worktree. */
  isHidden?: boolean;
  /** The submodule or inner repository that it is in. */
  inside?: string;
  /** Where they are not those that git would give it. */
  permissions?: number;
  modifiedAt?: number;
  /** Size and times. If none of them has changed, the file is not read again. */
  stamp?: string;
}

export interface Stash {
  sha: string;
  subject: string;
  owner: Owner;
  inside?: string;
}

export interface Checkpoint {
  /** Its commit in the store. */
  id: string;
  time: number;
  /** Missing without git, and before the first commit. */
  head?: string;
  /** Missing when HEAD is detached. */
  branch?: string;
  files: ReadonlyMap<string, LooseFile>;
  /** The HEAD of each submodule and inner repository, by its path. */
  inner: Record<string, string>;
  /** `from` is where HEAD was before it began. */
  operation?: Operation & { owner: Owner; from?: string };
  stashes: Stash[];
  /** Remotes, hooks and the like, by the words that a report uses for them. */
  setUp: Record<string, string>;
  /** Where `git push` would send. They are not saved, since an address can hold a token. */
  pushUrls?: { url: string; isExplicit: boolean }[];
  /** Branches and tags. They are not saved, since there can be thousands. */
  refs?: ReadonlyMap<string, string>;
}

/** Whether a path could be committed, and so whether a change to it is progress. */
export const isWork = (file: LooseFile | undefined): boolean => !file?.isIgnored;

export const isKept = (file: LooseFile): file is LooseFile & { now: Entry } => isBlob(file.now);

/** The paths, among those that are not ignored, whose uncommitted content differs. */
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

/** Spreading a map to filter it would make garbage of a project with 50,000 untracked files. */
export function filesWhere(
  { files }: Pick<Checkpoint, 'files'>,
  test: (file: LooseFile, path: string) => unknown,
): [string, LooseFile][] {
  const found: [string, LooseFile][] = [];
  files.forEach((file, path) => void (test(file, path) && found.push([path, file])));
  return found;
}

export function filesOf({ files }: Checkpoint, owner: Owner): string[] {
  const paths: string[] = [];
  for (const [path, file] of files) if (file.owner === owner && isWork(file)) paths.push(path);
  return paths;
}

/** Whose a file is, now that `by` has had the workspace. */
export function ownerAfter(
  old: LooseFile | undefined,
  file: Pick<LooseFile, 'now' | 'base'>,
  by: Owner,
): Pick<LooseFile, 'owner' | 'isMixed'> {
  if (old && isSame(old.now, file.now)) return { owner: old.owner, isMixed: old.isMixed };
  if (!old || by === 'user') return { owner: by };
  if (old.owner === 'user') return { owner: 'user', isMixed: true };
  // A gate's report does not become work because the agent ran the gate too.
  return { owner: by === 'by-product' || (old.owner === 'by-product' && !file.base) ? old.owner : by };
}

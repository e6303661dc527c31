import { isSame, MODES } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import type { Checkpoint, LooseFile, Owner } from './checkpoint.js';
import { filesWhere, ownerAfter } from './checkpoint.js';
import type { Keeper } from './keeper.js';
import type { Listing } from './listing.js';

export interface Reading {
  keeper: Keeper;
  previous?: Checkpoint['files'];
  by: Owner;
  gitOf(file: LooseFile): Git;
}

/** Keeps what is listed, and says whose each file is now that `by` has had the workspace. */
export async function readFiles(
  { paths, inner }: Listing,
  { keeper, previous, by, gitOf }: Reading,
): Promise<Map<string, LooseFile>> {
  // Filled in place, since it can be large.
  const files = (await keeper.keep(paths, previous)) as Map<string, LooseFile>;
  for (const [path, { now: found, permissions, modifiedAt, stamp }] of files) {
    const { base, staged, isIgnored, inside, isHidden } = paths.get(path) ?? {};
    const now = Object.hasOwn(inner, path) ? { mode: MODES.repository, id: inner[path] ?? '' } : found;
    if (staged === undefined && isSame(now, base) && (isHidden || !now)) {
      files.delete(path);
      continue;
    }
    const old = previous?.get(path);
    const { owner, yours, wasFound } = ownerAfter(old, { now, base }, by);
    const file = {
      now,
      base,
      staged,
      isIgnored,
      isHidden,
      inside,
      permissions,
      modifiedAt,
      stamp,
      owner,
      yours,
      wasFound,
    };
    files.set(path, old && isAlike(old, file) ? Object.assign(old, { modifiedAt, stamp }) : file);
  }
  const held = await keeper.keepStaged(files, gitOf);
  for (const [path, file] of filesWhere(
    { files },
    ({ staged, isStagedKept }) => staged && held.has(staged.id) && !isStagedKept,
  ))
    files.set(path, { ...file, isStagedKept: true });
  return files;
}

export function isAlike(a: LooseFile, b: LooseFile): boolean {
  const sameEntries = isSame(a.now, b.now) && isSame(a.base, b.base) && isSame(a.yours, b.yours);
  const sameIndex =
    a.staged === b.staged || (Boolean(a.staged) && isSame(a.staged ?? undefined, b.staged ?? undefined));
  return (
    sameEntries &&
    sameIndex &&
    a.owner === b.owner &&
    a.isIgnored === b.isIgnored &&
    a.isHidden === b.isHidden &&
    a.permissions === b.permissions
  );
}

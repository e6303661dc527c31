import { isSame, MODES } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { type Checkpoint, filesWhere, type LooseFile, type Owner, ownerAfter, usersFoldersIn } from './checkpoint.js';
import type { FileSaver } from './file-saver.js';
import type { Listing } from './listing.js';

export interface Reading {
  saver: FileSaver;
  previous?: Checkpoint;
  by: Owner;
  gitOf(file: LooseFile): Git;
}

/** Saves the listed files, and attributes each changed file to `by`. */
export async function readFiles(
  { paths, inner }: Listing,
  { saver, previous, by, gitOf }: Reading,
): Promise<Map<string, LooseFile>> {
  // The map is updated in place, because copying a large map is slow.
  const files = (await saver.keep(paths, previous?.files)) as Map<string, LooseFile>;
  const usersFolders = previous ? usersFoldersIn(previous) : [];
  for (const [path, { now: found, permissions, modifiedAt, stamp }] of files) {
    const { base, staged, isIgnored, inside, isHidden } = paths.get(path) ?? {};
    const now = Object.hasOwn(inner, path) ? { mode: MODES.repository, id: inner[path] ?? '' } : found;
    if (staged === undefined && isSame(now, base) && (isHidden || !now)) {
      files.delete(path);
      continue;
    }
    const old = previous?.files.get(path);
    // When a step stops ignoring a folder of the user's, the files that appear still belong to the user.
    const wasUsers = !old && usersFolders.some(([folder]) => path.startsWith(folder));
    const { owner, isMixed } = ownerAfter(old, { now, base }, wasUsers ? 'user' : by);
    const file = { now, base, staged, isIgnored, isHidden, inside, permissions, modifiedAt, stamp, owner, isMixed };
    files.set(path, old && isAlike(old, file) ? Object.assign(old, { modifiedAt, stamp }) : file);
  }
  const held = await saver.keepStaged(files, gitOf);
  const newlyKept = filesWhere({ files }, ({ staged, isStagedKept }) => staged && held.has(staged.id) && !isStagedKept);
  for (const [path, file] of newlyKept) files.set(path, { ...file, isStagedKept: true });
  return files;
}

function isAlike(a: LooseFile, b: LooseFile): boolean {
  const sameEntries = isSame(a.now, b.now) && isSame(a.base, b.base);
  const sameIndex =
    a.staged === b.staged || (Boolean(a.staged) && isSame(a.staged ?? undefined, b.staged ?? undefined));
  return (
    sameEntries &&
    sameIndex &&
    a.owner === b.owner &&
    a.isMixed === b.isMixed &&
    a.isIgnored === b.isIgnored &&
    a.isHidden === b.isHidden &&
    a.permissions === b.permissions
  );
}

// Saves the files of a listing in the store, and says who owns each of them.

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fs from 'fs-extra';
import { stampOf, statOf } from '../../../system/files.js';
import { isBlob, isSame, MODES, readBlobs } from '../../../system/git/entries.js';
import { Git } from '../../../system/git/git.js';
import type { Store } from '../../../system/git/store.js';
import { type Checkpoint, filesWhere, type LooseFile, NAMED_ONLY, type Owner, usersFoldersIn } from './checkpoint.js';
import type { Listing } from './listing.js';

/** Limits in bytes. A file past a limit is recorded by name only. */
export const KEEP_LIMITS = { file: 100e6, ignoredFile: 10e6, inAll: 1e9 } as const;

/** File times are coarse, so a file changed this recently could change again and keep the same times. */
const SETTLED_AFTER_MS = 2000;

const OWN_OUTPUTS = [1, 2].map((fd) => fs.fstatSync(fd)).filter((stat) => stat.isFile());

/** `ralphss run > night.log` makes a file that grows during every turn, and is no progress. */
const isOwnOutput = ({ ino, dev }: fs.Stats): boolean => OWN_OUTPUTS.some((own) => own.ino === ino && own.dev === dev);

type OnDisk = Pick<LooseFile, 'now' | 'permissions' | 'modifiedAt'>;

/** Each file that has changed since `previous` is attributed to `by`. */
export async function readFiles(
  { top, store, isOwn }: { top: string; store: Store; isOwn: boolean },
  { paths, inner }: Listing,
  previous: Checkpoint | undefined,
  by: Owner,
): Promise<Map<string, LooseFile>> {
  const files = new Map<string, LooseFile>();
  const usersFolders = previous ? usersFoldersIn(previous) : [];
  let room: number = KEEP_LIMITS.inAll;
  for (const [path, { mode, base, staged, isIgnored, isHidden, inside }] of paths) {
    const stat = mode === '000000' ? undefined : statOf(join(top, path));
    if (stat && isOwnOutput(stat)) continue;
    let found = withoutContent(path, stat, inner);
    if (stat?.isFile() || stat?.isSymbolicLink()) {
      const fits = stat.size <= Math.min(room, isIgnored ? KEEP_LIMITS.ignoredFile : KEEP_LIMITS.file);
      if (fits) room -= stat.size;
      found = describe(stat, fits ? await save(store, join(top, path), stat) : undefined, mode);
    }
    const { now, permissions, modifiedAt } = found;
    if (staged === undefined && isSame(now, base) && (isHidden || !now)) continue;
    const old = previous?.files.get(path);
    // When a step stops ignoring a folder of the user's, the files that appear still belong to the user.
    const wasUsers = !old && usersFolders.some(([folder]) => path.startsWith(folder));
    // In the job's own checkout, half-done work stays the agent's when the user edits it, or it could never be committed.
    const staysAgents = isOwn && by === 'user' && old?.owner === 'agent';
    const { owner, isMixed } = ownerAfter(old, { now, base }, wasUsers ? 'user' : staysAgents ? 'agent' : by);
    const file = { now, base, staged, isIgnored, isHidden, inside, permissions, modifiedAt, owner, isMixed };
    // Checkpoints share an unchanged file's record, which saves memory. `saveStaged` edits the records of staged files.
    files.set(path, old && !staged && isDeepStrictEqual(old, file) ? old : file);
  }
  await saveStaged(top, store, files);
  return files;
}

/** Decides who owns a file after a period in which changes are attributed to `by`. */
function ownerAfter(
  old: LooseFile | undefined,
  file: Pick<LooseFile, 'now' | 'base'>,
  by: Owner,
): Pick<LooseFile, 'owner' | 'isMixed'> {
  if (old && isSame(old.now, file.now)) return old;
  if (!old || by === 'user') return { owner: by };
  if (old.owner === 'user') return { owner: 'user', isMixed: true };
  // A gate's report does not become work because the agent ran the gate too.
  return { owner: by === 'by-product' || (old.owner === 'by-product' && !file.base) ? old.owner : by };
}

function withoutContent(path: string, stat: fs.Stats | undefined, inner: Listing['inner']): OnDisk {
  if (Object.hasOwn(inner, path)) return { now: { mode: MODES.repository, id: inner[path] ?? '' } };
  if (stat && path.endsWith('/')) return { now: { mode: NAMED_ONLY.folder, id: '' } };
  // Node cannot open a file whose name is not UTF-8.
  return path.includes('\ufffd') ? { now: { mode: NAMED_ONLY.unkept, id: '' } } : {};
}

/** Resolves to the id of the file's content. A file is read again only when its size or its times have changed. */
async function save(store: Store, path: string, stat: fs.Stats): Promise<string | undefined> {
  const stamp = `${stat.dev}:${stampOf(stat)}`;
  if (store.added.has(stamp)) return store.added.get(stamp);
  const isSettled = Date.now() - stat.ctimeMs > SETTLED_AFTER_MS;
  const bytes = readBytes(path, stat);
  const id = bytes && (await store.add(bytes));
  if (id && isSettled) store.added.set(stamp, id);
  return id;
}

function readBytes(path: string, stat: fs.Stats): Buffer | undefined {
  try {
    return stat.isSymbolicLink() ? fs.readlinkSync(path, 'buffer') : fs.readFileSync(path);
  } catch {
    // The file is unreadable or was just removed, so the checkpoint records only its name.
    return undefined;
  }
}

function describe(stat: fs.Stats, id: string | undefined, gitsMode?: string): OnDisk {
  if (!id) return { now: { mode: NAMED_ONLY.unkept, id: `${stat.size}:${stat.mtimeMs}` } };
  if (stat.isSymbolicLink()) return { now: { mode: MODES.link, id } };
  const ownMode = stat.mode & 0o100 ? MODES.program : MODES.file;
  // Some file systems mark every file as executable and git is set to ignore that, so git's mode wins.
  const mode = gitsMode?.startsWith('10') ? gitsMode : ownMode;
  const isOdd = process.platform !== 'win32' && ((stat.mode & 0o044) !== 0o044 || mode !== ownMode);
  return { now: { mode, id }, permissions: isOdd ? stat.mode & 0o777 : undefined, modifiedAt: stat.mtimeMs };
}

/** Copies the user's staged versions, because a `git reset` would leave no other way to reach them. */
async function saveStaged(top: string, store: Store, files: ReadonlyMap<string, LooseFile>): Promise<void> {
  const wanted = filesWhere(
    { files },
    ({ owner, staged, now }) => owner === 'user' && staged && isBlob(staged) && now?.mode !== NAMED_ONLY.unkept,
  ).map(([, file]) => file);
  const isSaved = ({ staged, now }: LooseFile): boolean => staged?.id === now?.id || store.added.has(staged?.id ?? '');
  for (const folder of new Set(wanted.map(({ inside }) => inside))) {
    const ids = wanted.flatMap((file) => (file.inside === folder && !isSaved(file) && file.staged?.id) || []);
    for (const [id, bytes] of await readBlobs(new Git(join(top, folder ?? '')), ids))
      store.added.set(id, await store.add(bytes));
  }
  for (const file of wanted) file.isStagedKept = isSaved(file);
}

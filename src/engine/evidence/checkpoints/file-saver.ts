import { join } from 'node:path';
import fs from 'fs-extra';
import { stampOf, statOf } from '../../../system/files.js';
import { type Entry, isBlob, MODES, readBlobs } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { type LooseFile, NAMED_ONLY } from './checkpoint.js';
import type { ListedFile } from './listing.js';
import type { Store } from './store.js';

/** Limits in bytes. A file past a limit is recorded by name only. */
export const KEEP_LIMITS = { file: 100e6, ignoredFile: 10e6, inAll: 1e9 } as const;

/** File times are coarse, so a file changed this recently could change again and keep the same times. */
const SETTLED_AFTER_MS = 2000;
const BATCH = { files: 256, bytes: 4e6 };

export type OnDisk = Pick<LooseFile, 'now' | 'permissions' | 'modifiedAt' | 'stamp'>;

const OWN_OUTPUTS = [1, 2].map((fd) => fs.fstatSync(fd)).filter((stat) => stat.isFile());

/** `ralphss run > night.log` makes a file that grows during every turn, and is no progress. */
const isOwnOutput = ({ ino, dev }: fs.Stats): boolean => OWN_OUTPUTS.some((own) => own.ino === ino && own.dev === dev);

/** Puts a workspace's files into the store, and reads a file again only when its metadata has changed. */
export class FileSaver {
  private staged = new Set<string>();

  constructor(
    private readonly top: string,
    private readonly store: Pick<Store, 'add'>,
  ) {}

  /** Saves what is on disk at the paths. The file that receives this process's output is left out. */
  async keep(
    paths: ReadonlyMap<string, ListedFile>,
    previous?: ReadonlyMap<string, OnDisk>,
  ): Promise<Map<string, OnDisk>> {
    const found = new Map<string, OnDisk>();
    let room: number = KEEP_LIMITS.inAll;
    let batch = { sent: [] as Promise<unknown>[], bytes: 0 };
    for (const [path, { isIgnored, mode }] of paths) {
      const stat = mode === '000000' ? undefined : statOf(join(this.top, path));
      if (stat && isOwnOutput(stat)) continue;
      if (!stat || !(stat.isFile() || stat.isSymbolicLink())) {
        found.set(path, withoutContent(path, stat));
        continue;
      }
      const fits = stat.size <= Math.min(room, isIgnored ? KEEP_LIMITS.ignoredFile : KEEP_LIMITS.file);
      if (fits) room -= stat.size;
      const [known, stamp] = [previous?.get(path), stampOf(stat)];
      if (known?.stamp === stamp) {
        found.set(path, known);
        continue;
      }
      const bytes = fits ? readBytes(join(this.top, path), stat) : undefined;
      const file = describe(stat, bytes !== undefined, mode);
      if (bytes && Date.now() - stat.ctimeMs > SETTLED_AFTER_MS) file.stamp = stamp;
      found.set(path, file);
      if (!bytes) continue;
      batch.sent.push(this.store.add(bytes).then((id) => Object.assign(file.now, { id })));
      batch.bytes += bytes.length;
      if (batch.sent.length < BATCH.files && batch.bytes < BATCH.bytes) continue;
      await Promise.all(batch.sent);
      batch = { sent: [], bytes: 0 };
    }
    await Promise.all(batch.sent);
    return found;
  }

  /** Copies the user's staged versions, because a `git reset` would leave no other way to reach them. */
  async keepStaged(files: ReadonlyMap<string, LooseFile>, gitOf: (file: LooseFile) => Git): Promise<Set<string>> {
    const held = new Set<string>();
    const wanted = new Map<string | undefined, { git: Git; ids: string[] }>();
    for (const file of files.values()) {
      const { staged, now, inside, owner } = file;
      if (owner !== 'user' || !staged || !isBlob(staged) || now?.mode === NAMED_ONLY.unkept) continue;
      if (staged.id === now?.id || this.staged.has(staged.id)) held.add(staged.id);
      else if (wanted.has(inside)) wanted.get(inside)?.ids.push(staged.id);
      else wanted.set(inside, { git: gitOf(file), ids: [staged.id] });
    }
    for (const { git, ids } of wanted.values())
      for (const bytes of (await readBlobs(git, ids)).values()) held.add(await this.store.add(bytes));
    this.staged = held;
    return held;
  }
}

function withoutContent(path: string, stat: fs.Stats | undefined): OnDisk {
  if (stat && path.endsWith('/')) return { now: { mode: NAMED_ONLY.folder, id: '' } };
  // Node cannot open a file whose name is not UTF-8.
  return path.includes('\ufffd') ? { now: { mode: NAMED_ONLY.unkept, id: '' } } : {};
}

function describe(stat: fs.Stats, isKept: boolean, gitsMode?: string): OnDisk & { now: Entry } {
  if (!isKept) return { now: { mode: NAMED_ONLY.unkept, id: `${stat.size}:${stat.mtimeMs}` } };
  if (stat.isSymbolicLink()) return { now: { mode: MODES.link, id: '' } };
  const ownMode = stat.mode & 0o100 ? MODES.program : MODES.file;
  // Some file systems mark every file as executable and git is set to ignore that, so git's mode wins.
  const mode = gitsMode?.startsWith('10') ? gitsMode : ownMode;
  const isOdd = process.platform !== 'win32' && ((stat.mode & 0o044) !== 0o044 || mode !== ownMode);
  return {
    now: { mode, id: '' },
    permissions: isOdd ? stat.mode & 0o777 : undefined,
    modifiedAt: stat.mtimeMs,
    stamp: undefined,
  };
}

function readBytes(path: string, stat: fs.Stats): Buffer | undefined {
  try {
    return stat.isSymbolicLink() ? fs.readlinkSync(path, 'buffer') : fs.readFileSync(path);
  } catch {
    // The file is unreadable or was just removed, so the checkpoint records only its name.
    return undefined;
  }
}

// Reads and writes files in the form that git's trees and index use: a mode and an object id.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { type Git, joinZ, splitZ } from './git.js';

export interface Entry {
  mode: string;
  id: string;
}

/** `from` is missing for an added file, and `to` for a deleted file. */
export interface Change {
  path: string;
  from?: Entry;
  to?: Entry;
}

export const MODES = { file: '100644', program: '100755', link: '120000', repository: '160000' } as const;

export const entryOf = (mode = '', id = ''): Entry | undefined => (/^0*$/.test(mode) ? undefined : { mode, id });

export const isSame = (a: Entry | undefined, b: Entry | undefined): boolean => a?.id === b?.id && a?.mode === b?.mode;

export const isPlainFile = (entry: Entry | undefined): entry is Entry => entry?.mode.startsWith('10') ?? false;

export const isBlob = (entry: Entry | undefined): entry is Entry => /^1[02]/.test(entry?.mode ?? '');

/** Parses one record of git's raw diff format. */
export function readChange(record: string, path: string): Change {
  const [fromMode, toMode, fromId, toId] = record.slice(1).split(' ');
  return { path, from: entryOf(fromMode, fromId), to: entryOf(toMode, toId) };
}

export const emptyTree = async (git: Git): Promise<string> =>
  (await git.ask(['hash-object', '-t', 'tree', '--stdin'], '')).trim();

/** A missing commit stands for an empty tree. */
export async function changesBetween(git: Git, from: string | undefined, to: string | undefined): Promise<Change[]> {
  if (from === to) return [];
  const ends = [from ?? (await emptyTree(git)), to ?? (await emptyTree(git))];
  const fields = splitZ(await git.ask(['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', ...ends]));
  return fields.flatMap((record, at) => (at % 2 ? [] : readChange(record, fields[at + 1] ?? '')));
}

/** Lists every file of a commit. A missing commit has no files. */
export const filesIn = async (git: Git, commit: string | undefined): Promise<Map<string, Entry>> =>
  new Map((await changesBetween(git, undefined, commit)).map(({ path, to }) => [path, to as Entry]));

export async function inScratchDir<T>(use: (dir: string) => Promise<T>): Promise<T> {
  const dir = fs.mkdtempSync(join(tmpdir(), 'ralphss-'));
  try {
    return await use(dir);
  } finally {
    fs.removeSync(dir);
  }
}

/** Sets paths in the index. A path whose entry is undefined is removed. */
export async function stage(git: Git, entries: ReadonlyMap<string, Entry | undefined>): Promise<void> {
  const [gone, there] = [[...entries].filter(([, entry]) => !entry), [...entries].filter(([, entry]) => entry)];
  if (gone.length > 0)
    await git.ask(['update-index', '--force-remove', '-z', '--stdin'], joinZ(gone.map(([path]) => path)));
  const lines = there.map(([path, entry]) => `${entry?.mode} ${entry?.id}\t${path}`);
  if (lines.length > 0) await git.ask(['update-index', '-z', '--index-info'], joinZ(lines));
}

/** Calls `use` with a git whose index is temporary. The index starts with the files of `base`, or empty. */
export function withIndex<T>(git: Git, base: string | undefined, use: (index: Git) => Promise<T>): Promise<T> {
  return inScratchDir(async (dir) => {
    const index = git.with({ GIT_INDEX_FILE: join(dir, 'index') });
    if (base) await index.ask(['read-tree', base]);
    return use(index);
  });
}

/** Writes a tree that holds `entries` on top of the files of `base`, and resolves to the tree's id. */
export function writeTree(git: Git, entries: ReadonlyMap<string, Entry | undefined>, base?: string): Promise<string> {
  return withIndex(git, base, async (index) => {
    await stage(index, entries);
    return (await index.ask(['write-tree'])).trim();
  });
}

/** Stores content and resolves to its id. With `path`, the filters for that path apply first. */
export const writeBlob = async (git: Git, content: string | Buffer, path?: string): Promise<string> =>
  (await git.ask(['hash-object', '-w', '--stdin', ...(path ? [`--path=${path}`] : [])], content)).trim();

/** Returns a committed file as a checkout would write it, with line endings and filters applied. */
export async function checkedOutBytes(git: Git, path: string, { id, mode }: Entry): Promise<Buffer> {
  const how = mode === MODES.link ? ['blob'] : ['--filters', `--path=${path}`];
  return (await git.query(['cat-file', ...how, id])).stdout;
}

/** Reads blobs as git stores them, keyed by id. Blobs of more than `largest` bytes are left out. */
export async function readBlobs(git: Git, ids: readonly string[], largest?: number): Promise<Map<string, Buffer>> {
  if (largest && ids.length > 0) {
    const listing = await git.ask(['cat-file', '--batch-check'], `${ids.join('\n')}\n`);
    const sizes = [...listing.matchAll(/^(\w+) blob (\d+)$/gm)];
    const small = sizes.flatMap(([, id = '', size]) => (Number(size) <= largest ? id : []));
    return readBlobs(git, small);
  }
  const blobs = new Map<string, Buffer>();
  const output =
    ids.length > 0 ? (await git.query(['cat-file', '--batch'], `${ids.join('\n')}\n`)).stdout : Buffer.of();
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf('\n', at) + 1;
    const [id = '', , size] = output.toString('latin1', at, start - 1).split(' ');
    if (size) blobs.set(id, output.subarray(start, start + Number(size)));
    at = size ? start + Number(size) + 1 : start;
  }
  return blobs;
}

/** Reads blobs by names such as `COMMIT:PATH`, keyed by those names. A name that is not a file is left out. */
export async function readBlobsByName(git: Git, names: readonly string[]): Promise<Map<string, Buffer>> {
  const asked = names.filter((name) => !name.includes('\n'));
  const answers = asked.length > 0 ? await git.ask(['cat-file', '--batch-check'], `${asked.join('\n')}\n`) : '';
  const ids = answers.split('\n').map((line) => /^(\w+) blob \d+$/.exec(line)?.[1] ?? '');
  const blobs = await readBlobs(git, ids.filter(Boolean));
  return new Map(
    asked.flatMap((name, at) => (blobs.has(ids[at] ?? '') ? [[name, blobs.get(ids[at] ?? '') as Buffer]] : [])),
  );
}

/** Lists the paths of all files and folders in a commit. */
export const listPaths = async (git: Git, commit: string): Promise<string[]> =>
  splitZ(await git.ask(['ls-tree', '-r', '-t', '-z', '--full-tree', '--name-only', commit]));

/** Reads a file of a commit as text, without its last line break. */
export const readFileAt = (git: Git, commit: string, path: string): Promise<string | undefined> =>
  git.find(['cat-file', 'blob', `${commit}:${path}`]);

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
export async function filesIn(git: Git, commit: string | undefined): Promise<Map<string, Entry>> {
  const listing = commit ? await git.ask(['ls-tree', '-r', '-z', '--full-tree', commit]) : '';
  const records = [...listing.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)/g)];
  return new Map(records.map(([, mode = '', id = '', path = '']) => [path, { mode, id }]));
}

export const objectFormatOf = async (git: Git): Promise<string> =>
  (await git.ask(['rev-parse', '--show-object-format'])).trim();

export async function inScratchDir<T>(use: (dir: string) => Promise<T>): Promise<T> {
  const dir = fs.mkdtempSync(join(tmpdir(), 'ralphss-'));
  try {
    return await use(dir);
  } finally {
    fs.removeSync(dir);
  }
}

/** Stages the paths on standard input as they are on disk. */
export const STAGE_FROM_DISK: string[] = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];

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

/**
 * Reads blobs as git stores them, keyed by the given ids or names such as `COMMIT:PATH`. What is not a file, or has more
 * than `largest` bytes, is left out.
 */
export async function readBlobs(git: Git, names: readonly string[], largest?: number): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const asked = names.filter((name) => !name.includes('\n'));
  if (asked.length === 0) return blobs;
  const input = `${asked.join('\n')}\n`;
  if (largest) {
    const sizes = (await git.ask(['cat-file', '--batch-check=%(objectsize)'], input)).split('\n');
    const small = asked.filter((_, at) => Number(sizes[at]) <= largest);
    return readBlobs(git, small);
  }
  const { stdout } = await git.query(['cat-file', '--batch'], input);
  let at = 0;
  for (const name of asked) {
    const start = stdout.indexOf('\n', at) + 1;
    const [, type, size] = /^\w+ (\w+) (\d+)\n$/.exec(stdout.toString('latin1', at, start)) ?? [];
    if (type === 'blob') blobs.set(name, stdout.subarray(start, start + Number(size)));
    at = size ? start + Number(size) + 1 : start;
  }
  return blobs;
}

/** Whether a commit or a blob holds any line of `lines`. They go on standard input, which other users cannot read. */
export const containsAny = async (git: Git, id: string, lines: string): Promise<boolean> =>
  (await git.find(['grep', '--quiet', '--fixed-strings', '-f', '-', id], lines)) !== undefined;

/** Returns the patch of some changes, whose blobs may be in `store` or in any of the `others`. */
export function patchOf(store: Git, others: Git[], changes: Change[], flags: readonly string[]): Promise<string> {
  return inScratchDir(async (objects) => {
    const dirs = await Promise.all([store, ...others].map((git) => git.pathOf('objects')));
    fs.outputFileSync(join(objects, 'info', 'alternates'), `${dirs.join('\n')}\n`);
    const git = store.with({ GIT_OBJECT_DIRECTORY: objects, GIT_WORK_TREE: objects });
    const treeOf = (side: 'from' | 'to'): Promise<string> =>
      writeTree(git, new Map(changes.filter((change) => change[side]).map((change) => [change.path, change[side]])));
    const trees = await Promise.all([treeOf('from'), treeOf('to')]);
    return git.ask(['-c', 'core.quotePath=false', 'diff-tree', '-r', '--find-renames', ...flags, ...trees]);
  });
}

/** Writes the files of the index that are missing on disk, and overwrites nothing. */
export const checkOutMissing = (git: Git): Promise<unknown> => git.attempt(['checkout-index', '--all', '--quiet']);

/** Lists the paths of all files and folders in a commit. */
export const listPaths = async (git: Git, commit: string): Promise<string[]> =>
  splitZ(await git.ask(['ls-tree', '-r', '-t', '-z', '--full-tree', '--name-only', commit]));

/** Reads a file of a commit as text, without its last line break. */
export const readFileAt = (git: Git, commit: string, path: string): Promise<string | undefined> =>
  git.find(['cat-file', 'blob', `${commit}:${path}`]);

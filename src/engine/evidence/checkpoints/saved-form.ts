// A checkpoint as a commit: `OWNER/PATH` in its tree for each file, and all else as JSON in its message.
import { type Entry, isBlob } from '../../../system/git/entries.js';
import { type Git, splitZ } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { type Checkpoint, isKept, type LooseFile, type Owner, type SweptFile } from './checkpoint.js';

type Unsaved = Omit<Checkpoint, 'id'>;

interface Note extends Omit<Checkpoint, 'id' | 'files' | 'swept' | 'refs'> {
  /** Those of which the tree does not tell all. */
  files: [string, LooseFile][];
  swept: [string, SweptFile][];
}

const isPlain = (file: LooseFile): boolean =>
  isKept(file) &&
  !file.base &&
  file.staged === undefined &&
  !(file.isIgnored || file.yours || file.wasFound || file.inside || file.permissions);

export function savedForm({ files, swept, refs: _, ...facts }: Unsaved): { entries: Map<string, Entry>; note: string } {
  const entries = new Map<string, Entry>();
  const note: Note = { ...facts, files: [], swept: [...swept] };
  for (const [path, file] of files) {
    if (isKept(file)) entries.set(`${file.owner}/${path}`, file.now);
    if (isPlain(file)) continue;
    note.files.push([path, file]);
    if (isBlob(file.yours)) entries.set(`yours/${path}`, file.yours);
    if (file.staged && file.isStagedKept) entries.set(`staged/${path}`, file.staged);
  }
  for (const [path, file] of swept) if (isKept(file)) entries.set(`swept/${path}`, file.now);
  return { entries, note: JSON.stringify(note) };
}

/** Nothing if the store no longer has it. */
export async function loadCheckpoint(store: Git, id: string): Promise<Checkpoint | undefined> {
  if (!/^[0-9a-f]{40,}$/.test(id) || !(await hasObject(store, id))) return undefined;
  const [commit, listing] = await Promise.all([
    store.ask(['cat-file', 'commit', id]),
    store.ask(['ls-tree', '-r', '-z', id]),
  ]);
  const note: Note = JSON.parse(commit.slice(commit.indexOf('\n\n')));
  const files = new Map(note.files);
  for (const record of splitZ(listing)) {
    const [, mode = '', blob = '', owner, path = ''] =
      /^(\d+) blob (\w+)\t(user|agent|by-product)\/(.*)$/s.exec(record) ?? [];
    if (owner && !files.has(path)) files.set(path, { now: { mode, id: blob }, owner: owner as Owner });
  }
  return { ...note, id, files, swept: new Map(note.swept) };
}

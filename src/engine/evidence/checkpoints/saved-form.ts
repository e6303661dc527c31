// Stores a checkpoint as a commit. The tree has `OWNER/PATH` for each file, and the message has the rest as JSON.

import type { Entry } from '../../../system/git/entries.js';
import { type Git, splitZ } from '../../../system/git/git.js';
import { hasObject } from '../../../system/git/history.js';
import { type Checkpoint, filesWhere, isKept, type LooseFile, type Owner } from './checkpoint.js';
import type { CommitForm } from './store.js';

type Unsaved = Omit<Checkpoint, 'id'>;

interface Note extends Omit<Checkpoint, 'id' | 'files' | 'refs' | 'pushUrls'> {
  /** The files that need more facts than a tree entry can hold. */
  files: [string, LooseFile][];
}

const isPlain = (file: LooseFile): boolean =>
  isKept(file) &&
  !file.base &&
  file.staged === undefined &&
  !(file.isIgnored || file.isHidden || file.isMixed || file.inside || file.permissions);

function* entriesOf(path: string, file: LooseFile): Generator<[string, Entry]> {
  // Git forbids a tree entry named `.git`. The real path is in the note, which lists every ignored file.
  if (isKept(file))
    yield [`${file.owner}/${path.replaceAll('/.git/', '/%git/').replace(/\/\.git$/, '/%git')}`, file.now];
  if (file.staged && file.isStagedKept) yield [`staged/${path}`, file.staged];
}

/** Yields the entries of the files that are in `one` and are missing or different in `other`. */
function* entriesOnlyIn(one: Unsaved | undefined, other: Unsaved | undefined): Generator<[string, Entry]> {
  for (const [path, file] of one?.files ?? []) if (other?.files.get(path) !== file) yield* entriesOf(path, file);
}

/** If `last` is given, the result holds only the changes since that checkpoint. */
export function savedForm(checkpoint: Unsaved, last?: Unsaved): CommitForm {
  const { files, refs: _, pushUrls: __, ...facts } = checkpoint;
  const note: Note = { ...facts, files: filesWhere(checkpoint, (file) => !isPlain(file)) };
  const removed = Array.from(entriesOnlyIn(last, checkpoint), ([path]) => path);
  return { note: JSON.stringify(note), isWhole: !last, removed, added: entriesOnlyIn(checkpoint, last) };
}

/** Returns undefined if the store no longer has the checkpoint. */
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
    if (owner && !files.has(path) && !/\/%git(\/|$)/.test(path))
      files.set(path, { now: { mode, id: blob }, owner: owner as Owner });
  }
  return { ...note, id, files };
}

// Stores a checkpoint as a commit. The tree has `OWNER/PATH` for each file, and the message has the rest as JSON.

import { type Entry, filesIn } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { hasObject, logFields } from '../../../system/git/history.js';
import type { Content } from '../../../system/git/store.js';
import { type Checkpoint, filesWhere, isKept, type LooseFile, type Owner } from './checkpoint.js';

/** A file that needs more facts than a tree entry can hold is listed in the message too. */
const isPlain = (file: LooseFile): boolean =>
  isKept(file) &&
  !file.base &&
  file.staged === undefined &&
  !(file.isIgnored || file.isHidden || file.isMixed || file.inside || file.permissions);

export function savedForm(checkpoint: Omit<Checkpoint, 'id'>): Content {
  const { head, branch, files, inner, operation, stashes, setUp } = checkpoint;
  const entries = new Map<string, Entry>();
  for (const [path, file] of files) {
    // Git forbids a tree entry named `.git`. The real path is in the message, which lists every ignored file.
    if (isKept(file)) entries.set(`${file.owner}/${path.replace(/\/\.git(?=\/|$)/g, '/%git')}`, file.now);
    if (file.staged && file.isStagedKept) entries.set(`staged/${path}`, file.staged);
  }
  const listed = filesWhere(checkpoint, (file) => !isPlain(file));
  return { entries, note: { head, branch, inner, operation, stashes, setUp, files: listed } };
}

/** Returns undefined if the store no longer has the checkpoint. */
export async function loadCheckpoint(store: Git, id = ''): Promise<Checkpoint | undefined> {
  if (!/^[0-9a-f]{40,}$/.test(id) || !(await hasObject(store, id))) return undefined;
  const [[message = ''], entries] = await Promise.all([logFields(store, '%B', ['--no-walk', id]), filesIn(store, id)]);
  const note: Omit<Checkpoint, 'id' | 'files'> & { files: [string, LooseFile][] } = JSON.parse(message);
  const files = new Map(note.files);
  for (const [name, now] of entries) {
    const [, owner, path = ''] = /^(user|agent|by-product)\/(.*)$/s.exec(name) ?? [];
    if (owner && !files.has(path) && !/\/%git(\/|$)/.test(path)) files.set(path, { now, owner: owner as Owner });
  }
  return { ...note, id, files };
}

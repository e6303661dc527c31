// Compares two checkpoints, covering both committed and uncommitted changes.

import { join } from 'node:path';
import fs from 'fs-extra';
import { type Change, changesBetween, isSame } from '../../system/git/entries.js';
import { Git } from '../../system/git/git.js';
import { hasObject } from '../../system/git/history.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';

export interface FileChange extends Change {
  /** The submodule or inner repository that contains the file. */
  inside?: string;
}

/** Compares the HEAD commits of two checkpoints, and does the same for each inner repository. */
export async function committedChanges(
  { top, repository }: { top: string; repository?: Git },
  before: Checkpoint,
  after: Checkpoint,
): Promise<Map<string, FileChange>> {
  const changes = new Map<string, FileChange>();
  const add = async (git: Git, from: string | undefined, to: string | undefined, inside?: string): Promise<void> => {
    if (from === to) return;
    // The old commit is gone if the agent has deleted the history and started again.
    const known = from && (await hasObject(git, from)) ? from : undefined;
    for (const change of await changesBetween(git, known, to)) {
      const path = inside ? `${inside}/${change.path}` : change.path;
      changes.set(path, { ...change, path, inside });
    }
  };
  if (repository) await add(repository, before.head, after.head);
  for (const [inside, head] of Object.entries(after.inner)) {
    // A submodule that was only checked out has not changed.
    const wasEmpty = !(inside in before.inner) && !after.files.has(inside) && !changes.has(inside);
    if (!wasEmpty && fs.existsSync(join(top, inside, '.git')))
      await add(new Git(join(top, inside)), before.inner[inside] || undefined, head || undefined, inside);
  }
  return changes;
}

/** Combines committed and uncommitted changes, including changes to ignored files. */
export function allChanges(
  before: Checkpoint,
  after: Checkpoint,
  committed: ReadonlyMap<string, FileChange>,
): FileChange[] {
  return [...new Set([...before.files.keys(), ...after.files.keys(), ...committed.keys()])].flatMap((path) => {
    const [old, file, inHead] = [before.files.get(path), after.files.get(path), committed.get(path)];
    const from = old ? old.now : inHead ? inHead.from : file?.base;
    const to = file ? file.now : inHead ? inHead.to : old?.base;
    return isSame(from, to) ? [] : { path, from, to, inside: (file ?? old ?? inHead)?.inside };
  });
}

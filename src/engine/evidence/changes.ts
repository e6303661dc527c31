// Compares two checkpoints, covering both committed and uncommitted changes.

import { join } from 'node:path';
import fs from 'fs-extra';
import {
  type Change,
  changesBetween,
  type Entry,
  inScratchDir,
  isBlob,
  isSame,
  MODES,
  writeTree,
} from '../../system/git/entries.js';
import { Git } from '../../system/git/git.js';
import { hasObject } from '../../system/git/history.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';

/** The repositories that hold the versions of a workspace's files. */
export interface Sources {
  top: string;
  store: Git;
  /** Missing when the project has no git repository. */
  repository?: Git;
}

export interface FileChange extends Change {
  /** The submodule or inner repository that contains the file. */
  inside?: string;
}

/** Compares the HEAD commits of two checkpoints, and does the same for each inner repository. */
export async function committedChanges(
  { top, repository }: Omit<Sources, 'store'>,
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

/** Diffs just the given files, in a scratch object folder that can read both the store and the project. */
export function diffOf(
  { top, store, repository }: Sources,
  changes: readonly FileChange[],
  flags: readonly string[],
): Promise<string> {
  return inScratchDir(async (objects) => {
    const folders = new Set(
      changes.flatMap(({ inside }) => (inside && fs.existsSync(join(top, inside, '.git')) ? inside : [])),
    );
    const inner = [...folders].map((inside) => new Git(join(top, inside)));
    const dirs = await Promise.all([store, repository ?? [], inner].flat().map((git) => git.pathOf('objects')));
    fs.outputFileSync(join(objects, 'info', 'alternates'), `${dirs.join('\n')}\n`);
    const git = store.with({ GIT_OBJECT_DIRECTORY: objects, GIT_WORK_TREE: objects });
    const treeOf = (side: 'from' | 'to'): Promise<string> => {
      const entries = new Map<string, Entry>();
      for (const { path, [side]: entry } of changes)
        if ((entry?.mode === MODES.repository && entry.id && !folders.has(path)) || isBlob(entry))
          entries.set(path, entry);
      return writeTree(git, entries);
    };
    const trees = await Promise.all([treeOf('from'), treeOf('to')]);
    return git.ask(['-c', 'core.quotePath=false', 'diff-tree', '-r', '--find-renames', ...flags, ...trees]);
  });
}

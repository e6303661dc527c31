import { join } from 'node:path';
import fs from 'fs-extra';
import { statOf } from '../../../system/files.js';
import { type Entry, isPlainFile, withIndex } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import type { LooseFile } from '../checkpoints/checkpoint.js';

export type Version = Pick<LooseFile, 'permissions' | 'modifiedAt' | 'isIgnored'> & { entry: Entry };

/** Writes versions from the store into a folder, over whatever is at their paths. */
export async function writeVersions(store: Git, versions: ReadonlyMap<string, Version>, dir: string): Promise<void> {
  if (versions.size === 0) return;
  const entries = new Map([...versions].map(([path, { entry }]) => [path, entry]));
  await withIndex(store.with({ GIT_WORK_TREE: dir }, dir), entries, (git) =>
    git.ask(['checkout-index', '--all', '--force']),
  );
  for (const [path, { entry, permissions, modifiedAt, isIgnored }] of versions) {
    if (!isPlainFile(entry)) continue;
    if (permissions) fs.chmodSync(join(dir, path), permissions);
    // With a new time, a stale build product would pass for one that is up to date.
    if (isIgnored && modifiedAt) fs.utimesSync(join(dir, path), new Date(), new Date(modifiedAt));
  }
}

/** A new folder for the copies of one step. */
export function freshFolder(copiesDir: string, step: string): string {
  const first = join(copiesDir, step.toLowerCase().replace(/\W+/g, '-').replace(/-$/, ''));
  let dir = first;
  for (let count = 2; statOf(dir); count++) dir = `${first}.${count}`;
  fs.ensureDirSync(dir, 0o700);
  return dir;
}

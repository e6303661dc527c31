import { join } from 'node:path';
import fs from 'fs-extra';
import { writeOriginal } from '../../../job/seal/originals.js';
import { statOf } from '../../../system/files.js';
import { type Entry, MODES, readBlobs } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { isKept, type LooseFile } from '../checkpoints/checkpoint.js';

export type Version = Pick<LooseFile, 'permissions' | 'modifiedAt' | 'isIgnored'> & { now: Entry };

/** Picks the files whose content the store has. */
export const savedVersions = (files: readonly { path: string; file: LooseFile }[]): [string, Version][] =>
  files.flatMap(({ path, file }): [string, Version][] => (isKept(file) ? [[path, file]] : []));

const FILES_AT_ONCE = 50;

export const diskModeOf = ({ mode }: Entry, permissions: number | undefined): number | 'link' =>
  mode === MODES.link ? 'link' : (permissions ?? Number.parseInt(mode.slice(3), 8));

/** Writes versions from the store into a folder, replacing whatever is at their paths. */
export async function writeVersions(store: Git, versions: readonly [string, Version][], dir: string): Promise<void> {
  for (let at = 0; at < versions.length; at += FILES_AT_ONCE) {
    const batch = versions.slice(at, at + FILES_AT_ONCE);
    const ids = batch.map(([, { now }]) => now.id);
    const blobs = await readBlobs(store, ids);
    for (const [path, { now, permissions, modifiedAt, isIgnored }] of batch) {
      const [bytes, target] = [blobs.get(now.id), join(dir, path)];
      if (!bytes) continue;
      const mode = diskModeOf(now, permissions);
      writeOriginal(target, { bytes, mode });
      // With a new modification time, a stale build product would look up to date.
      if (isIgnored && modifiedAt && mode !== 'link') fs.utimesSync(target, new Date(), new Date(modifiedAt));
    }
  }
}

/** Creates a folder with an unused name, for the copies of one step. */
export function freshFolder(copiesDir: string, step: string): string {
  const first = join(copiesDir, step.toLowerCase().replace(/\W+/g, '-').replace(/-$/, ''));
  let dir = first;
  for (let count = 2; statOf(dir); count++) dir = `${first}.${count}`;
  fs.ensureDirSync(dir, 0o700);
  return dir;
}

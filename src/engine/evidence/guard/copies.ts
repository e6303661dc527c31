import { join } from 'node:path';
import fs from 'fs-extra';
import { writeOriginal } from '../../../job/seal/originals.js';
import { type Entry, MODES, readBlobs } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { isKept, type LooseFile } from '../checkpoints/checkpoint.js';

export type Version = LooseFile & { path: string };

const FILES_AT_ONCE = 50;

export const diskModeOf = ({ mode }: Entry, permissions: number | undefined): number | 'link' =>
  mode === MODES.link ? 'link' : (permissions ?? Number.parseInt(mode.slice(3), 8));

/** Writes the versions whose content the store has into a folder, replacing whatever is at their paths. */
export async function writeVersions(store: Git, versions: readonly Version[], dir: string): Promise<void> {
  for (let at = 0; at < versions.length; at += FILES_AT_ONCE) {
    const batch = versions.slice(at, at + FILES_AT_ONCE).filter(isKept);
    const ids = batch.map(({ now }) => now.id);
    const blobs = await readBlobs(store, ids);
    // The folder is private, because the files may hold secrets.
    fs.ensureDirSync(dir, 0o700);
    for (const { path, now, permissions, modifiedAt, isIgnored } of batch) {
      const [bytes, target] = [blobs.get(now.id), join(dir, path)];
      if (!bytes) continue;
      const mode = diskModeOf(now, permissions);
      writeOriginal(target, { bytes, mode });
      // With a new modification time, a stale build product would look up to date.
      if (isIgnored && modifiedAt && mode !== 'link') fs.utimesSync(target, new Date(), new Date(modifiedAt));
    }
  }
}

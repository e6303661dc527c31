import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { liveLocks } from '../../../job/control/lock.js';
import { rootOfJobDir } from '../../../job/layout.js';
import { openSeals, type PrivateDirs, privateDirsAt, privateDirsOf } from '../../../job/private-dir.js';
import { isDirectory, listDir, sizeOf, statOf } from '../../../system/files.js';

/** Limits the checkpoints of all the jobs of a project together. */
export const STORE_LIMIT_BYTES = 2e9;

/** Deletes other jobs' checkpoints, oldest first, until the total fits. Returns the bytes that this job may use. */
export function makeRoom(root: string, own: PrivateDirs, ownSize: number, limit: number = STORE_LIMIT_BYTES): number {
  const others = listDir(dirname(own.job))
    .map((name) => privateDirsAt(join(dirname(own.job), name)))
    .filter(({ job }) => job !== own.job)
    .map((dirs) => ({
      ...dirs,
      size: sizeOf(dirs.store),
      usedAt: statOf(join(dirs.store, 'objects/pack'))?.mtimeMs ?? 0,
    }))
    .sort((a, b) => a.usedAt - b.usedAt);
  let taken = others.reduce((sum, { size }) => sum + size, 0);
  if (taken + ownSize <= limit) return limit - taken;

  const running = liveLocks(root).flatMap(({ job: dir }) =>
    isDirectory(dir) ? privateDirsOf({ dir, root: rootOfJobDir(dir) ?? root }).job : [],
  );
  for (const other of others) {
    const { job, store, size } = other;
    // An open turn cannot be settled without its checkpoint.
    if (taken + ownSize <= limit || running.includes(job) || openSeals(other).length > 0) continue;
    fs.removeSync(store);
    taken -= size;
  }
  return Math.max(limit - taken, limit / 4);
}

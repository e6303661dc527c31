import type { BigIntStats } from 'node:fs';
import fs from 'fs-extra';
import { hashOf } from './text.js';

export const ABSENT = 'absent';

const HASH_UP_TO_BYTES = 8n * 2n ** 20n;
/** File times are coarse: a file this fresh can change again and keep its times. */
const SETTLED_AFTER_MS = 2000;

/** Tells files apart by content, and reads one again only when its metadata says that it may have changed. */
export class Fingerprints {
  private readonly cache = new Map<string, { stamp: string; print: string }>();

  of(path: string): string {
    try {
      const stat = fs.lstatSync(path, { bigint: true, throwIfNoEntry: false });
      if (!stat) return ABSENT;
      const stamp = `${stat.ino}:${stat.size}:${stat.mtimeNs}:${stat.ctimeNs}`;
      const cached = this.cache.get(path);
      if (cached?.stamp === stamp) return cached.print;
      const print = fingerprint(path, stat);
      if (Date.now() - Number(stat.ctimeMs) > SETTLED_AFTER_MS) this.cache.set(path, { stamp, print });
      return print;
    } catch {
      // Unreadable, or removed while we looked.
      return ABSENT;
    }
  }
}

function fingerprint(path: string, stat: BigIntStats): string {
  if (stat.isSymbolicLink()) return hashOf(`link:${fs.readlinkSync(path)}`);
  if (!stat.isFile() || stat.size > HASH_UP_TO_BYTES) return hashOf(`${stat.size}:${stat.mtimeNs}`);
  return hashOf(fs.readFileSync(path)) + (stat.mode & 0o100n ? 'x' : '');
}

import { dirname } from 'node:path';
import fs from 'fs-extra';
import { isFile, unlessMissing, writeAtomic } from '../../system/files.js';
import { hashOf } from '../../system/text.js';

/** A file as it was, to be put back. */
export interface Original {
  bytes: Buffer;
  /** Its permissions, or `link` for a symbolic link, whose bytes are its target. */
  mode: number | 'link';
}

export function readOriginal(path: string): Original | undefined {
  return unlessMissing(() => {
    const stat = fs.statSync(path, { throwIfNoEntry: false });
    return stat?.isFile() ? { bytes: fs.readFileSync(path), mode: stat.mode & 0o777 } : undefined;
  });
}

/** With no original, the file is removed. */
export function writeOriginal(path: string, original: Original | undefined): void {
  if (!isFile(path) || !original || original.mode === 'link') fs.removeSync(path);
  if (!original) return;
  if (original.mode === 'link') {
    fs.ensureDirSync(dirname(path));
    fs.symlinkSync(original.bytes, path);
  }
  // Writing to the link's target keeps the link a link.
  else writeAtomic(isFile(path) ? fs.realpathSync(path) : path, original.bytes, original.mode);
}

/** The fingerprint by which the journal names a version of a file. */
export function fingerprintOf(original: Original | undefined): string {
  return original ? hashOf(original.bytes) + (Number(original.mode) & 0o100 ? 'x' : '') : 'absent';
}

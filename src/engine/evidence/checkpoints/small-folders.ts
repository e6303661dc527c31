// Git lists an ignored folder or an inner repository only by name. Checkpoints save the files of small ones too.

import { join } from 'node:path';
import { packageFolders } from '../../../system/file-kinds.js';
import { listDir, statOf } from '../../../system/files.js';
import type { Listing } from './listing.js';

/** `files` and `bytes` limit each folder, and `filesInAll` limits all folders together. */
export const FOLDER_LIMITS = { files: 1000, bytes: 50e6, filesInAll: 5000 } as const;

export class SmallFolders {
  /** A folder is not walked again once it has been found too large. */
  private readonly large = new Set<string>();

  constructor(private readonly top: string) {}

  /** Replaces each small folder in the listing with its files, which are marked as ignored. */
  expand({ paths, inner }: Listing): void {
    const folders = Object.keys(inner).map((path) => `${path}/.git/`);
    for (const [path, { isIgnored }] of paths) if (isIgnored && path.endsWith('/')) folders.push(path);
    const isPackages = packageFolders([]);
    let room: number = FOLDER_LIMITS.filesInAll;
    for (const folder of folders.filter((path) => !isPackages(path))) {
      if (!statOf(join(this.top, folder))?.isDirectory()) continue;
      const files = this.large.has(folder) ? undefined : this.filesIn(folder, Math.min(room, FOLDER_LIMITS.files));
      if (!files) {
        this.large.add(folder);
        paths.set(folder, { isIgnored: true });
        continue;
      }
      room -= files.length;
      paths.delete(folder);
      for (const path of files) paths.set(path, { ...paths.get(path), isIgnored: true });
    }
  }

  private filesIn(folder: string, most: number): string[] | undefined {
    const [files, waiting] = [[] as string[], [folder]];
    let bytes = 0;
    for (let dir = waiting.pop(); dir; dir = waiting.pop()) {
      const names = listDir(join(this.top, dir));
      if (names.length > most) return undefined;
      for (const name of names) {
        const stat = statOf(join(this.top, dir, name));
        if (stat?.isDirectory()) waiting.push(`${dir}${name}/`);
        else files.push(dir + name);
        bytes += stat?.isFile() ? stat.size : 0;
      }
      if (files.length > most || bytes > FOLDER_LIMITS.bytes) return undefined;
    }
    return files;
  }
}

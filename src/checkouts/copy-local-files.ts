// Copies untracked packages and settings from a checkout into a worktree that was made from that checkout.

import { homedir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { readTextIfPresent, statOf, writeAtomic } from '../system/files.js';
import type { Repository } from '../system/git/repository.js';
import { ignorePatternFor } from '../system/paths.js';
import { copyIntoCheckout, fingerprintOf, localFilesIn, toolFilesIn } from './local-files.js';

export interface CopiedFiles {
  paths: string[];
  /** The paths that this call copied. */
  copied: string[];
  /** A copy of the user's git excludes file, with `paths` added. */
  excludesFile?: string;
}

const PROGRESS_EVERY_MS = 2000;

/** A later run copies only what the user has changed since, such as a corrected `.env`. */
export async function copyLocalFiles(
  source: Repository,
  worktree: Repository,
  tell: (progress: string) => void,
): Promise<CopiedFiles> {
  const [move, record] = [{ from: source.top, to: worktree.top }, join(worktree.gitDir, 'ralphss-carried.json')];
  const copied: Record<string, string> = fs.readJsonSync(record, { throws: false }) ?? {};
  const [{ packages, settings }, tools] = await Promise.all([localFilesIn(source.top), toolFilesIn(source)]);
  const wanted = [...new Set([...packages, ...settings, ...tools])].filter(
    (path) => path in copied || !statOf(join(worktree.top, path)),
  );
  const due = wanted.filter((path) => !copied[path] || copied[path] !== fingerprintOf(join(source.top, path)));
  // Fingerprints are cleared first, so that a copy that a kill cuts short is made again.
  if (due.length > 0)
    writeAtomic(record, JSON.stringify({ ...copied, ...Object.fromEntries(due.map((path) => [path, ''])) }));
  let toldAt = performance.now();
  for (const path of due) {
    const [original, copy] = [join(source.top, path), join(worktree.top, path)];
    await fs.remove(copy);
    const copying = copyIntoCheckout(original, copy, move, (share) => {
      if (performance.now() - toldAt < PROGRESS_EVERY_MS) return;
      toldAt = performance.now();
      tell(`Copying ${path} into the job's checkout: ${Math.round(share * 100)}%`);
    });
    copied[path] = fingerprintOf(original);
    await copying;
  }
  if (due.length > 0) writeAtomic(record, JSON.stringify(copied));
  const paths = Object.keys(copied);
  return { paths, copied: due, excludesFile: paths.length > 0 ? await excluding(worktree, paths) : undefined };
}

async function excluding(worktree: Repository, paths: readonly string[]): Promise<string> {
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore');
  const users = readTextIfPresent((await worktree.find(['config', '--type=path', 'core.excludesFile'])) ?? usual);
  const file = join(worktree.gitDir, 'ralphss-excludes');
  writeAtomic(file, [users ?? '', ...paths.map(ignorePatternFor), ''].join('\n'));
  return file;
}

import { basename, dirname, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { UserError } from '../system/errors.js';
import { isDirectory, isFile, listDir } from '../system/files.js';
import { ancestors, treeTop } from '../system/paths.js';
import { didYouMean } from '../system/text.js';
import { HOME_DIR, JOB_FILE, RUN_SCRIPT, SHELVES, shelfDir } from './layout.js';
import { isLegacyJob } from './legacy.js';

const isJobDir = (dir: string): boolean => isFile(join(dir, JOB_FILE)) || isLegacyJob(dir);

/** The nearest folder in the repository that has jobs, or else `cwd`. */
export function findRoot(cwd: string): string {
  for (const dir of ancestors(cwd)) {
    if (isDirectory(join(dir, HOME_DIR))) return dir;
    if (isDirectory(join(dir, '.git')) || isFile(join(dir, '.git'))) break;
  }
  return cwd;
}

/** Oldest first, since names start with their date. */
const byName = (a: string, b: string): number => basename(a).localeCompare(basename(b));

export function listJobDirs(root: string): string[] {
  const shelves = SHELVES.map((shelf) => shelfDir(root, shelf));
  const dirs = shelves.flatMap((shelf) => listDir(shelf).map((name) => join(shelf, name)));
  return dirs.filter((dir) => !basename(dir).startsWith('.') && isJobDir(dir)).sort(byName);
}

/** The jobs of `root` and of every package under it. */
export function listJobDirsUnder(root: string): string[] {
  // Outside a repository `root` could be a home folder, which is too large to search.
  if (!fs.existsSync(join(treeTop(root), '.git'))) return listJobDirs(root);
  const ignore = ['**/{.git,node_modules,.venv,target,vendor}/**', `**/${HOME_DIR}/*/**`];
  const homes = globSync(`**/${HOME_DIR}`, {
    cwd: root,
    dot: true,
    onlyDirectories: true,
    deep: 6,
    ignore,
    followSymbolicLinks: false,
  });
  const roots = new Set([root, ...homes.map((home) => dirname(join(root, home)))]);
  return [...roots].flatMap(listJobDirs).sort(byName);
}

/** `wanted` is a path, a name or a unique part of one. */
export function findJobDir(cwd: string, wanted: string, dirs: readonly string[] = listJobDirs(findRoot(cwd))): string {
  const path = resolve(cwd, wanted);
  if (isJobDir(path)) return path;
  if ([RUN_SCRIPT, JOB_FILE].includes(basename(path)) && isJobDir(dirname(path))) return dirname(path);

  const plain = (text: string): string => text.normalize('NFC').toLowerCase();
  const tests = [
    (name: string): boolean => name === plain(wanted),
    (name: string): boolean => name.replace(/^\d{4}-\d\d-\d\d_/, '') === plain(wanted),
    (name: string): boolean => name.includes(plain(wanted)),
  ];
  const [match, ...rivals] =
    tests.map((test) => dirs.filter((dir) => test(plain(basename(dir))))).find((found) => found.length > 0) ?? [];
  if (match && rivals.length === 0) return match;
  if (match)
    throw new UserError(`"${wanted}" fits several jobs:\n${bullets([match, ...rivals])}`, 'Give more of the name.');
  if (isDirectory(path)) throw new UserError(`${wanted} is not a job directory.`, 'Make one with `ralphss scaffold`.');
  const names = dirs.map((dir) => basename(dir));
  const fix = dirs.length > 0 ? `The jobs here are:\n${bullets(dirs)}` : 'Check the path. There are no jobs here yet.';
  throw new UserError(`There is no file or job named "${wanted}".`, didYouMean(wanted, names) ?? fix);
}

export function bullets(dirs: readonly string[]): string {
  const isTwin = (dir: string): boolean => dirs.some((other) => other !== dir && basename(other) === basename(dir));
  return dirs.map((dir) => `  ${isTwin(dir) ? dir : basename(dir)}`).join('\n');
}

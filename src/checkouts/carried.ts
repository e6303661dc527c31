// What a checkout needs and git does not carry: installed packages, `.env` files, and what `.worktreeinclude` names.

import { createHash } from 'node:crypto';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import fs from 'fs-extra';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { hasSecretName } from '../engine/evidence/file-kinds.js';
import { HOME_DIR } from '../job/layout.js';
import { isDirectory, isFile, listDir, statOf } from '../system/files.js';
import { Git, splitZ } from '../system/git/git.js';
import { isInside } from '../system/paths.js';

export interface Carried {
  /** Folders, relative to the top of the checkout. */
  packages: string[];
  /** Files and folders, likewise. */
  settings: string[];
}

const CACHE = /^(\.cache|\.vite.*|\.tmp|__pycache__)$/;
/** Shebangs, `.pth` files and the finders of editable installs hold the project's path, and lie in these folders. */
const HOLDS_PATHS = /^(\.?bin|Scripts|site-packages|node_modules|.*\.dist-info)$/;
const LONGEST_SCRIPT = 2 ** 18;

export async function carriedIn(top: string): Promise<Carried> {
  const untracked = async (...flags: string[]): Promise<string[]> =>
    splitZ(await new Git(top).ask(['ls-files', '-z', '--others', '--directory', ...flags]))
      .map((path) => path.replace(/\/$/, ''))
      .filter((path) => !path.split('/').includes(HOME_DIR));
  const isPackages = (path: string): boolean =>
    isDirectory(join(top, path)) && ECOSYSTEMS.some(({ isPackageFolder }) => isPackageFolder?.(top, path));
  const isSetting = (path: string): boolean =>
    isFile(join(top, path)) &&
    (hasSecretName(path) || ECOSYSTEMS.some(({ localSettings }) => localSettings?.test(path)));
  // Git names only the outermost untracked folder, such as `vendor` for `vendor/bundle`.
  const paths = (await untracked()).flatMap((path) =>
    isPackages(path) ? path : [path, ...listDir(join(top, path)).map((name) => `${path}/${name}`)],
  );
  const packages = paths.filter(isPackages);
  const wanted = isFile(join(top, '.worktreeinclude')) ? await untracked('-i', '--exclude-from=.worktreeinclude') : [];
  const settings = [...new Set([...paths.filter(isSetting), ...wanted])];
  return { packages, settings: settings.filter((path) => !packages.some((folder) => isInside(folder, path))) };
}

export interface Move {
  /** The tops of the checkout that the files were made for, and of the one that they are to work in. */
  from: string;
  to: string;
}

/** Copies a file or a folder, cloning where the file system can. What led into `from` then leads into `to`. */
export async function copyCarried(source: string, target: string, move: Move): Promise<void> {
  fs.ensureDirSync(dirname(target));
  if (!isDirectory(source)) return fs.copyFileSync(source, target);
  fs.ensureDirSync(target);
  for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
    const [inner, copy] = [join(source, entry.name), join(target, entry.name)];
    if (entry.isSymbolicLink()) fs.symlinkSync(relinked(inner, move), copy);
    else if (entry.isDirectory() && !CACHE.test(entry.name)) await copyCarried(inner, copy, move);
    else if (entry.isFile() && HOLDS_PATHS.test(basename(source))) copyRepointed(inner, copy, move);
    else if (entry.isFile()) fs.copyFileSync(inner, copy, fs.constants.COPYFILE_FICLONE);
  }
  // A large folder takes seconds, in which Ctrl-C must still be heard.
  await breathe();
}

/** A workspace's link to one of its own packages must lead to the new checkout's. */
function relinked(link: string, { from, to }: Move): string {
  const written = fs.readlinkSync(link);
  const destination = resolve(dirname(link), written);
  if (!isInside(from, link)) return written;
  if (!isInside(from, destination)) return destination;
  return written === destination ? join(to, relative(from, destination)) : written;
}

function copyRepointed(source: string, target: string, { from, to }: Move): void {
  const { size, mode } = fs.statSync(source);
  const bytes = size <= LONGEST_SCRIPT ? fs.readFileSync(source) : undefined;
  if (!bytes?.includes(from) || bytes.includes(0)) fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
  else
    fs.writeFileSync(
      target,
      bytes.toString().replaceAll(from, () => to),
      { mode },
    );
}

/** Changes when the file does, or any file in the folder. Caches do not count. */
export function fingerprintOf(path: string): string {
  const hash = createHash('sha1');
  const visit = (here: string, stat: fs.Stats | undefined): void => {
    if (!stat?.isDirectory()) return void hash.update(`${here} ${stat?.size} ${stat?.mtimeMs}\n`);
    for (const name of listDir(here)) if (!CACHE.test(name)) visit(join(here, name), statOf(join(here, name)));
  };
  visit(path, fs.statSync(path, { throwIfNoEntry: false }));
  return hash.digest('hex');
}

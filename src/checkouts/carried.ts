// What a checkout needs and git does not carry: installed packages, `.env` files, and what `.worktreeinclude` names.

import { createHash } from 'node:crypto';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import fs from 'fs-extra';
import pLimit from 'p-limit';
import { CLI_SPECS } from '../agents/registry.js';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { HOME_DIR } from '../job/layout.js';
import { hasSecretName } from '../system/file-kinds.js';
import { isDirectory, isFile, listDir, statOf, writeAtomic } from '../system/files.js';
import { Git, splitZ } from '../system/git/git.js';
import { isInside } from '../system/paths.js';
import { capture } from '../system/process/process.js';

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
const [FEWEST_ARGUMENTS, MOST_ARGUMENTS] = [20, 200];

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

/** What only an agent's checkout needs: its own local settings, and hooks that a tool such as husky has generated. */
export async function toolFilesIn(git: Git): Promise<string[]> {
  const hooks = await git.find(['config', '--type=path', 'core.hooksPath']);
  const isInTree =
    hooks && !isAbsolute(hooks) && isInside(git.top, join(git.top, hooks)) && !/^(\.\/)?\.git\//.test(hooks);
  const patterns = [
    ...CLI_SPECS.flatMap((cli) => cli.projectFiles).flatMap((name) => [`:(glob)**/${name}`, `:(glob)**/${name}/**`]),
    ...(isInTree ? [`:(literal)${hooks}`] : []),
    // Older versions of husky keep their script here, beside hooks that are committed.
    ':(literal).husky/_',
  ];
  // Claude Code keeps whole worktrees in there, and packages bring such files of their own.
  const skipped = ['.claude/worktrees', 'node_modules', 'site-packages', HOME_DIR].map(
    (name) => `--exclude=**/${name}/`,
  );
  const paths = splitZ(await git.ask(['ls-files', '-z', '--others', ...skipped, '--', ...patterns]));
  return paths.filter((path) => isFile(join(git.top, path)));
}

export interface Move {
  /** The tops of the checkout that the files were made for, and of the one that they are to work in. */
  from: string;
  to: string;
}

/** Copies a file or a folder, cloning where the file system can. What led into `from` then leads into `to`. */
export async function copyCarried(
  source: string,
  target: string,
  move: Move,
  onProgress?: (share: number) => void,
): Promise<void> {
  fs.ensureDirSync(dirname(target));
  if (!isDirectory(source)) return fs.copyFileSync(source, target);
  fs.ensureDirSync(target);
  const entries = fs.readdirSync(source, { withFileTypes: true }).filter(({ name }) => !CACHE.test(name));
  const size = Math.min(MOST_ARGUMENTS, Math.max(FEWEST_ARGUMENTS, Math.ceil(entries.length / 20)));
  const batches = Array.from({ length: Math.ceil(entries.length / size) }, (_, at) =>
    entries.slice(at * size, (at + 1) * size),
  );
  let done = 0;
  await pLimit(2).map(batches, async (batch) => {
    await copyInto(
      target,
      batch.map(({ name }) => join(source, name)),
    );
    await repoint(source, target, batch, move);
    onProgress?.(++done / batches.length);
  });
}

/** With `cp`, since Node cannot clone on macOS, and so that two copies can run side by side. */
async function copyInto(target: string, sources: readonly string[]): Promise<void> {
  const clone = process.platform === 'darwin' ? '-c' : '--reflink=auto';
  for (const flags of process.platform === 'win32' ? [] : [[clone], ['-f']]) {
    const args = [...flags, '-pPR', ...sources, target];
    if ((await capture({ command: 'cp', args, cwd: target })).exitCode === 0) return;
  }
  // This also leaves out sockets and pipes, at which `cp` fails.
  const filter = (path: string): boolean => !statOf(path)?.isSocket() && !statOf(path)?.isFIFO();
  for (const source of sources) await fs.copy(source, join(target, basename(source)), { filter });
}

async function repoint(source: string, target: string, entries: readonly fs.Dirent[], move: Move): Promise<void> {
  const holdsPaths = HOLDS_PATHS.test(basename(source));
  for (const entry of entries) {
    if (entry.isFile() && !holdsPaths) continue;
    const [original, copy] = [join(source, entry.name), join(target, entry.name)];
    if (entry.isFile()) repointScript(copy, move);
    else if (entry.isDirectory() && CACHE.test(entry.name)) fs.removeSync(copy);
    else if (entry.isDirectory()) await repoint(original, copy, fs.readdirSync(copy, { withFileTypes: true }), move);
    else if (entry.isSymbolicLink() && relinked(original, copy, move) !== fs.readlinkSync(copy)) {
      const destination = relinked(original, copy, move);
      fs.unlinkSync(copy);
      fs.symlinkSync(destination, copy);
    }
  }
  // A large folder takes seconds, in which Ctrl-C must still be heard.
  if (holdsPaths) await breathe();
}

/** A workspace's link to one of its own packages must lead to the new checkout's. */
function relinked(link: string, copy: string, { from, to }: Move): string {
  const written = fs.readlinkSync(copy);
  const destination = resolve(dirname(link), written);
  if (!isInside(from, link)) return written;
  if (!isInside(from, destination)) return destination;
  return written === destination ? join(to, relative(from, destination)) : written;
}

function repointScript(path: string, { from, to }: Move): void {
  const { size, mode } = fs.statSync(path);
  const bytes = size <= LONGEST_SCRIPT ? fs.readFileSync(path) : undefined;
  if (bytes?.includes(from) && !bytes.includes(0))
    writeAtomic(
      path,
      bytes.toString().replaceAll(from, () => to),
      mode,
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

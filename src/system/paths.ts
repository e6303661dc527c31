import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Returns a path inside the installed ralphss package. */
export function packagePath(...parts: string[]): string {
  return join(fileURLToPath(new URL('../..', import.meta.url)), ...parts);
}

export const OWN_BIN: string = packagePath('dist/cli/ralphss.cjs');

export function packageVersion(): string {
  return (JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string }).version;
}

/** Resolves links and letter case as git does. The last parts of the path need not exist yet. */
export function realPath(path: string): string {
  const known = ancestors(path).find(existsSync) ?? path;
  return join(realpathSync.native(known), relative(known, path));
}

/** This folder holds worktrees, and the private files of projects that have no git. */
export function stateDir(): string {
  return realPath(join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'ralphss'));
}

export function userConfigFile(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'ralphss', 'config.toml');
}

export function isInside(dir: string, path: string): boolean {
  const rest = relative(dir, path);
  return rest !== '..' && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

/** Returns a relative path with forward slashes, which git and bash expect on every system. */
export function posixRelative(from: string, to: string): string {
  return relative(from, to).split(sep).join('/') || '.';
}

/** Shows a path relative to `cwd` if the path is inside `cwd`, and in full otherwise. */
export function displayPath(cwd: string, path: string): string {
  return isInside(cwd, path) ? posixRelative(cwd, path) : path;
}

/** Lists `dir` and every folder above it, nearest first. */
export function ancestors(dir: string): string[] {
  const parent = join(dir, '..');
  return parent === dir ? [dir] : [dir, ...ancestors(parent)];
}

/** Returns the top of the git work tree around `dir`, or `dir` itself if there is no work tree. */
export function treeTop(dir: string): string {
  return ancestors(dir).find((folder) => existsSync(join(folder, '.git'))) ?? dir;
}

/** Lists `dir` and the folders above it in the same git work tree, nearest first. */
export function foldersInTree(dir: string): string[] {
  const top = treeTop(dir);
  return ancestors(dir).filter((folder) => isInside(top, folder));
}

export const withHome = (path: string): string => path.replace(/^~(?=\/|$)/, homedir);

/** Returns the `.gitignore` pattern that matches exactly this path. */
export const ignorePatternFor = (path: string): string => `/${path.replace(/[\\*?[]/g, '\\$&')}`;

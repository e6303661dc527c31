import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { parseDocument } from 'yaml';
import { NEVER_WALKED, readTextIfPresent } from '../../system/files.js';
import { foldersInTree, posixRelative } from '../../system/paths.js';
import type { ProjectFiles, Toolchain } from '../ecosystem.js';
import { parseManifest } from './manifest.js';

export type Manager = 'npm' | 'pnpm' | 'yarn' | 'berry' | 'bun' | 'deno';

const INSTALLS: Record<Manager, { frozen: string; withoutLock: string }> = {
  npm: { frozen: 'npm ci --no-audit --no-fund', withoutLock: 'npm install --no-package-lock --no-audit --no-fund' },
  pnpm: { frozen: 'pnpm install --frozen-lockfile', withoutLock: 'pnpm install --no-lockfile' },
  yarn: { frozen: 'yarn install --frozen-lockfile', withoutLock: 'yarn install --no-lockfile' },
  // Yarn 2 and later cannot run a script without a lock file, so this install has to write one.
  berry: { frozen: 'yarn install --immutable', withoutLock: 'yarn install --no-immutable' },
  bun: { frozen: 'bun install --frozen-lockfile', withoutLock: 'bun install --no-save' },
  deno: { frozen: 'deno install --frozen', withoutLock: 'deno install --no-lock' },
};
const LOCK_FILES = [
  'package-lock.json',
  'npm-shrinkwrap.json',
  'pnpm-lock.yaml',
  'yarn.lock',
  'bun.lock',
  'bun.lockb',
  'deno.lock',
];
const INSTALL_INPUTS = ['pnpm-workspace.yaml', '.pnpmfile.cjs', 'patches/**', '.yarn/patches/**'];
const DEPENDENCY_FIELD = /dependencies|^(overrides|resolutions|workspaces|catalogs?|pnpm|packageManager)$/i;

/** The folders of the packages in the workspace whose root is `dir`, relative to it. */
export function workspaceFolders(dir: string): string[] {
  const read = (name: string): string => readTextIfPresent(join(dir, name)) ?? '';
  const patterns = [parseDocument(read('pnpm-workspace.yaml')).toJS(), parseManifest(read('package.json')).workspaces]
    .flatMap((listed) => listed?.packages ?? listed)
    .filter((pattern) => typeof pattern === 'string')
    .map((pattern) => `${pattern.replace(/\/$/, '')}/package.json`);
  return globSync(patterns, { cwd: dir, ignore: NEVER_WALKED })
    .map((path) => dirname(path))
    .filter((folder) => folder !== '.')
    .sort();
}

/** Undefined for a member of a workspace, because the root installs the member's packages. */
export function packagesOf(
  { dir, has, read }: ProjectFiles,
  manager: Manager,
  members: string[],
): Toolchain['packages'] {
  const locks = LOCK_FILES.filter(has);
  const isRootOfDir = (root: string): boolean => workspaceFolders(root).includes(posixRelative(root, dir));
  if (locks.length === 0 && foldersInTree(dir).some(isRootOfDir)) return undefined;
  const fields = ['.', ...members].map((folder) => [
    folder,
    Object.entries(parseManifest(read(join(folder, 'package.json')))).filter(([key]) => DEPENDENCY_FIELD.test(key)),
  ]);
  const files = [...locks, ...globSync(INSTALL_INPUTS, { cwd: dir }).sort()];
  return {
    install: INSTALLS[manager][locks.length > 0 ? 'frozen' : 'withoutLock'],
    declared: JSON.stringify([fields, files.map((path) => [path, withoutOwnVersions(path, read(path))])]),
  };
}

/** Drops the project's version numbers from npm's lock file, because a new release changes no installed package. */
function withoutOwnVersions(path: string, text: string): unknown {
  if (!/^(package-lock|npm-shrinkwrap)\.json$/.test(path)) return text;
  const { packages } = parseManifest(text);
  return packages ? Object.entries(packages).filter(([folder]) => folder.includes('node_modules/')) : text;
}

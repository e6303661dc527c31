import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { isByProduct, packageFolders } from '../../../system/file-kinds.js';
import { statOf } from '../../../system/files.js';
import { MODES } from '../../../system/git/entries.js';
import { Git } from '../../../system/git/git.js';
import { isRepository } from '../../../system/git/health.js';
import { type Listed, readHidden, readStatus, readSubmodules, type Status } from '../../../system/git/status.js';
import type { Checkpoint, LooseFile } from './checkpoint.js';

export interface Listing extends Status, Pick<Checkpoint, 'inner'> {
  paths: Map<string, Listed & Pick<LooseFile, 'inside' | 'isHidden'>>;
}

/** Lists the paths that differ from HEAD, in a work tree and in the repositories inside the work tree. */
export async function listWorkTree(git: Git, except: readonly string[] = []): Promise<Listing> {
  const [status, hidden, modules] = await Promise.all([readStatus(git, except), readHidden(git), readSubmodules(git)]);
  const listing: Listing = { ...status, inner: {} };
  const { paths } = listing;
  foldPackages(paths);
  for (const [path, base] of hidden)
    if (!paths.has(path) && statOf(join(git.top, path))?.isDirectory() === false)
      paths.set(path, { base, isHidden: true });

  const folders = new Set(modules.map(({ path }) => path));
  for (const [path, { isIgnored, base, staged }] of paths)
    if (!isIgnored && (path.endsWith('/') || (staged ?? base)?.mode === MODES.repository))
      folders.add(path.replace(/\/$/, ''));
  for (const folder of folders)
    if (fs.existsSync(join(git.top, folder, '.git'))) await addInner(listing, folder, join(git.top, folder));
  return listing;
}

async function addInner({ paths, inner }: Listing, folder: string, dir: string): Promise<void> {
  // A broken repository stays a plain folder. The ceiling keeps git from falling back to the outer repository.
  const git = new Git(dir, { GIT_CEILING_DIRECTORIES: dirname(dir) });
  const found = await listWorkTree(git).catch(async (error) =>
    (await isRepository(git)) ? Promise.reject(error) : undefined,
  );
  if (!found) return;
  inner[folder] = found.head ?? '';
  if (paths.delete(`${folder}/`)) paths.set(folder, {});
  for (const [path, head] of Object.entries(found.inner)) inner[`${folder}/${path}`] = head;
  for (const [path, file] of found.paths)
    paths.set(`${folder}/${path}`, { ...file, inside: file.inside ? `${folder}/${file.inside}` : folder });
}

/** Replaces installed packages with the name of their folder, and drops ignored by-products. */
function foldPackages(paths: Listing['paths']): void {
  const folderOf = packageFolders(paths.keys());
  for (const [path, { base, isIgnored, staged }] of paths) {
    const folder = base ? undefined : folderOf(path);
    if ((folder && folder !== path) || (isIgnored && !base && !path.endsWith('/') && isByProduct(path)))
      paths.delete(path);
    if (folder && !paths.has(folder)) paths.set(folder, { isIgnored, staged });
  }
}

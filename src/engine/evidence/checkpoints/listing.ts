import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import { isByProduct, packageFolders } from '../../../system/file-kinds.js';
import { stampOf, statOf } from '../../../system/files.js';
import { type Entry, MODES } from '../../../system/git/entries.js';
import { Git } from '../../../system/git/git.js';
import type { Listed } from '../../../system/git/status.js';
import { parseStatus, readHidden, readSubmodules, type Status, statusArgs } from '../../../system/git/status.js';
import type { LooseFile } from './checkpoint.js';

export type ListedFile = Listed & Pick<LooseFile, 'inside' | 'isHidden'>;

export interface Listing extends Status {
  paths: Map<string, ListedFile>;
  inner: Record<string, string>;
}

/** Caches one value, and computes the value again when the stamp of the files behind it changes. */
export class StampedCache<T> {
  private last: { stamp: string; value: T } | undefined;

  async get(stamp: string, ask: () => Promise<T>): Promise<T> {
    if (this.last?.stamp !== stamp) this.last = { stamp, value: await ask() };
    return this.last.value;
  }
}

export const stampsOf = (paths: readonly string[]): string => paths.map((path) => stampOf(statOf(path))).join();

/** Lists the paths that differ from HEAD, in a work tree and in the repositories inside the work tree. */
export class Lister {
  private readonly submodules = new StampedCache<string[]>();
  private readonly inner = new Map<string, Lister>();
  private hidden: ReadonlyMap<string, Entry> | undefined;

  constructor(
    private readonly git: Git,
    private readonly except: readonly string[] = [],
  ) {}

  /** Only assume-unchanged bits set by the user matter, so the bits are read again only if `mayHaveHidden`. */
  async list(mayHaveHidden: boolean): Promise<Listing> {
    const { git } = this;
    const modules = join(git.top, '.gitmodules');
    const [status, hidden, submodules] = await Promise.all([
      git.ask(statusArgs(this.except)).then(parseStatus),
      (!mayHaveHidden && this.hidden) || readHidden(git),
      this.submodules.get(stampsOf([modules]), async () => (await readSubmodules(git)).map(({ path }) => path)),
    ]);
    this.hidden = hidden;
    const listing: Listing = { ...status, paths: withPackagesFolded(status.paths), inner: {} };
    const { paths } = listing;
    for (const [path, base] of hidden)
      if (!paths.has(path) && statOf(join(git.top, path))?.isDirectory() === false)
        paths.set(path, { base, isHidden: true });

    const folders = new Set(submodules);
    for (const [path, { isIgnored, base, staged }] of paths)
      if (!isIgnored && (path.endsWith('/') || (staged ?? base)?.mode === MODES.repository))
        folders.add(path.replace(/\/$/, ''));
    for (const folder of folders)
      if (fs.existsSync(join(git.top, folder, '.git'))) await this.addInner(listing, folder, mayHaveHidden);
    return listing;
  }

  private async addInner({ paths, inner }: Listing, folder: string, mayHaveHidden: boolean): Promise<void> {
    const dir = join(this.git.top, folder);
    // If the inner repository is broken, the ceiling keeps git from falling back to the outer repository.
    const git = new Git(dir, { GIT_CEILING_DIRECTORIES: dirname(dir) });
    const lister = this.inner.get(folder) ?? new Lister(git);
    if (!this.inner.has(folder) && (await git.attempt(['rev-parse', '--git-dir']))) return;
    this.inner.set(folder, lister);
    const found = await lister.list(mayHaveHidden);
    inner[folder] = found.head ?? '';
    if (paths.delete(`${folder}/`)) paths.set(folder, {});
    for (const [path, head] of Object.entries(found.inner)) inner[`${folder}/${path}`] = head;
    for (const [path, file] of found.paths)
      paths.set(`${folder}/${path}`, { ...file, inside: file.inside ? `${folder}/${file.inside}` : folder });
  }
}

/** Replaces installed packages with the name of their folder, and drops ignored by-products. */
function withPackagesFolded(paths: Map<string, ListedFile>): Map<string, ListedFile> {
  const folderOf = packageFolders(paths.keys());
  for (const [path, { base, isIgnored, staged }] of paths) {
    const folder = base ? undefined : folderOf(path);
    if ((folder && folder !== path) || (isIgnored && !base && !path.endsWith('/') && isByProduct(path)))
      paths.delete(path);
    if (folder && !paths.has(folder)) paths.set(folder, { isIgnored, staged });
  }
  return paths;
}

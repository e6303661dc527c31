// Checks a commit out in a separate repository that borrows the project's objects, unseen by the project's git.

import { join } from 'node:path';
import fs from 'fs-extra';
import { isFile } from '../files.js';
import { idOf, listRefs } from './branches.js';
import { type Entry, emptyTree, MODES, objectFormatOf, writeBlob, writeTree } from './entries.js';
import { configOptions, Git } from './git.js';
import { Repository } from './repository.js';
import { readSubmodules } from './status.js';

/** Changes to apply on top of a commit. Each path gets a git entry or a text, or undefined to delete the file. */
export type Overlay = ReadonlyMap<string, Entry | string | undefined>;

export interface CheckoutContent {
  /** Missing before the first commit. */
  commit: string | undefined;
  overlay?: Overlay;
  /** Untracked paths that stay, as patterns of a `.gitignore`. */
  keep?: readonly string[];
}

/** Makes `top` hold that commit and nothing else. Unchanged files keep their times, so builds can be reused. */
export async function checkOutCommit(
  source: Repository,
  top: string,
  { commit, overlay, keep = [] }: CheckoutContent,
): Promise<void> {
  const git = new Git(top, { GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' });
  if (!isFile(join(top, '.git', 'packed-refs'))) await borrowObjects(source, git);
  fs.removeSync(join(top, '.git', 'index.lock'));
  fs.outputFileSync(join(top, '.git/objects/info/alternates'), `${join(source.commonDir, 'objects')}\n`);
  fs.writeFileSync(join(top, '.git', 'HEAD'), `${commit ?? 'ref: refs/heads/empty'}\n`);
  const config = configOptions(`lfs.storage=${join(source.commonDir, 'lfs')}`);
  const tree = await treeWith(git, commit ?? (await emptyTree(source)), overlay);
  await (await git.withoutHooks()).ask([...config, 'read-tree', '--reset', '-u', '--no-recurse-submodules', tree]);
  await git.ask(['clean', '-ffdxq', ...keep.map((pattern) => `--exclude=${pattern}`)]);

  for (const { path } of await readSubmodules(git)) {
    const inner = fs.existsSync(join(source.top, path, '.git')) && Repository.around(join(source.top, path));
    const pinned = await idOf(git, `:${path}`);
    const keptInside = keep.flatMap((pattern) =>
      pattern.startsWith(`/${path}/`) ? pattern.slice(path.length + 1) : [],
    );
    if (inner && pinned) await checkOutCommit(inner, join(top, path), { commit: pinned, keep: keptInside });
  }
}

async function treeWith(git: Git, commit: string, overlay: Overlay | undefined): Promise<string> {
  if (!overlay?.size) return commit;
  const entries = new Map<string, Entry | undefined>();
  for (const [path, content] of overlay)
    entries.set(path, typeof content === 'string' ? { mode: MODES.file, id: await writeBlob(git, content) } : content);
  return writeTree(git, entries, commit);
}

/** Creates the repository. Tags are copied because builds read versions from them, and filters for git-crypt. */
async function borrowObjects(source: Repository, git: Git): Promise<void> {
  const at = (name: string): string => join(git.top, '.git', name);
  fs.ensureDirSync(git.top);
  fs.removeSync(at(''));
  const format = await objectFormatOf(source);
  await git
    .with({ GIT_DEFAULT_REF_FORMAT: 'files' })
    .ask(['init', '--quiet', '--template=', `--object-format=${format}`]);
  for (const name of ['shallow', 'git-crypt'])
    if (fs.existsSync(join(source.commonDir, name))) fs.copySync(join(source.commonDir, name), at(name));
  for (const [key, value] of await source.config('--local'))
    if (key.startsWith('filter.')) await git.ask(['config', key, value]);
  const tags = [...(await listRefs(source, ['refs/tags']))].map(([ref, id]) => `${id} ${ref}\n`);
  fs.writeFileSync(at('packed-refs'), tags.join(''));
}

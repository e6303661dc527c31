// Checks a commit out in a separate repository that borrows the project's objects, unseen by the project's git.

import { join } from 'node:path';
import fs from 'fs-extra';
import { isDirectory, isFile } from '../system/files.js';
import { type Entry, emptyTree, stage } from '../system/git/entries.js';
import { Git } from '../system/git/git.js';
import { Repository } from '../system/git/repository.js';
import { readSubmodules } from '../system/git/status.js';

/** Changes to apply on top of a commit. Each path gets a git entry or a text, or undefined to delete the file. */
export type Overlay = ReadonlyMap<string, Entry | string | undefined>;

export interface Layout {
  /** Missing before the first commit. */
  commit: string | undefined;
  overlay?: Overlay;
  /** Untracked paths that stay, as patterns of a `.gitignore`. */
  keep?: readonly string[];
}

/** Makes `top` hold that commit and nothing else. Unchanged files keep their times, so builds can be reused. */
export async function lay(source: Repository, top: string, { commit, overlay, keep = [] }: Layout): Promise<void> {
  const git = new Git(top, { GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' });
  if (!isFile(join(top, '.git', 'packed-refs'))) await borrowObjects(source, git);
  fs.removeSync(join(top, '.git', 'index.lock'));
  fs.outputFileSync(join(top, '.git/objects/info/alternates'), `${join(source.commonDir, 'objects')}\n`);
  fs.writeFileSync(join(top, '.git', 'HEAD'), `${commit ?? 'ref: refs/heads/empty'}\n`);
  const config = [...(await git.noHooks()), '-c', `lfs.storage=${join(source.commonDir, 'lfs')}`];
  const tree = await treeWith(git, commit ?? (await emptyTree(source)), overlay);
  await git.ask([...config, 'read-tree', '--reset', '-u', '--no-recurse-submodules', tree]);
  await git.ask(['clean', '-ffdxq', ...keep.map((pattern) => `--exclude=${pattern}`)]);

  for (const { path } of isFile(join(top, '.gitmodules')) ? await readSubmodules(git) : []) {
    const inner = fs.existsSync(join(source.top, path, '.git')) && Repository.around(join(source.top, path));
    const pinned = await git.find(['rev-parse', '--verify', '--quiet', `:${path}`]);
    const keptInside = keep.flatMap((pattern) =>
      pattern.startsWith(`/${path}/`) ? pattern.slice(path.length + 1) : [],
    );
    if (inner && pinned) await lay(inner, join(top, path), { commit: pinned, keep: keptInside });
  }
}

async function treeWith(git: Git, commit: string, overlay: Overlay | undefined): Promise<string> {
  if (!overlay?.size) return commit;
  const file = join(git.top, '.git', 'overlay-index');
  fs.removeSync(`${file}.lock`);
  const index = git.with({ GIT_INDEX_FILE: file });
  await index.ask(['read-tree', commit]);
  const entries = new Map<string, Entry | undefined>();
  for (const [path, content] of overlay)
    entries.set(
      path,
      typeof content === 'string'
        ? { mode: '100644', id: (await git.ask(['hash-object', '-w', '--stdin'], content)).trim() }
        : content,
    );
  await stage(index, entries);
  return (await index.ask(['write-tree'])).trim();
}

/** Creates the repository. Tags are copied because builds read versions from them, and filters for git-crypt. */
async function borrowObjects(source: Repository, git: Git): Promise<void> {
  const at = (name: string): string => join(git.top, '.git', name);
  fs.ensureDirSync(git.top);
  fs.removeSync(at(''));
  const format = (await source.ask(['rev-parse', '--show-object-format'])).trim();
  await git
    .with({ GIT_DEFAULT_REF_FORMAT: 'files' })
    .ask(['init', '--quiet', '--template=', `--object-format=${format}`]);
  for (const name of ['shallow', 'git-crypt'])
    if (isFile(join(source.commonDir, name)) || isDirectory(join(source.commonDir, name)))
      fs.copySync(join(source.commonDir, name), at(name));
  const filters = await source.find(['config', '--local', '-z', '--get-regexp', '^filter\\.']);
  for (const setting of filters?.split('\0').filter(Boolean) ?? [])
    await git.ask(['config', ...setting.split(/\n(.*)/s, 2)]);
  fs.writeFileSync(
    at('packed-refs'),
    await source.ask(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']),
  );
}

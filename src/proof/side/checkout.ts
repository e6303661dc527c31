// A second checkout of the project, for running a gate on a commit's own files. The project's git knows nothing of it.

import { basename, delimiter, dirname, join, relative } from 'node:path';
import fs from 'fs-extra';
import type { Checkpoint, LooseFile } from '../../engine/evidence/checkpoints/checkpoint.js';
import { filesWhere } from '../../engine/evidence/checkpoints/checkpoint.js';
import { hasSecretName, isRebuildable } from '../../engine/evidence/file-kinds.js';
import { isDirectory, isFile, statOf } from '../../system/files.js';
import { type Entry, emptyTree, stage } from '../../system/git/entries.js';
import { Git, joinZ } from '../../system/git/git.js';
import { Repository } from '../../system/git/repository.js';
import { readSubmodules } from '../../system/git/status.js';
import { isInside } from '../../system/paths.js';
import { findVirtualenv } from '../../system/project.js';
import { gateEnvironment } from '../gate-environment.js';
import type { Overlay } from '../work.js';
import { lendPackages } from './packages.js';

/** Builds that know by themselves what has changed, and are slow from nothing. */
const KEPT_BUILDS = ['/target/', '/.gradle/'];
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

const isPackages = (top: string, path: string): boolean =>
  /(^|\/)node_modules\/?$/.test(path) || isFile(join(top, path, 'pyvenv.cfg'));

/** What a gate gets in a side checkout too, though no commit holds it. */
export function isLent(top: string, path: string, { base, owner }: LooseFile): boolean {
  return (
    !base &&
    (isPackages(top, path) ||
      (/(^|\/)(vendor\/(bundle\/)?|\.npmrc)$/.test(path) && (owner !== 'agent' || isRebuildable(top, path))) ||
      (!path.endsWith('/') && hasSecretName(path)))
  );
}

export class SideCheckout {
  readonly top: string;
  /** Where the gate runs. */
  readonly dir: string;

  constructor(
    private readonly repository: Repository,
    projectDir: string,
    home: string,
  ) {
    fs.ensureDirSync(home, 0o700);
    // Some tools go by the name of the project's folder.
    this.top = join(fs.realpathSync(home), basename(repository.top));
    this.dir = join(this.top, relative(repository.top, projectDir));
  }

  /** Makes it hold that commit, with the overlay, and nothing else. */
  async lay(commit: string | undefined, overlay: Overlay = new Map()): Promise<void> {
    await checkOut(this.repository, this.top, commit, overlay);
    fs.ensureDirSync(this.dir);
  }

  /** Adds the project's packages and secrets, where they are not there yet. */
  lend(checkpoint: Checkpoint, asCopies: boolean): void {
    const loan = { from: this.repository.top, to: this.top, asCopies };
    for (const [listed] of filesWhere(checkpoint, (file, path) => isLent(loan.from, path, file))) {
      const path = listed.replace(/\/$/, '');
      const [source, target] = [join(loan.from, path), join(loan.to, path)];
      if (statOf(target) || !fs.existsSync(source) || !isDirectory(dirname(target))) continue;
      if (isPackages(loan.from, path)) lendPackages(loan, path);
      else fs.copySync(source, target, { dereference: isFile(source) });
    }
  }

  /** Makes those paths as they are in the project's work tree. */
  copyIn(paths: readonly string[]): void {
    for (const path of paths) {
      const [source, target] = [join(this.repository.top, path), join(this.top, path)];
      fs.removeSync(target);
      if (statOf(source)) fs.copySync(source, target);
    }
  }

  /** Which of those files differ from how they were laid. */
  async changedAmong(paths: readonly string[]): Promise<string[]> {
    const changed = new Set(
      (await new Git(this.top).ask(['diff', '--name-only', '--ignore-submodules', '-z'])).split('\0'),
    );
    return paths.filter((path) => changed.has(path));
  }

  /** A gate's, with whatever leads into the project's work tree leading here instead. */
  get environment(): Record<string, string> {
    const { top } = this.repository;
    const moved = (entry: string): string =>
      entry.startsWith(top) && isInside(top, entry) ? join(this.top, relative(top, entry)) : entry;
    const values = { ...process.env, ...gateEnvironment(this.dir) };
    // An environment that is kept elsewhere has the project installed from its work tree.
    const isInstalledElsewhere =
      !findVirtualenv(this.dir) && ['pyproject.toml', 'setup.py'].some((name) => isFile(join(this.dir, name)));
    const own = isInstalledElsewhere ? [join(this.dir, 'src'), this.dir] : [];
    values.PYTHONPATH = [values.PYTHONPATH || [], own].flat().join(delimiter);
    const paths = ['PATH', 'VIRTUAL_ENV', 'PYTHONPATH', 'NODE_PATH'].flatMap((name) =>
      values[name] ? [[name, values[name].split(delimiter).map(moved).join(delimiter)]] : [],
    );
    return {
      ...gateEnvironment(this.dir),
      ...Object.fromEntries(paths),
      // Cargo goes by file times, so two checkouts must not share a build.
      ...(process.env.CARGO_TARGET_DIR && { CARGO_TARGET_DIR: join(this.top, 'target') }),
      // Neither may install into packages that are only lent.
      UV_NO_SYNC: '1',
      pnpm_config_verify_deps_before_run: 'false',
    };
  }
}

async function checkOut(source: Repository, top: string, commit: string | undefined, overlay: Overlay): Promise<void> {
  const git = new Git(top, { GIT_LFS_SKIP_DOWNLOAD_ERRORS: '1' });
  if (!isFile(join(top, '.git', 'packed-refs'))) await borrowObjects(source, git);
  fs.removeSync(join(top, '.git', 'index.lock'));
  fs.writeFileSync(join(top, '.git', 'HEAD'), `${commit ?? 'ref: refs/heads/empty'}\n`);
  const lfs = ['-c', `lfs.storage=${join(source.commonDir, 'lfs')}`];
  await git.ask([
    ...NO_HOOKS,
    ...lfs,
    'read-tree',
    '--reset',
    '-u',
    '--no-recurse-submodules',
    commit ?? (await emptyTree(source)),
  ]);
  await git.ask(['clean', '-ffdxq', ...KEPT_BUILDS.map((pattern) => `--exclude=${pattern}`)]);

  const entries = new Map<string, Entry | undefined>();
  for (const [path, content] of overlay) {
    fs.removeSync(join(top, path));
    if (typeof content === 'string') fs.outputFileSync(join(top, path), content);
    else entries.set(path, content);
  }
  await stage(git, entries);
  const laid = [...entries].flatMap(([path, entry]) => (entry ? path : []));
  if (laid.length > 0) await git.ask([...NO_HOOKS, ...lfs, 'checkout-index', '--force', '-z', '--stdin'], joinZ(laid));

  for (const { path } of isFile(join(top, '.gitmodules')) ? await readSubmodules(git) : []) {
    const inner = fs.existsSync(join(source.top, path, '.git')) && Repository.around(join(source.top, path));
    const pinned = await git.find(['rev-parse', '--verify', '--quiet', `:${path}`]);
    if (inner && pinned) await checkOut(inner, join(top, path), pinned, new Map());
  }
}

/** With the tags, from which some builds take their version. */
async function borrowObjects(source: Repository, git: Git): Promise<void> {
  const at = (name: string): string => join(git.top, '.git', name);
  fs.emptyDirSync(git.top);
  const format = (await source.ask(['rev-parse', '--show-object-format'])).trim();
  await git
    .with({ GIT_DEFAULT_REF_FORMAT: 'files' })
    .ask(['init', '--quiet', '--template=', `--object-format=${format}`]);
  fs.outputFileSync(at('objects/info/alternates'), `${join(source.commonDir, 'objects')}\n`);
  if (isFile(join(source.commonDir, 'shallow'))) fs.copySync(join(source.commonDir, 'shallow'), at('shallow'));
  fs.writeFileSync(
    at('packed-refs'),
    await source.ask(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']),
  );
}

import { join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import type { JobPlace } from '../../job/job.js';
import { HOME_DIR, ignoreFile, isBookkeeping } from '../../job/layout.js';
import { protectedBy } from '../../job/seal/protect.js';
import { packageFolders } from '../../system/file-kinds.js';
import { NEVER_WALKED } from '../../system/files.js';
import { isInside, posixRelative } from '../../system/paths.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import type { Listing } from './checkpoints/listing.js';
import { SmallFolders } from './checkpoints/small-folders.js';

const RAW_LOGS = ['**/logs/{turn,gate,step}-*.{log,md}', '**/logs/inbox/**', 'locks/**'];

/** Adjusts git's listing to the paths that belong in a workspace's checkpoints. */
export class Scope {
  /** Files and folders whose changes are not work, such as the `--log` file and a queue's task files. */
  overlooked: string[] = [];
  /** The `--protect` patterns, which apply inside ignored folders too. */
  protect: () => readonly string[] = () => [];
  private readonly smallFolders: SmallFolders;
  private otherJobsPaths: string[] | undefined;

  /** `job` is missing for a worktree, which does not contain the job's folder. */
  constructor(
    private readonly top: string,
    private readonly dir: string,
    private readonly job?: JobPlace,
  ) {
    this.smallFolders = new SmallFolders(top);
  }

  overlook(paths: readonly string[]): void {
    this.overlooked = paths
      .filter((path) => isInside(this.top, path) && !isInside(path, this.dir))
      .map((path) => posixRelative(this.top, path));
  }

  /** Whether a path is a job's file or is overlooked. Such a path never counts as work. */
  excludes(path: string): boolean {
    if (this.overlooked.some((other) => path === other || path.startsWith(`${other}/`))) return true;
    if (!this.job) return false;
    // `isBookkeeping` is too slow for 50,000 paths, so paths that cannot be a job's files skip the call.
    const mayBeOurs = path.includes(HOME_DIR) || !this.job.dir.includes(HOME_DIR);
    return mayBeOurs && isBookkeeping(this.job, join(this.top, path));
  }

  adjust(listing: Listing, previous: Checkpoint | undefined): void {
    const { paths } = listing;
    for (const path of paths.keys()) if (this.excludes(path)) paths.delete(path);
    this.smallFolders.expand(listing);
    const folders: string[] = [];
    for (const [path, { isIgnored }] of paths) if (isIgnored && path.endsWith('/')) folders.push(path);
    const add = (path: string): unknown => paths.has(path) || paths.set(path, { isIgnored: true });
    // A file of the user's stays in the checkpoints when a turn makes git ignore the file's folder.
    for (const [path, { owner }] of folders.length > 0 ? (previous?.files ?? []) : [])
      if (owner === 'user' && !paths.has(path) && folders.some((folder) => path.startsWith(folder))) add(path);
    for (const path of this.protectedIn(folders)) add(path);
    for (const path of this.otherJobsFiles()) add(path);
  }

  private protectedIn(folders: readonly string[]): string[] {
    if (this.protect().length === 0) return [];
    const isProtected = protectedBy(this.protect(), this.top, this.dir);
    const walk = (folder: string): string[] =>
      globSync('**', { cwd: join(this.top, folder), dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false });
    return folders
      .filter((folder) => !packageFolders([])(folder))
      .flatMap((folder) => walk(folder).map((path) => folder + path))
      .filter(isProtected);
  }

  /** Lists the project's other jobs and templates, which `git clean -fdx` would delete along with this job. */
  private otherJobsFiles(): string[] {
    const { job, top } = this;
    if (!job) return [];
    this.otherJobsPaths ??= globSync('**', {
      cwd: join(job.root, HOME_DIR),
      dot: true,
      absolute: true,
      ignore: RAW_LOGS,
      followSymbolicLinks: false,
    })
      .filter((path) => !isInside(job.dir, path) && resolve(path) !== ignoreFile(job.root))
      .map((path) => posixRelative(top, path));
    return this.otherJobsPaths;
  }
}

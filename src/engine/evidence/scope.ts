import { join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import type { JobPlace } from '../../job/job.js';
import { HOME_DIR, ignoreFile, isBookkeeping } from '../../job/layout.js';
import { protectedBy } from '../../job/seal/protect.js';
import { packageFolders } from '../../system/file-kinds.js';
import { listIfReadable, NEVER_WALKED, statOf } from '../../system/files.js';
import { isInside, posixRelative } from '../../system/paths.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import type { Listing } from './checkpoints/listing.js';

/** `files` and `bytes` limit each folder, and `filesInAll` limits all folders together. */
export const FOLDER_LIMITS = { files: 1000, bytes: 50e6, filesInAll: 5000 } as const;

const isPackages = packageFolders([]);

const RAW_LOGS = ['**/logs/{turn,gate,step}-*.{log,md}', '**/logs/inbox/**', 'locks/**'];

/** Adjusts git's listing to the paths that belong in a workspace's checkpoints. */
export class Scope {
  /** Files and folders whose changes are not work, such as the `--log` file and a queue's task files. */
  overlooked: string[] = [];
  /** The `--protect` patterns, which apply inside ignored folders too. */
  protect: () => readonly string[] = () => [];
  /** A folder is not walked again once it has been found too large. */
  private readonly largeFolders = new Set<string>();
  private otherJobsPaths: string[] | undefined;

  /** `job` is missing for a worktree, which does not contain the job's folder. */
  constructor(
    private readonly top: string,
    private readonly dir: string,
    private readonly job?: JobPlace,
  ) {}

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
    const folders = this.expandSmallFolders(listing);
    const add = (path: string): unknown => paths.has(path) || paths.set(path, { isIgnored: true });
    // A file of the user's stays in the checkpoints when a turn makes git ignore the file's folder.
    for (const [path, { owner }] of folders.length > 0 ? (previous?.files ?? []) : [])
      if (owner === 'user' && !paths.has(path) && folders.some((folder) => path.startsWith(folder))) add(path);
    for (const path of this.protectedIn(folders)) add(path);
    for (const path of this.otherJobsFiles()) add(path);
  }

  /**
   * Git lists an ignored folder or an inner repository only by name. This replaces each small one with its files, marked
   * as ignored, and returns the others.
   */
  private expandSmallFolders({ paths, inner }: Listing): string[] {
    const folders = Object.keys(inner).map((path) => `${path}/.git/`);
    for (const [path, { isIgnored }] of paths) if (isIgnored && path.endsWith('/')) folders.push(path);
    let room: number = FOLDER_LIMITS.filesInAll;
    for (const folder of folders) {
      if (!statOf(join(this.top, folder))?.isDirectory()) continue;
      const isSkipped = isPackages(folder) || this.largeFolders.has(folder);
      const files = isSkipped ? undefined : filesOfSmallFolder(this.top, folder, Math.min(room, FOLDER_LIMITS.files));
      if (!files) {
        this.largeFolders.add(folder);
        paths.set(folder, { ...paths.get(folder), isIgnored: true });
        continue;
      }
      room -= files.length;
      paths.delete(folder);
      for (const path of files) paths.set(path, { ...paths.get(path), isIgnored: true });
    }
    return folders.filter((folder) => paths.has(folder));
  }

  private protectedIn(folders: readonly string[]): string[] {
    if (this.protect().length === 0) return [];
    const isProtected = protectedBy(this.protect(), this.top, this.dir);
    const walk = (folder: string): string[] =>
      globSync('**', { cwd: join(this.top, folder), dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false });
    return folders
      .filter((folder) => !isPackages(folder))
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

function filesOfSmallFolder(top: string, folder: string, most: number): string[] | undefined {
  const [files, waiting] = [[] as string[], [folder]];
  let bytes = 0;
  for (let dir = waiting.pop(); dir; dir = waiting.pop())
    for (const { name } of listIfReadable(join(top, dir))) {
      const stat = statOf(join(top, dir, name));
      if (stat?.isDirectory()) waiting.push(`${dir}${name}/`);
      else files.push(dir + name);
      bytes += stat?.isFile() ? stat.size : 0;
      if (Math.max(files.length, waiting.length) > most || bytes > FOLDER_LIMITS.bytes) return undefined;
    }
  return files;
}

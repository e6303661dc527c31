import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { ABSENT, Fingerprints } from './fingerprint.js';
import { Repository } from './git/repository.js';
import { isInside, posixRelative } from './paths.js';
import { hashOf } from './text.js';

/** Paths, from the top of the workspace, and their fingerprints. */
export type FilePrints = Record<string, string>;

export interface Snapshot {
  /** Missing without git, and before the first commit. */
  head?: string;
  /** Missing when HEAD is detached. */
  branch?: string;
  /** The files that differ from `head`. Without git, that is all of them. */
  loose: FilePrints;
}

export const NEVER_WALKED: string[] = ['**/.git/**', '**/node_modules/**', '**/.ralphss/**'];

const OWN_OUTPUTS = [1, 2].map((fd) => fs.fstatSync(fd)).filter((stat) => stat.isFile());

/** `ralphss run > night.log` makes a file that grows during every turn, and is no progress. */
function isOwnOutput(path: string): boolean {
  const stat = OWN_OUTPUTS.length > 0 ? fs.lstatSync(path, { throwIfNoEntry: false }) : undefined;
  return OWN_OUTPUTS.some(({ ino, dev }) => ino === stat?.ino && dev === stat.dev);
}

/** The tree that turns work in. Git is optional, and may appear halfway: a first task often runs `git init`. */
export class Workspace {
  /** The branch that its work must end up on, if the job has one. */
  ownBranch: string | undefined;
  private overlooked: string[] = [];
  private readonly prints = new Fingerprints();

  private constructor(
    readonly dir: string,
    private readonly isBookkeeping: (path: string) => boolean,
    public repository: Repository | undefined,
  ) {}

  /** `isBookkeeping` picks out the absolute paths that are a job's own and never count as work. */
  static async open(dir: string, isBookkeeping: (path: string) => boolean): Promise<Workspace> {
    return new Workspace(dir, isBookkeeping, await Repository.find(dir));
  }

  get top(): string {
    return this.repository?.top ?? this.dir;
  }

  async snapshot(): Promise<Snapshot> {
    this.repository ??= await Repository.find(this.dir);
    const { head, branch, paths } = (await this.repository?.status(this.overlooked)) ?? {
      paths: globSync('**', { cwd: this.dir, dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false }),
    };
    const loose = this.work(paths)
      .filter((path) => !isOwnOutput(join(this.top, path)))
      .map((path) => [path, this.printOf(path)]);
    return { head, branch, loose: Object.fromEntries(loose) };
  }

  printOf(path: string): string {
    return this.prints.of(join(this.top, path));
  }

  /** Leaves out bookkeeping. */
  work(paths: readonly string[]): string[] {
    const isOverlooked = (path: string): boolean =>
      this.overlooked.some((other) => path === other || path.startsWith(`${other}/`));
    return paths.filter((path) => !isOverlooked(path) && !this.isBookkeeping(join(this.top, path)));
  }

  /** Files and folders that change without being work: a log of ours, a queue's tasks. */
  overlook(paths: readonly string[]): void {
    this.overlooked = paths
      .filter((path) => isInside(this.top, path) && !isInside(path, this.dir))
      .map((path) => posixRelative(this.top, path));
  }

  /** The loose files of either snapshot whose content is no longer what it was. */
  changedBetween(before: Snapshot, after: Snapshot): string[] {
    const paths = new Set([...Object.keys(before.loose), ...Object.keys(after.loose)]);
    // A file that was only committed drops out of `loose` unchanged.
    const now = (path: string): string => after.loose[path] ?? (this.repository ? this.printOf(path) : ABSENT);
    return [...paths].filter((path) => before.loose[path] !== now(path));
  }
}

/** The same for two snapshots only if they show the same tree. */
export function treeKey({ head, loose }: Snapshot): string {
  return hashOf(JSON.stringify([head, Object.entries(loose).sort()]));
}

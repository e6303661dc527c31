import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { ABSENT, Fingerprints } from './fingerprint.js';
import { Repository } from './git.js';
import { isInside } from './paths.js';
import { hashOf } from './text.js';

/** Paths, from the top of the workspace, and their fingerprints. */
export type FilePrints = Record<string, string>;

export interface Snapshot {
  /** Missing without git, and before the first commit. */
  head?: string;
  /** The files that differ from `head`. Without git, that is all of them. */
  loose: FilePrints;
}

export const NEVER_WALKED: string[] = ['**/.git/**', '**/node_modules/**', '**/.ralphss/**'];

/** The tree that turns work in. Git is optional, and may appear halfway: a first task often runs `git init`. */
export class Workspace {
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
    const { head, paths } = (await this.repository?.status()) ?? {
      paths: globSync('**', { cwd: this.dir, dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false }),
    };
    const loose = this.work(paths).map((path) => [path, this.printOf(path)]);
    return { head, loose: Object.fromEntries(loose) };
  }

  printOf(path: string): string {
    return this.prints.of(join(this.top, path));
  }

  /** Leaves out bookkeeping. */
  work(paths: readonly string[]): string[] {
    return paths.filter((path) => !this.isBookkeeping(join(this.top, path)));
  }

  contains(path: string): boolean {
    return isInside(this.top, path);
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

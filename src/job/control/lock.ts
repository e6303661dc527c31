import { randomUUID } from 'node:crypto';
import { basename, join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import { UserError } from '../../system/errors.js';
import { isDirectory, listDir, unlessMissing, writeAtomic } from '../../system/files.js';
import { Repository } from '../../system/git/repository.js';
import { isInside, stateDir, treeTop } from '../../system/paths.js';
import { OWN_MARK } from '../../system/process/process.js';
import { ProcessFamily } from '../../system/process/process-family.js';
import { identify, isAlive, type ProcessId } from '../../system/process/process-table.js';
import { formatTime } from '../../system/text.js';
import { HOME_DIR } from '../layout.js';
import { privateDirIn } from '../private-dir.js';

export interface LockScope {
  job: string;
  /** The work tree that the run writes to. A read-only job has none. */
  tree?: string;
}

interface Holder extends LockScope {
  owner: ProcessId;
  since: number;
  /** What the owner's descendants carry in their environment. */
  mark: string;
  /**
   * The top of the project and its folder of locks, when the lock was taken. They show whether it was renamed since.
   */
  origin?: { top: string; dir: string };
}

export interface Orphans {
  count: number;
  /** An agent or a check was itself still running, and not only a process that it had started. */
  wasAtWork: boolean;
}

/**
 * A lock is written only to the first folder, which is the project's own and so the same in every environment.
 * The others are read too, for a run that began before `git init`, or that keeps its lock in the state folder.
 */
function lockDirs(root: string, repository = Repository.around(root)): string[] {
  const homes = [...new Set([root, treeTop(root)])].map((dir) => join(dir, HOME_DIR)).filter(isDirectory);
  return [...(repository ? [privateDirIn(repository)] : []), ...homes, stateDir()].map((dir) => join(dir, 'locks'));
}

const childrenFile = (lockFile: string): string => lockFile.replace(/\.json$/, '.children');

/**
 * One run per job, and one writer per work tree. Each run announces itself in a file of its own and then looks for
 * rivals, so a stale lock is never "taken over" and two runs cannot both win.
 */
export class Lock {
  private readonly name = `${randomUUID()}.json`;
  private readonly since = Date.now();

  private constructor(
    private scope: LockScope,
    private readonly top: string,
    private readonly dirs: readonly string[],
  ) {}

  static async take(scope: LockScope, root: string, repository = Repository.around(root)): Promise<Lock> {
    const lock = new Lock(scope, treeTop(root), lockDirs(root, repository));
    await lock.announce(scope, () => lock.release());
    return lock;
  }

  /** Locks the work tree too. The tree is known only once the job has been read, which needs the lock on the job. */
  async addTree(tree: string): Promise<void> {
    const held = this.scope;
    await this.announce({ ...held, tree }, () => this.write(held));
  }

  private get file(): string {
    return join(this.dirs[0] ?? '', this.name);
  }

  private write(scope: LockScope): void {
    this.scope = scope;
    const origin = { top: this.top, dir: this.dirs[0] ?? '' };
    const holder: Holder = { ...scope, owner: identify(process.pid), since: this.since, mark: OWN_MARK, origin };
    writeAtomic(this.file, JSON.stringify(holder));
  }

  private async announce(scope: LockScope, stepBack: () => void): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      this.write(scope);
      const rival = this.rivals().find(({ holder }) => isAlive(holder.owner))?.holder;
      if (!rival) return;
      stepBack();
      if (attempt === 4) throw busyError(scope, rival);
      // Two runs that start together see each other and both step back.
      await sleep(10 + Math.random() * 60);
    }
  }

  /** Remembers a child, so that a later run can end it if this one is killed. */
  recordChild({ pid, started }: ProcessId): void {
    try {
      fs.appendFileSync(childrenFile(this.file), `${pid} ${started}\n`);
    } catch {
      // The mark in the child's environment still identifies it.
    }
  }

  /** Ends what killed runs left working on this job or tree. */
  async endOrphans(): Promise<Orphans> {
    const orphans = { count: 0, wasAtWork: false };
    for (const { file, holder } of this.rivals().filter(({ holder }) => !isAlive(holder.owner))) {
      const family = new ProcessFamily({ mark: holder.mark });
      const children = unlessMissing(() => fs.readFileSync(childrenFile(file), 'utf8')) ?? '';
      for (const [, pid, started = ''] of children.matchAll(/^(\d+) (.+)$/gm)) {
        family.add({ pid: Number(pid), started });
        orphans.wasAtWork ||= isAlive({ pid: Number(pid), started });
      }
      orphans.count += await family.end();
      for (const dir of this.dirs) remove(join(dir, basename(file)));
    }
    return orphans;
  }

  release(): void {
    remove(this.file);
  }

  private rivals(): { file: string; holder: Holder }[] {
    return allLocks(this.dirs).filter(
      ({ file, holder }) => basename(file) !== this.name && conflict(this.scope, this.afterRename(file, holder)),
    );
  }

  /** A lock in a renamed project names the old paths, so they are translated. A lock in a copy of a project is not. */
  private afterRename(file: string, { job, tree, origin }: Holder): LockScope {
    const [own = ''] = this.dirs;
    if (!origin || this.dirs.length === 1 || !isInside(own, file) || origin.dir === own || isDirectory(origin.dir))
      return { job, tree };
    const moved = (path: string): string =>
      isInside(origin.top, path) ? resolve(this.top, relative(origin.top, path)) : path;
    return { job: moved(job), tree: tree && moved(tree) };
  }
}

function allLocks(dirs: readonly string[]): { file: string; holder: Holder }[] {
  const files = dirs.flatMap((dir) => listDir(dir).flatMap((name) => (name.endsWith('.json') ? join(dir, name) : [])));
  return files.flatMap((file) => {
    const holder: Holder | null = fs.readJsonSync(file, { throws: false });
    return holder ? { file, holder } : [];
  });
}

/** What the live runs of a project hold. */
export function liveLocks(root: string): LockScope[] {
  return allLocks(lockDirs(root)).flatMap(({ holder }) => (isAlive(holder.owner) ? holder : []));
}

/** The directories of the jobs that are writing to the work tree which holds `dir`. */
export function jobsWritingAround(dir: string): string[] {
  return liveLocks(dir).flatMap(({ job, tree }) => (tree === treeTop(dir) ? job : []));
}

/** Like `jobsWritingAround`, plus the work tree's jobs that write to a separate checkout. */
export function jobsWorkingFor(dir: string): string[] {
  return liveLocks(dir).flatMap(({ job, tree }) => (tree && [tree, treeTop(job)].includes(treeTop(dir)) ? job : []));
}

function remove(lockFile: string): void {
  for (const file of [lockFile, childrenFile(lockFile)]) fs.rmSync(file, { force: true });
}

function conflict(a: LockScope, b: LockScope): boolean {
  return a.job === b.job || (a.tree !== undefined && a.tree === b.tree);
}

function busyError(scope: LockScope, { job, owner, since }: Holder): UserError {
  const who = `pid ${owner.pid}, since ${formatTime(since)}`;
  const message =
    job === scope.job
      ? `${basename(job)} is already running (${who}).`
      : `Another job, ${basename(job)}, is working in this tree (${who}).`;
  return new UserError(
    message,
    `Wait for it to end, or end it with \`kill ${owner.pid}\`; it can be resumed.${job === scope.job ? '' : ' With --worktree, jobs can share a repository.'}`,
  );
}

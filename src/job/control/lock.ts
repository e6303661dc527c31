import { randomUUID } from 'node:crypto';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import { UserError } from '../../system/errors.js';
import { listDir, writeAtomic } from '../../system/files.js';
import { stateDir, treeTop } from '../../system/paths.js';
import { OWN_MARK } from '../../system/process/process.js';
import { ProcessFamily } from '../../system/process/process-family.js';
import { identify, isAlive, type ProcessId } from '../../system/process/process-table.js';
import { formatTime } from '../../system/text.js';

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
}

const locksDir = (): string => join(stateDir(), 'locks');
const childrenFile = (lockFile: string): string => lockFile.replace(/\.json$/, '.children');

/**
 * One run per job, and one writer per work tree. Each run announces itself in a file of its own and then looks for
 * rivals, so a stale lock is never "taken over" and two runs cannot both win.
 */
export class Lock {
  private readonly file = join(locksDir(), `${randomUUID()}.json`);
  private readonly since = Date.now();

  private constructor(private scope: LockScope) {}

  static async take(scope: LockScope): Promise<Lock> {
    const lock = new Lock(scope);
    await lock.announce(scope, () => lock.release());
    return lock;
  }

  /** Which tree a job writes to is known only once it has been read, which needs the lock on the job. */
  async addTree(tree: string): Promise<void> {
    const held = this.scope;
    await this.announce({ ...held, tree }, () => this.write(held));
  }

  private write(scope: LockScope): void {
    this.scope = scope;
    const holder: Holder = { ...scope, owner: identify(process.pid), since: this.since, mark: OWN_MARK };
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
      // The mark in its environment still identifies it.
    }
  }

  /** Ends what killed runs left working on this job or tree. Resolves to the number of processes. */
  async endOrphans(): Promise<number> {
    let ended = 0;
    for (const { file, holder } of this.rivals().filter(({ holder }) => !isAlive(holder.owner))) {
      const family = new ProcessFamily({ mark: holder.mark });
      const children = fs.existsSync(childrenFile(file)) ? fs.readFileSync(childrenFile(file), 'utf8') : '';
      for (const [, pid, started = ''] of children.matchAll(/^(\d+) (.+)$/gm))
        family.add({ pid: Number(pid), started });
      ended += await family.end();
      remove(file);
    }
    return ended;
  }

  release(): void {
    remove(this.file);
  }

  private rivals(): { file: string; holder: Holder }[] {
    return allLocks().filter(({ file, holder }) => file !== this.file && conflict(this.scope, holder));
  }
}

function allLocks(): { file: string; holder: Holder }[] {
  return listDir(locksDir()).flatMap((name) => {
    const file = join(locksDir(), name);
    const holder: Holder | null = name.endsWith('.json') ? fs.readJsonSync(file, { throws: false }) : null;
    return holder ? { file, holder } : [];
  });
}

/** The directories of the jobs that are writing to the work tree which holds `dir`. */
export function jobsWritingAround(dir: string): string[] {
  return allLocks().flatMap(({ holder: { job, tree, owner } }) => (tree === treeTop(dir) && isAlive(owner) ? job : []));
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

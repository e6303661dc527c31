import { setTimeout as sleep } from 'node:timers/promises';
import { execaSync } from 'execa';
import { type ProcessEntry, type ProcessId, type ProcessTable, processTable } from './process-table.js';

const GRACE_MS = 3000;

export interface FamilyOptions {
  /** Text in the environment that every descendant inherits, even a descendant that becomes a daemon. */
  mark: string;
  /** Pids that existed before the first member started. They are skipped, to save reading them. */
  strangers?: ReadonlySet<number>;
  table?: ProcessTable;
}

/** The processes that ralphss started and all their descendants, even descendants that moved to a new session. */
export class ProcessFamily {
  private readonly known = new Map<number, string>();
  private readonly groups = new Set<number>();
  private readonly table: ProcessTable;

  constructor(private readonly options: FamilyOptions) {
    this.table = options.table ?? processTable;
  }

  add({ pid, started }: ProcessId): void {
    this.known.set(pid, started);
  }

  /** Adds a child that was spawned a moment ago as the leader of a new group. */
  addLeader(child: ProcessId): void {
    this.add(child);
    this.groups.add(child.pid);
  }

  /** Lists the live members and remembers them, because a process cannot be traced once its parent has exited. */
  members(): ProcessEntry[] {
    const all = this.table.list(this.options.strangers).filter(({ pid }) => pid !== process.pid);
    const marked = new Set(this.table.marked(pidsOf(all), this.options.mark));
    const found = new Map<number, ProcessEntry>();
    const belongs = ({ pid, started, parent, group }: ProcessEntry): boolean =>
      this.known.get(pid) === started ||
      marked.has(pid) ||
      found.has(parent) ||
      found.has(group) ||
      this.groups.has(group);
    for (let size = -1; size !== found.size; ) {
      size = found.size;
      for (const entry of all) if (belongs(entry)) found.set(entry.pid, entry);
    }
    for (const entry of found.values()) this.add(entry);
    return [...found.values()];
  }

  /** Sends SIGTERM to every member, and SIGKILL after a grace period. Resolves to the number of members. */
  async end(): Promise<number> {
    if (process.platform === 'win32') return this.kill();
    const asked = new Set<number>();
    const deadline = Date.now() + GRACE_MS;
    for (let alive = this.members(); alive.length > 0; alive = this.members()) {
      const overdue = Date.now() - deadline;
      // A process stuck in the kernel cannot be ended, and must not hang the run.
      if (overdue > 1000) break;
      for (const { pid } of alive) {
        if (overdue > 0) send(pid, 'SIGKILL');
        else if (!asked.has(pid)) send(pid, 'SIGTERM');
        asked.add(pid);
      }
      await sleep(20);
    }
    return asked.size;
  }

  /** Kills every member at once, for when ralphss is exiting and cannot wait. */
  kill(): number {
    if (process.platform === 'win32') {
      // Windows gives no start times, so a pid is trusted only if this process spawned it.
      const leaders = [...this.groups].filter((pid) => this.table.find(pid));
      for (const pid of leaders) execaSync('taskkill', ['/pid', String(pid), '/t', '/f'], { reject: false });
      return leaders.length;
    }
    const alive = this.members();
    for (const { pid } of alive) send(pid, 'SIGKILL');
    return alive.length;
  }
}

const pidsOf = (entries: ProcessEntry[]): number[] => entries.map(({ pid }) => pid);

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // The process has just exited.
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { execaSync } from 'execa';
import { type ProcessEntry, type ProcessId, type ProcessTable, processTable } from './process-table.js';

const GRACE_MS = 3000;

export interface FamilyOptions {
  /** Text in the environment that every descendant inherits, and so a daemon too. */
  mark: string;
  /** Pids that were there before the family was, which saves reading them. */
  strangers?: ReadonlySet<number>;
  table?: ProcessTable;
}

/** Processes that we started, with all that descend from them, whichever session they moved to. */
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

  /** The live members. Each is remembered, since it cannot be traced once its parent has gone. */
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

  /** Asks every member to end and kills those that do not. Resolves to how many there were. */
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

  /** For when there is no time to ask. */
  kill(): number {
    if (process.platform === 'win32') {
      // With no start times there, only children of this very process are known to be ours.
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
    // It has just ended by itself.
  }
}

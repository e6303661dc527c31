import { setTimeout as sleep } from 'node:timers/promises';
import fs from 'fs-extra';
import { isFile, writeAtomic } from '../../system/files.js';

/** A file must have been left alone this long, or it may be half written. */
const SETTLE_MS = 1500;
const POLL_MS = 50;

export interface QueuedTask {
  /** A task file's absolute path, or a fixed name for a timer tick or a message. */
  id: string;
  path?: string;
  /** The text of a task posted over HTTP. It is kept here because `git clean` can delete the task's file. */
  text?: string;
  /** A watched file's content when it was last seen, kept for the same reason. */
  bytes?: Buffer;
}

function mayBeHalfWritten({ path, text }: QueuedTask): boolean {
  const stat = path && text === undefined && fs.statSync(path, { throwIfNoEntry: false });
  // The absolute value keeps a file with a time far in the future from waiting until that time.
  return !!stat && Math.abs(Date.now() - stat.mtimeMs) < SETTLE_MS;
}

/** Holds tasks in order of arrival, and never gives the same task to two workers at once. */
export class Backlog {
  private readonly waiting = new Map<string, QueuedTask>();
  private readonly taken = new Set<string>();
  private isClosed = false;

  /** With `drains`, the backlog closes once it is empty. It also closes when `signal` aborts. */
  constructor(
    private readonly drains: boolean,
    private readonly signal: AbortSignal,
  ) {}

  get size(): number {
    return this.waiting.size;
  }

  add(task: QueuedTask): void {
    this.waiting.set(task.id, task);
  }

  /** Puts back the waiting files that are gone, and returns their paths. */
  restore(): string[] {
    const gone = [...this.waiting.values()].filter(({ id, bytes }) => bytes && !this.taken.has(id) && !isFile(id));
    for (const { id, bytes = '' } of gone) writeAtomic(id, bytes);
    return gone.map(({ id }) => id);
  }

  /** Waits for the next task. Resolves to undefined once the backlog is closed. */
  async take(): Promise<QueuedTask | undefined> {
    while (!this.isClosed && !this.signal.aborted && !(this.drains && this.size === 0)) {
      for (const task of this.waiting.values()) {
        if (this.taken.has(task.id) || mayBeHalfWritten(task)) continue;
        this.waiting.delete(task.id);
        this.taken.add(task.id);
        return task;
      }
      await sleep(POLL_MS);
    }
    return undefined;
  }

  release({ id }: QueuedTask): void {
    this.taken.delete(id);
  }

  close(): void {
    this.isClosed = true;
  }
}

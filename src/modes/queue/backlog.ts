export interface QueuedTask {
  /** A task file's absolute path, or a fixed name for a timer tick or a message. */
  id: string;
  path?: string;
  /** The text of a task posted over HTTP. It is kept here because `git clean` can delete the task's file. */
  text?: string;
}

/** Holds tasks in order of arrival, and never gives the same task to two workers at once. */
export class Backlog {
  private readonly waiting = new Map<string, QueuedTask>();
  private readonly taken = new Set<string>();
  private readonly sleepers: (() => void)[] = [];
  /** Counts task files that are still being written. */
  private beingWritten = 0;
  private isClosed = false;

  /** With `drains`, the backlog closes once it is empty. */
  constructor(private readonly drains: boolean) {}

  get size(): number {
    return this.waiting.size;
  }

  add(task: QueuedTask): void {
    this.waiting.set(task.id, task);
    this.wake();
  }

  /** Keeps a draining backlog open until the returned function is called. */
  hold(): () => void {
    this.beingWritten++;
    return () => {
      this.beingWritten--;
      this.wake();
    };
  }

  /** Waits for the next task. Resolves to undefined once the backlog is closed. */
  async take(): Promise<QueuedTask | undefined> {
    while (!this.isClosed) {
      for (const task of this.waiting.values()) {
        if (this.taken.has(task.id)) continue;
        this.waiting.delete(task.id);
        this.taken.add(task.id);
        return task;
      }
      if (this.drains && this.beingWritten === 0 && this.waiting.size === 0) return undefined;
      await new Promise<void>((resolve) => this.sleepers.push(resolve));
    }
    return undefined;
  }

  release({ id }: QueuedTask): void {
    this.taken.delete(id);
    this.wake();
  }

  close(): void {
    this.isClosed = true;
    this.wake();
  }

  private wake(): void {
    for (const wake of this.sleepers.splice(0)) wake();
  }
}

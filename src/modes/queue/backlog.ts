export interface QueuedTask {
  /** A file's absolute path, or a name for a tick of the clock. */
  id: string;
  path?: string;
  /** Of a posted task, whose file is in the job and so within reach of `git clean`. */
  text?: string;
}

/** Tasks in the order of their arrival. None is ever with two workers. */
export class Backlog {
  private readonly waiting = new Map<string, QueuedTask>();
  private readonly taken = new Set<string>();
  private sleepers: (() => void)[] = [];
  /** Files that are still being written. */
  private promised = 0;
  private isClosed = false;

  /** With `drains`, it closes by itself once nothing is left. */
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
    this.promised++;
    return () => {
      this.promised--;
      this.wake();
    };
  }

  /** The next task, as soon as there is one; nothing once the backlog is closed. */
  async take(): Promise<QueuedTask | undefined> {
    while (!this.isClosed) {
      for (const task of this.waiting.values()) {
        if (this.taken.has(task.id)) continue;
        this.waiting.delete(task.id);
        this.taken.add(task.id);
        return task;
      }
      if (this.drains && this.promised === 0 && this.waiting.size === 0) return undefined;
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
    const sleepers = this.sleepers;
    this.sleepers = [];
    for (const sleeper of sleepers) sleeper();
  }
}

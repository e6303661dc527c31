import {
  forgetFreshContext,
  takeMessages,
  takeOrders,
  waitingOrRestored,
  wantsFreshContext,
} from '../../job/control/inbox.js';
import type { Ending } from '../../job/journal/ending.js';
import type { StepContext } from '../context.js';

const POLL_MS = 200;
const STOPPED: Ending = { reason: 'stopped', message: 'You asked it to stop.' };

type SteeringContext = StepContext & { availability: { tryAgainNow(): void } };

/** Takes the user's orders and messages during a run. */
export class Steering {
  private isStopping = false;
  private isPausing = false;
  private waiting = new Map<string, string>();
  private waking = new AbortController();
  private abort: (ending: Ending) => void = () => {};
  /** Whether a worker is answering the messages. */
  isAnswering = false;
  /** Wakes a mode that may be idle when a message or a request arrives. */
  onMessage: (() => void) | undefined;

  constructor(private readonly run: SteeringContext) {}

  /** Polls for the user's orders until the signal `until` aborts. */
  async listen(abort: (ending: Ending) => void, until: AbortSignal): Promise<void> {
    this.abort = abort;
    const timer = setInterval(() => this.poll(), POLL_MS);
    await new Promise((resolve) => until.addEventListener('abort', resolve));
    clearInterval(timer);
  }

  /** Aborts when the user says to go on, or the run ends. */
  get wakeSignal(): AbortSignal {
    return AbortSignal.any([this.run.signal, this.waking.signal]);
  }

  /** The ending to use if the user has asked the run to stop after the current turn. */
  get stopRequest(): Ending | undefined {
    return this.isStopping ? STOPPED : undefined;
  }

  /** Waits while the run is paused, and returns whether it was. Edits made during a pause are the user's. */
  async hold(): Promise<boolean> {
    this.poll();
    const { run } = this;
    if (!this.isPausing) return false;
    while (this.isPausing && !this.isStopping && !run.signal.aborted)
      await run.clock.sleepUntil(run.clock.now() + POLL_MS, this.wakeSignal);
    return true;
  }

  pause(): void {
    this.isPausing = true;
    this.run.recorder.emit({ type: 'order', order: 'pause' });
  }

  /** Restores inbox files that a turn deleted, as `git clean` does. Call this before reading the inbox. */
  restoreInbox(): void {
    if (this.waiting.size > 0) waitingOrRestored(this.run.job.dir, this.waiting);
    this.waiting.clear();
  }

  /** Moves waiting messages from the inbox to the journal, after which the user can no longer edit them. */
  collect(): void {
    const { run } = this;
    this.restoreInbox();
    takeMessages(
      run.job.dir,
      (message) => run.state.dialogue.messages.has(message.id) || run.recorder.emit({ type: 'message', ...message }),
    );
    if (!wantsFreshContext(run.job.dir)) return;
    run.recorder.emit({ type: 'sessions-cleared' });
    forgetFreshContext(run.job.dir);
  }

  private poll(): void {
    const { run } = this;
    for (const order of takeOrders(run.job.dir, run.recorder.runId)) {
      run.recorder.emit({ type: 'order', order });
      if (order === 'stop-now') this.abort(STOPPED);
      else if (order === 'stop') this.isStopping = true;
      else this.isPausing = order === 'pause';
      if (order !== 'resume') continue;
      this.isStopping = false;
      run.availability.tryAgainNow();
      this.waking.abort();
      this.waking = new AbortController();
    }
    if (this.isStopping && run.state.openTurns.size === 0) this.abort(STOPPED);
    this.waiting = waitingOrRestored(run.job.dir, this.waiting);
    if (this.waiting.size > 0) this.onMessage?.();
  }
}

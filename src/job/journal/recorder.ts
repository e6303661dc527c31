import { randomUUID } from 'node:crypto';
import { awakeNow, type Clock } from '../../system/clock.js';
import type { EventBody, EventSink, JobEvent, Notice } from './events.js';
import { Journal } from './journal.js';
import { JobState } from './state.js';

export interface RecorderOptions {
  jobDir: string;
  clock: Clock;
  sink: EventSink;
  /** The journal could not be written. The event still reaches the state and the sink. */
  onFault(error: unknown): void;
}

const SMALLEST_JUMP_MS = 10_000;

/** The part of the recorder that most of the engine needs. */
export type Reporter = Pick<Recorder, 'emit' | 'notice' | 'report'>;

/** The one way that a run tells what happened: to the journal, to the state and to whoever listens. */
export class Recorder {
  readonly runId: string = randomUUID();
  readonly state: JobState;
  private journal: Journal | undefined;
  private mayBeTorn = true;
  /** The wall clock and the time awake, at the last event. */
  private last: { wall: number; awake: number } | undefined;
  private readonly noticed = new Set<string>();

  constructor(private readonly options: RecorderOptions) {
    this.state = JobState.read(options.jobDir);
  }

  emit(body: EventBody): void {
    if (body.type === 'notice') {
      // A notice is given once in a run, however many turns repeat it.
      if (this.noticed.has(body.message)) return;
      this.noticed.add(body.message);
    }
    if (body.type !== 'clock-jump') this.noteClockJump();
    this.last = { wall: this.options.clock.now(), awake: awakeNow() };
    const event: JobEvent = { ...body, time: new Date(this.options.clock.now()).toISOString(), run: this.runId };
    try {
      // Opened late, so that a run that is refused leaves no trace.
      this.journal ??= new Journal(this.options.jobDir);
      if (this.mayBeTorn) this.journal.endTornLine();
      this.journal.append(event);
      this.mayBeTorn = false;
    } catch (error) {
      this.mayBeTorn = true;
      this.options.onFault(error);
    }
    this.state.apply(event);
    this.options.sink(event);
  }

  /** Elapsed time is counted between events, so time that the machine spent asleep must be marked to be left out. */
  noteClockJump(): void {
    if (!this.last) return;
    const awakeMs = Math.round(awakeNow() - this.last.awake);
    if (Math.abs(this.options.clock.now() - this.last.wall - awakeMs) > SMALLEST_JUMP_MS)
      this.emit({ type: 'clock-jump', awakeMs });
  }

  notice(level: Notice['level'], message: string): void {
    this.emit({ type: 'notice', level, message });
  }

  /** A warning that the user must still see in the morning. */
  report(message: string): void {
    this.emit({ type: 'notice', level: 'warning', message, lasting: true });
  }

  restoreJournal(): void {
    this.journal?.restore();
  }

  close(): void {
    this.journal?.close();
  }
}

import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import fs from 'fs-extra';
import { awakeNow, type Clock } from '../../system/clock.js';
import { unlessMissing, writeAtomic } from '../../system/files.js';
import { journalFile } from '../layout.js';
import type { EventBody, EventSink, JobEvent, Notice } from './events.js';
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

/** The one way that a run tells what happened: to the journal, the state and the sink. It needs the job's lock. */
export class Recorder {
  readonly runId: string = randomUUID();
  readonly state: JobState;
  private readonly path: string;
  private fd: number | undefined;
  private mayBeTorn = true;
  /** The wall clock and the time awake, at the last event. */
  private last: { wall: number; awake: number } | undefined;
  private readonly noticed = new Set<string>();

  constructor(private readonly options: RecorderOptions) {
    this.state = JobState.read(options.jobDir);
    this.path = journalFile(options.jobDir);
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
    this.append(event);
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

  /** Writes the journal back if its file was deleted or replaced: the open descriptor still has all of it. */
  restoreJournal(): void {
    if (this.fd === undefined) return;
    const { ino, size } = fs.fstatSync(this.fd);
    if (unlessMissing(() => fs.statSync(this.path))?.ino === ino) return;
    const content = Buffer.alloc(size);
    fs.readSync(this.fd, content, 0, size, 0);
    writeAtomic(this.path, content);
    this.close();
    this.fd = fs.openSync(this.path, 'a+');
  }

  close(): void {
    if (this.fd !== undefined) fs.closeSync(this.fd);
  }

  private append(event: JobEvent): void {
    try {
      // The journal is opened late, so that a run that is refused leaves no trace.
      if (this.fd === undefined) fs.ensureDirSync(dirname(this.path));
      this.fd ??= fs.openSync(this.path, 'a+');
      // A line that a crash or a full disk tore is ended first, so that it does not swallow this event.
      if (this.mayBeTorn && endsInMidLine(this.fd)) fs.appendFileSync(this.fd, '\n');
      fs.appendFileSync(this.fd, `${JSON.stringify(event)}\n`);
      this.mayBeTorn = false;
    } catch (error) {
      this.mayBeTorn = true;
      this.options.onFault(error);
    }
  }
}

function endsInMidLine(fd: number): boolean {
  const { size } = fs.fstatSync(fd);
  const last = Buffer.from('\n');
  if (size > 0) fs.readSync(fd, last, 0, 1, size - 1);
  return last.toString() !== '\n';
}

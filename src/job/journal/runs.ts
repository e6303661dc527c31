import type { Remembered } from '../settings/remembered.js';
import { type EventOf, type JobEvent, phasesReopenedBy } from './events.js';

interface RunState extends EventOf<'run-start'> {
  id: string;
  isPaused?: boolean;
  turns: number;
  end?: EventOf<'run-end'>;
}

/** How the job's runs began and ended, and how long they took. */
export class RunLayer {
  /** The latest run. */
  run?: RunState;
  firstRunId?: string;
  remembered?: Remembered;
  /** The messages with which earlier runs ended. */
  readonly endings = new Set<string>();
  /** The warnings of all runs that belong in the summary and the report. */
  readonly warnings = new Set<string>();
  readonly billedKeys = new Set<string>();
  /** The user has changed the job since its last run, so that run proves nothing about the final tree. */
  isReopened = false;
  lastUpdateId?: string;
  /** How the work ended, if it is finished. A new turn of work or a failed gate clears this. */
  workDone?: { message: string; checksHash?: string };
  wait?: EventOf<'wait'>;
  /** A gate or a hook has begun and not ended. */
  isInScript = false;
  /** The time of all runs together, up to the last event. */
  elapsedMs = 0;
  lastEventAt?: string;

  apply(event: JobEvent): void {
    this.countTime(event);
    this.isReopened ||= phasesReopenedBy(event).length > 0;
    switch (event.type) {
      case 'run-start':
        this.firstRunId ??= event.run;
        this.remembered = event.remembered ?? this.remembered;
        this.run = { ...event, id: event.run, turns: 0 };
        this.wait = undefined;
        this.isReopened = false;
        break;
      case 'run-end':
        this.isInScript = false;
        if (this.run) this.run.end = event;
        this.endings.add(event.message);
        if (event.reason === 'gate') this.workDone = undefined;
        else if (event.reason === 'done' || event.workDone)
          this.workDone = { message: event.workDone ?? event.message, checksHash: event.checksHash };
        this.wait = undefined;
        break;
      case 'turn-start':
        this.isInScript = false;
        this.wait = undefined;
        if (!event.step) this.workDone = undefined;
        if (this.run) this.run.turns++;
        break;
      case 'turn-end':
        this.elapsedMs += event.unrecordedMs ?? 0;
        break;
      case 'gate-start':
      case 'step-start':
        this.isInScript = true;
        break;
      case 'gate-end':
      case 'step-end':
        this.isInScript = false;
        break;
      case 'branch':
        // A job that is pushed before it has run must give its branches the same names on every machine.
        this.firstRunId ??= event.run;
        break;
      case 'order':
        if (this.run && (event.order === 'pause' || event.order === 'resume'))
          this.run.isPaused = event.order === 'pause';
        break;
      case 'plan-updated':
        this.lastUpdateId = event.id;
        this.isReopened ||= event.hasNewChecks;
        break;
      case 'notice':
        if (event.lasting) this.warnings.add(event.message);
        if (event.apiKey) this.billedKeys.add(event.apiKey);
        break;
      case 'wait':
        this.wait = event;
        break;
    }
  }

  /** Time never runs backwards here, though the reader may deliver an agent's output after later events. */
  private countTime(event: JobEvent): void {
    if (event.run !== this.run?.id) this.lastEventAt = event.time;
    else if (event.type === 'clock-jump') {
      this.elapsedMs += event.awakeMs;
      this.lastEventAt = event.time;
    } else if (this.lastEventAt && event.time > this.lastEventAt) {
      this.elapsedMs += Date.parse(event.time) - Date.parse(this.lastEventAt);
      this.lastEventAt = event.time;
    }
  }
}

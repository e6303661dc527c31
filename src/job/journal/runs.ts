import type { ProcessId } from '../../system/process/process-table.js';
import type { JobKind } from '../kinds.js';
import type { Remembered } from '../settings/remembered.js';
import type { WrittenSettings } from '../settings/setting-table.js';
import type { EventOf, JobEvent, Part } from './events.js';

export interface RunState {
  id: string;
  owner: ProcessId;
  started: string;
  kind: JobKind;
  flags?: WrittenSettings;
  part?: Part;
  isPaused?: boolean;
  turns: number;
  end?: EventOf<'run-end'>;
}

/** How the job's runs began and ended, folded from the journal. */
export class Runs {
  latest?: RunState;
  firstRunId?: string;
  remembered?: Remembered;
  /** The messages with which earlier runs ended. */
  readonly endings = new Set<string>();
  /** The warnings of all runs that belong in the summary and the report. */
  readonly warnings = new Set<string>();
  /** The user has changed the job since its last run, so that run proves nothing about the final tree. */
  isReopened = false;
  lastUpdateId?: string;
  /** How the work ended, if it is finished. A new turn of work or a failed gate clears this. */
  workDone?: { message: string; checksHash?: string };
  wait?: EventOf<'wait'>;
  /** A gate or a hook has begun and not ended. */
  isInScript = false;

  apply(event: JobEvent): void {
    switch (event.type) {
      case 'run-start':
        this.firstRunId ??= event.run;
        this.remembered = event.remembered ?? this.remembered;
        this.latest = {
          id: event.run,
          owner: event.owner,
          started: event.time,
          kind: event.kind,
          flags: event.flags,
          part: event.part,
          turns: 0,
        };
        this.wait = undefined;
        this.isReopened = false;
        break;
      case 'run-end':
        this.isInScript = false;
        if (this.latest) this.latest.end = event;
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
        if (this.latest) this.latest.turns++;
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
        if (this.latest && (event.order === 'pause' || event.order === 'resume'))
          this.latest.isPaused = event.order === 'pause';
        break;
      case 'undo':
        if (event.stage !== 'cancelled') this.isReopened = true;
        break;
      case 'plan-updated':
        this.lastUpdateId = event.id;
        this.isReopened ||= event.hasNewChecks || event.reopened.length > 0;
        break;
      case 'notice':
        if (event.lasting) this.warnings.add(event.message);
        break;
      case 'wait':
        this.wait = event;
        break;
    }
  }
}

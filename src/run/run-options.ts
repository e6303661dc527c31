import type { OtherMachines } from '../engine/loop/other-machines.js';
import type { JobPlace } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { EventSink, Part } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import type { BudgetUse } from '../job/journal/usage.js';
import type { Overview } from '../job/overview.js';
import type { Remembered } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import type { Mode } from '../modes/mode.js';
import type { Clock } from '../system/clock.js';

export interface RunOptions {
  job: JobPlace;
  flags?: WrittenSettings;
  /** Flags for this run alone. They win over `flags` and are not recorded, so no later run repeats them. */
  passingFlags?: WrittenSettings;
  /** Ignore the settings files and the environment. */
  onlyFlags?: boolean;
  /** Replaces the mode of the job's kind. */
  mode?: Mode;
  acceptEdits?: boolean;
  part?: Part;
  /** Other machines work on the job too. */
  otherMachines?: OtherMachines;
  /** The job's place in a series of jobs that share one budget and one ending. */
  series?: { elsewhere: BudgetUse; isFollowed: boolean; after?: string; remembered?: Remembered };
  /** The folder of held-out tests. It is not a setting, because settings are written where an agent can read them. */
  holdout?: string;
  /** Redo a discussion from that round on. */
  fromRound?: number;
  /** Answer the queued messages, and do nothing else. */
  onlyMessages?: boolean;
  /** Settle what a killed run left, and do nothing else. */
  onlyRecovery?: boolean;
  /** Rebase and prove a finished job's accepted work so that it can land, with no agent. */
  onlyLanding?: boolean;
  /** Reuse the last run's flags, as is always done for `onlyMessages`. */
  asBefore?: boolean;
  /** Forget the kept sessions. */
  fresh?: boolean;
  onEvent?: EventSink;
  signal?: AbortSignal;
  clock?: Clock;
  /** Writes the body of a pull request. */
  reportOf?(overview: Overview): Promise<string>;
}

export interface Outcome extends Ending {
  exitCode: number;
  overview: Overview;
  state: JobState;
  /** The job had been finished before, and nothing was run. */
  alreadyDone: boolean;
}

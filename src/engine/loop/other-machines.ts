import type { Reporter } from '../../job/journal/recorder.js';
import type { JobState } from '../../job/journal/state.js';
import type { Refusal } from '../../system/git/git.js';

/** How a run keeps in step with other machines that work on its job at the same time. */
export interface OtherMachines {
  /** Publishes what this run has spent, and adds the other machines' spending to the state. */
  shareSpend(run: { state: JobState; recorder: Pick<Reporter, 'notice'> }): Promise<void>;
  /** Returns the commit at which the shared branch stands. */
  tipOf(branch: string): Promise<string | undefined>;
  /** Moves the shared branch to `commit`. A refusal may mean that another machine landed first. */
  land(branch: string, commit: string, state: JobState): Promise<Refusal>;
}

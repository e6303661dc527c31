import type { Reporter } from '../../../job/journal/recorder.js';
import type { History } from '../../../system/git/history.js';
import type { Checkpoint, Owner } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';

export interface RescueContext {
  workspace: Workspace;
  recorder: Pick<Reporter, 'report'>;
  /** Where plain copies of the user's files go. */
  copiesDir: string;
}

/** A turn, a gate or a hook that has just ended. */
export interface FinishedStep {
  /** To begin a sentence with: "Turn 3". */
  label: string;
  owner: Exclude<Owner, 'user'>;
  before: Checkpoint;
  history: History;
  task?: string;
  /** It deleted the job's folder, as `git clean -fdx` does. */
  hasDeletedJob?: boolean;
  /** After a crash: the last sign of life of the agent. */
  agentGoneBy?: number;
  /** Paths that changed for another reason than the step. */
  spared?: ReadonlySet<string>;
}

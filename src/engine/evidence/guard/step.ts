import type { Reporter } from '../../../job/journal/recorder.js';
import type { History } from '../../../system/git/history.js';
import type { GitTrace } from '../agents-git.js';
import type { Checkpoint, Owner } from '../checkpoints/checkpoint.js';
import type { Workspace } from '../workspace.js';

export interface GuardContext {
  workspace: Workspace;
  recorder: Pick<Reporter, 'report'>;
  /** Where plain copies of destroyed files go. */
  copiesDir: string;
}

/** A turn, a gate or a hook that has just ended. */
export interface FinishedStep {
  /** To begin a sentence with: "Turn 3". */
  label: string;
  owner: Exclude<Owner, 'user'>;
  before: Checkpoint;
  history: History;
  /** What the agent's git did. Only a turn has one. */
  trace?: GitTrace;
  task?: string;
  /** What came back after the last try at the same task. To destroy it again is what the agent means to do. */
  rescuedBefore?: readonly string[];
  /** It deleted the job's folder, as `git clean -fdx` does. */
  hasDeletedJob?: boolean;
  /** After a crash: the last sign of life of the agent. */
  agentGoneBy?: number;
  /** Paths that changed for another reason than the step. */
  spared?: ReadonlySet<string>;
}

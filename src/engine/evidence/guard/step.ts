import type { History } from '../../../system/git/history.js';
import type { GitTrace } from '../agents-git.js';
import type { Checkpoint, Owner } from '../checkpoints/checkpoint.js';

/** A turn, a gate or a hook that has just ended. */
export interface FinishedStep {
  /** Begins a sentence in a report, as in "Turn 3". */
  label: string;
  owner: Exclude<Owner, 'user'>;
  before: Checkpoint;
  after: Checkpoint;
  history: History;
  /** What the agent's git did. Only turns are traced. */
  trace?: GitTrace;
  task?: string;
  /** Files that were put back after the last try at this task. If the agent deletes them again, it means to. */
  rescuedBefore?: readonly string[];
  /** The step deleted the job's folder, as `git clean -fdx` does. */
  hasDeletedJob?: boolean;
  /** Set after a crash, to the time of the agent's last heartbeat. */
  agentGoneBy?: number;
  /** Paths that changed for another reason than the step. */
  spared?: ReadonlySet<string>;
}

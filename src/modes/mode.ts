import type { Access, Agent } from '../agents/agent.js';
import type { WorktreeContext } from '../checkouts/worktrees.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { Part } from '../job/journal/events.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Lab } from '../proof/lab/lab.js';

/** What a mode may ask of the run: turns, worktrees and more workers. */
export interface ModeContext extends WorktreeContext {
  part: Part;
  lab: Lab;
  /** Makes another worker in the same workspace, with separate variables and notes. */
  anotherWorker(): this;
}

/** What to ask next, and when it is done. Limits, budget, resume and views come with the engine. */
export interface Mode {
  access: Access;
  /** Every agent that the mode may call, so that a missing agent is reported before the first turn. */
  agents(job: Job, settings: Settings): Agent[];
  run(run: ModeContext): Promise<Ending>;
  /** Proves the work again after the closing steps. Undefined means that the earlier ending stands. */
  proveAgain?(run: ModeContext): Promise<Ending | undefined>;
}

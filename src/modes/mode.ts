import type { Access, Agent } from '../agents/agent.js';
import type { Run } from '../engine/run.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { Settings } from '../job/settings/setting-table.js';

/** What to ask next, and when it is done. Limits, budget, resume and views come with the engine. */
export interface Mode {
  access: Access;
  /** All that it may call, so that a missing one is reported before the first turn. */
  agents(job: Job, settings: Settings): Agent[];
  run(run: Run): Promise<Ending>;
  /** After closing steps. Nothing means that the ending stands. */
  proveAgain?(run: Run): Promise<Ending | undefined>;
}

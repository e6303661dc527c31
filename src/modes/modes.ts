import type { Access, Agent } from '../agents/agent.js';
import { agentChain } from '../agents/registry.js';
import type { Run } from '../engine/run.js';
import type { Ending } from '../job/ending.js';
import type { Job } from '../job/job.js';
import type { Settings } from '../job/setting-table.js';
import { runDiscussion } from './discussion.js';
import { runPhases } from './phases.js';

/** What differs from one kind of job to the next. Limits, budget, resume and views come with the engine. */
export interface Mode {
  access: Access;
  /** All that it may call, so that a missing one is reported before the first turn. */
  agents(job: Job, settings: Settings): Agent[];
  run(run: Run): Promise<Ending>;
}

const MODES: Record<Job['kind'], Mode> = {
  loop: {
    access: 'work',
    agents: ({ phases }, settings) =>
      [...new Set(phases.map(({ agent }) => agent))].flatMap((own) => agentChain(settings, own)),
    run: runPhases,
  },
  disc: {
    access: 'read-only',
    agents: ({ rounds }, settings) =>
      [...new Set(rounds.map(({ agent }) => agent))].flatMap((own) => agentChain(settings, own)),
    run: runDiscussion,
  },
};

export const modeOf = ({ kind }: Job): Mode => MODES[kind];

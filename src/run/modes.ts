import type { Access, Agent } from '../agents/agent.js';
import { agentChain } from '../agents/registry.js';
import { runEvent, stepsOf } from '../engine/loop/steps.js';
import type { Run } from '../engine/run.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { Settings } from '../job/settings/setting-table.js';
import { runPhases } from '../modes/plan/phases.js';
import { runPromptLoop, verifyAgain } from '../modes/prompt/prompt-loop.js';
import { runQueue } from '../modes/queue/queue.js';
import { runDiscussion } from '../modes/talk/discussion.js';

/** What differs from one kind of job to the next. Limits, budget, resume and views come with the engine. */
export interface Mode {
  access: Access;
  /** All that it may call, so that a missing one is reported before the first turn. */
  agents(job: Job, settings: Settings): Agent[];
  run(run: Run): Promise<Ending>;
  /** After closing steps. Nothing means that the ending stands. */
  proveAgain?(run: Run): Promise<Ending | undefined>;
}

const promptMode: Mode = {
  access: 'work',
  agents: (job, settings) => (job.kind === 'pipeline' ? [] : agentChain(settings)),
  run: runPromptLoop,
  proveAgain: (run) => verifyAgain(run, 'the closing steps'),
};

const MODES: Record<Job['kind'], Mode> = {
  loop: {
    access: 'work',
    agents: ({ phases }, settings) =>
      [...new Set([...phases.map(({ agent }) => agent), ...(settings.review ? [settings.review] : [])])].flatMap(
        (own) => agentChain(settings, own),
      ),
    run: runPhases,
    proveAgain: runPhases,
  },
  prompt: promptMode,
  pipeline: promptMode,
  queue: { ...promptMode, run: runQueue },
  disc: {
    access: 'read-only',
    agents: ({ rounds }, settings) =>
      [...new Set(rounds.map(({ agent }) => agent))].flatMap((own) => agentChain(settings, own)),
    run: runDiscussion,
  },
};

/** A kind's mode, with the job's lifecycle steps around it. */
export function modeOf({ kind }: Job): Mode {
  const mode = MODES[kind];
  return {
    access: mode.access,
    agents: (job, settings) => [
      ...mode.agents(job, settings),
      ...stepsOf(job, settings).flatMap(({ prompt, agent }) => (prompt ? agentChain(settings, agent) : [])),
    ],
    async run(run) {
      let ending = (await runEvent(run, 'run-start')) ?? (await mode.run(run));
      const { stepCount, turnCount } = run.state;
      const closing = run.interruption ?? (await runEvent(run, 'run-end'));
      const mayHaveChanged = run.state.stepCount !== stepCount || run.state.turnCount !== turnCount;
      // Work is proven on its final tree, and a closing step can change that.
      if (ending.reason === 'done')
        ending = closing ?? (mayHaveChanged ? await mode.proveAgain?.(run) : undefined) ?? ending;
      if (ending.reason !== 'done' && !run.interruption) await runEvent(run, 'failure');
      return ending;
    },
  };
}

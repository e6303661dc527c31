import { agentChain } from '../agents/registry.js';
import { runEvent, stepsOf } from '../engine/loop/steps.js';
import type { Job } from '../job/job.js';
import { exitCodeOf } from '../job/journal/ending.js';
import type { KindTraits } from '../job/kinds.js';
import { traitsOf } from '../job/kinds.js';
import { namedReviewer } from '../job/review-scope.js';
import { runDiscussion } from '../modes/discussion/discussion.js';
import type { Mode } from '../modes/mode.js';
import { runPhases } from '../modes/plan/phases.js';
import { verifyAgain } from '../modes/prompt/loop-check.js';
import { runPromptLoop } from '../modes/prompt/prompt-loop.js';
import { runQueue } from '../modes/queue/queue.js';

const promptMode: Mode = {
  access: 'work',
  agents: (job, settings) => (traitsOf(job).hasOwnTurn ? agentChain(settings) : []),
  run: runPromptLoop,
  proveAgain: (run) => verifyAgain(run, 'the closing steps'),
};

const MODES: Record<KindTraits['mode'], Mode> = {
  plan: {
    access: 'work',
    agents: ({ phases }, settings) =>
      [...new Set([...phases.map(({ agent }) => agent), ...[namedReviewer(settings) ?? []].flat()])].flatMap((own) =>
        agentChain(settings, own),
      ),
    run: runPhases,
    proveAgain: runPhases,
  },
  prompt: promptMode,
  queue: { ...promptMode, run: runQueue },
  discussion: {
    access: 'read-only',
    agents: ({ rounds }, settings) =>
      [...new Set(rounds.map(({ agent }) => agent))].flatMap((own) => agentChain(settings, own)),
    run: runDiscussion,
  },
};

/** A kind's mode, with the job's lifecycle steps around it. */
export function modeOf(job: Pick<Job, 'kind'>): Mode {
  const mode = MODES[traitsOf(job).mode];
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
      if (exitCodeOf(ending) !== 0 && !run.interruption) await runEvent(run, 'failure');
      return ending;
    },
  };
}

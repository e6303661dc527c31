import pLimit from 'p-limit';
import { agentChain } from '../agents/registry.js';
import { parseAgentStatus } from '../engine/turn/agent-status.js';
import { startOrRemove } from '../job/control/remove.js';
import { MAIN } from '../job/journal/events.js';
import { placeOf } from '../job/load.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Mode } from '../modes/mode.js';
import { doubtOf, proveLoopWork, strictRefusal } from '../modes/prompt/loop-check.js';
import { loopPrompt } from '../modes/prompt/prompt-loop.js';
import { beginPhase } from '../proof/prove-work.js';
import { draftPromptJob } from '../scaffold/prompt-draft.js';
import { writeJob } from '../scaffold/write.js';
import { UserError } from '../system/errors.js';
import { type Agent, type AgentResult, adopt } from './agent.js';
import { type Outcome, outcomeOf, type Running } from './jobs.js';
import type { StopCondition } from './stop.js';
import { VerifiedLoop, type VerifyCompletion } from './verified-loop.js';

export interface LoopOptions extends Running {
  prompt: string;
  /** A name as for `--agent`, or an agent that you wrote yourself. */
  agent?: string | Agent;
  /** Judges each turn. Without it, the loop ends unverified when the agent says that it is done. */
  verifyCompletion?: VerifyCompletion<AgentResult>;
  /** The loop stops when any of the conditions holds. The default is 20 iterations. */
  stopWhen?: StopCondition | StopCondition[];
}

export interface LoopOutcome extends Outcome {
  /** The agent's final message in the last iteration. */
  text: string;
}

/** Jobs are created one at a time, so that two loops with the same prompt do not pick the same folder. */
const oneAtATime = pLimit(1);

/** Runs a prompt in a fresh context, again and again. It rejects only if it cannot start, or a callback throws. */
export async function runLoop(options: LoopOptions): Promise<LoopOutcome> {
  const { prompt, agent, cwd = process.cwd(), verifyCompletion, onEvent, signal } = options;
  if (!prompt?.trim()) throw new UserError('runLoop has no prompt.', 'Say what the agent should do.');
  const conditions = [options.stopWhen ?? []].flat();
  // The caller's stop conditions and `verifyCompletion` replace the defaults of --max-iterations and --max-stalls.
  const settings = {
    ...(conditions.length > 0 && { 'max-iterations': 0 }),
    ...((conditions.length > 0 || verifyCompletion) && { 'max-stalls': 0 }),
    ...options.settings,
    ...(typeof agent === 'string' && { agent }),
  };
  const loop = new VerifiedLoop<AgentResult>({
    originalPrompt: prompt,
    stopWhen: conditions,
    verifyCompletion: verifyCompletion ?? (({ result }) => ({ complete: parseAgentStatus(result.text).exit === true })),
    resultOf: ({ text, usage }) => ({ text, usage }),
  });
  const agentsFor = (chosen: Settings): ReturnType<Mode['agents']> =>
    typeof agent === 'object' ? [adopt(agent)] : agentChain(chosen);
  let isDoubted = false;
  const mode: Mode = {
    access: 'work',
    agents: (_job, chosen) => agentsFor(chosen),
    async run(run) {
      await beginPhase(run, MAIN, run.job.title);
      const ending = await loop.run(run, {
        access: 'work',
        cap: () => run.settings.maxIterations ?? 0,
        agents: () => agentsFor(run.settings),
        prove: async () => proveLoopWork(run),
        prompt: (facts) => loopPrompt(run.job, run.settings, { ...facts, workDir: run.workspace.dir }),
      });
      isDoubted = doubtOf(run) !== undefined;
      return (ending.reason === 'done' && strictRefusal(run)) || ending;
    },
  };
  const job = await oneAtATime(async () => {
    const draft = draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: prompt }], settings });
    await writeJob(draft);
    return placeOf(draft.dir, cwd);
  });
  const outcome = await startOrRemove(job, () => outcomeOf({ job, mode, flags: settings, onEvent, signal }));
  loop.rethrow();
  const verified = outcome.verified || (outcome.reason === 'done' && verifyCompletion !== undefined && !isDoubted);
  return { ...outcome, verified, iterations: loop.results.length, text: loop.results.at(-1)?.text ?? '' };
}

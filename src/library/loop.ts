import pLimit from 'p-limit';
import type { Agent as EngineAgent } from '../agents/agent.js';
import { agentChain } from '../agents/registry.js';
import { iterate } from '../engine/loop/iterate.js';
import { parseAgentStatus } from '../engine/turn/agent-status.js';
import { startOrRemove } from '../job/control/remove.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import { MAIN } from '../job/journal/events.js';
import { placeOf } from '../job/load.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Mode, ModeContext } from '../modes/mode.js';
import { doubtOf, proveLoopWork, strictRefusal } from '../modes/prompt/loop-check.js';
import { loopPrompt } from '../modes/prompt/prompt-loop.js';
import { beginPhase } from '../proof/prove-work.js';
import { draftPromptJob } from '../scaffold/prompt-draft.js';
import { writeJob } from '../scaffold/write.js';
import { unlessAborted } from '../system/abort.js';
import { UserError } from '../system/errors.js';
import { plural } from '../system/text.js';
import { type Agent, type AgentResult, adopt } from './agent.js';
import { type Outcome, outcomeOf, type Running } from './jobs.js';
import { type StopCondition, stopEnding, usageOf, type VerifyCompletion } from './stop.js';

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

const saysItIsDone: VerifyCompletion<AgentResult> = ({ result }) => ({
  complete: !!parseAgentStatus(result.text).exit,
});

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
  const loop = new JudgedLoop(options, conditions);
  const job = await oneAtATime(async () => {
    const draft = draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: prompt }], settings });
    await writeJob(draft);
    return placeOf(draft.dir, cwd);
  });
  const outcome = await startOrRemove(job, () => outcomeOf({ job, mode: loop, flags: settings, onEvent, signal }));
  if (loop.thrown) throw loop.thrown.error;
  const verified = outcome.verified || (outcome.reason === 'done' && !!verifyCompletion && !loop.isDoubted);
  return { ...outcome, verified, iterations: loop.results.length, text: loop.results.at(-1)?.text ?? '' };
}

/** The mode of a loop that ends when the caller's judge is satisfied, or when a stop condition holds. */
class JudgedLoop implements Mode {
  readonly access = 'work';
  readonly results: AgentResult[] = [];
  isDoubted = false;
  /** An error from a caller's function. It is kept to be thrown later, as the engine would turn it into an ending. */
  thrown: { error: unknown } | undefined;
  private isComplete = false;
  private unjudged: AgentResult | undefined;
  /** Failed turns that reported nothing, which do not make the cost unknown. */
  private silentFailures = 0;

  constructor(
    private readonly options: LoopOptions,
    private readonly conditions: readonly StopCondition[],
  ) {}

  readonly agents = (_job: Job, settings: Settings): EngineAgent[] =>
    typeof this.options.agent === 'object' ? [adopt(this.options.agent)] : agentChain(settings);

  readonly run = async (run: ModeContext): Promise<Ending> => {
    await beginPhase(run, MAIN, run.job.title);
    const { ending } = await iterate(run, {
      phase: MAIN,
      access: 'work',
      isOpenEnded: true,
      cap: () => run.settings.maxIterations ?? 0,
      agents: () => this.agents(run.job, run.settings),
      prompt: (facts) => loopPrompt(run.job, run.settings, { ...facts, workDir: run.workspace.dir }),
      workLeft: () => !this.isComplete,
      prove: async () => proveLoopWork(run),
      afterTurn: ({ text, usage, failure }) => {
        if (failure && !usage) this.silentFailures++;
        this.unjudged = failure ? undefined : { text, usage };
        if (this.unjudged) this.results.push(this.unjudged);
      },
      lifecycle: {
        before: async () => undefined,
        after: () =>
          unlessAborted(this.judge(run), run.signal).catch((error: unknown): Ending => {
            if (!run.interruption) this.thrown = { error };
            return run.interruption ?? { reason: 'stopped', message: 'A callback threw an error.' };
          }),
      },
    });
    this.isDoubted = doubtOf(run) !== undefined;
    const message = `Done after ${plural(this.results.length, 'iteration')}.`;
    return ending ?? strictRefusal(run) ?? { reason: 'done', message };
  };

  private async judge({ notes, state }: ModeContext): Promise<Ending | undefined> {
    const { prompt: originalPrompt, verifyCompletion = saysItIsDone } = this.options;
    const [result, iteration] = [this.unjudged, this.results.length];
    if (result) {
      const allResults = [...this.results];
      const { complete, reason } = await verifyCompletion({ result, iteration, allResults, originalPrompt });
      this.isComplete = complete;
      if (complete) return undefined;
      if (reason) notes.set('verdict', { template: 'not-complete', data: { reason } });
    }
    const usage = usageOf({ ...state.spend, unpricedTurns: state.spend.unpricedTurns - this.silentFailures });
    return stopEnding(this.conditions, { iteration, usage });
  }
}

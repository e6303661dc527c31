import type { ToolSet } from 'ai';
import { adopt } from '../library/agent.js';
import { outcomeOf } from '../library/jobs.js';
import type { StopCondition } from '../library/stop.js';
import { VerifiedLoop } from '../library/verified-loop.js';
import type { Mode } from '../modes/mode.js';
import { withScratchJob } from '../scaffold/scratch-job.js';
import { RalphContextManager } from './context-manager.js';
import { Conversation, type Request } from './conversation.js';
import { type LoopStream, loopStream } from './loop-stream.js';
import { modelIdOf } from './sdk-call.js';
import { iterationCountIs } from './stop.js';
import type {
  Iteration,
  Outcome,
  RalphLoopAgentCallParameters,
  RalphLoopAgentResult,
  RalphLoopAgentSettings,
  RalphLoopSettings,
} from './types.js';

/** A model's error must reach the caller at once, and only the caller's stop conditions may end the loop. */
const FLAGS = { 'on-failure': 'stop', 'max-wait': 0, 'max-stalls': 0, 'keep-awake': false };

/** Calls a model, with its tools, until `verifyCompletion` is satisfied or a stop condition holds. */
export class RalphLoopAgent<TOOLS extends ToolSet = ToolSet> {
  readonly version = 'ralph-agent-v1';
  /** The settings without the tools' types. Those matter only to the caller, so they are cast back onto the results. */
  private readonly given: RalphLoopSettings;
  private readonly manager: RalphContextManager | null;

  /** `TOOLS` is not inferred, so that an agent with any tools can be assigned to a plain `RalphLoopAgent`. */
  constructor(settings: RalphLoopAgentSettings<NoInfer<TOOLS>>) {
    this.given = settings as unknown as RalphLoopSettings;
    this.manager = settings.contextManagement ? new RalphContextManager(settings.contextManagement) : null;
  }

  get id(): string | undefined {
    return this.given.id;
  }

  get tools(): TOOLS {
    return this.given.tools as TOOLS;
  }

  /** Null without `contextManagement`. */
  getContextManager(): RalphContextManager | null {
    return this.manager;
  }

  /** Rejects with any error from the model or from a callback. */
  loop(request: RalphLoopAgentCallParameters): Promise<Outcome<TOOLS>> {
    return this.run(request) as unknown as Promise<Outcome<TOOLS>>;
  }

  /**
   * Iterate the result for the text of every iteration; leaving early aborts the loop. Await it for the last
   * iteration's stream.
   */
  stream(request: RalphLoopAgentCallParameters): LoopStream<TOOLS> {
    return loopStream(this.settings, request, (streamed) => this.run(streamed)) as unknown as LoopStream<TOOLS>;
  }

  private get settings(): RalphLoopSettings {
    const conditions = [this.given.stopWhen ?? []].flat();
    return { ...this.given, stopWhen: conditions.length > 0 ? conditions : iterationCountIs(10) };
  }

  private async run(request: Request): Promise<RalphLoopAgentResult> {
    const { settings, manager } = this;
    const { stopWhen, verifyCompletion, onIterationStart, onIterationEnd } = settings;
    const { prompt, abortSignal, preserveContext, startIteration = 0 } = request;
    if (!Number.isInteger(startIteration) || startIteration < 0)
      throw new RangeError(`startIteration cannot be ${startIteration}. Give a whole number, from 0.`);
    if (!preserveContext) manager?.clear();
    const model = modelIdOf(settings.model);
    const conversation = new Conversation(settings, request, manager);
    let began = 0;
    const loop: VerifiedLoop<Iteration> = new VerifiedLoop<Iteration>({
      originalPrompt: prompt,
      startIteration,
      // The conditions need a larger context than the engine has, which `widen` supplies.
      stopWhen: stopWhen as StopCondition | StopCondition[],
      widen: (progress) => ({ ...progress, model, allResults: [...loop.results], totalUsage: conversation.totalUsage }),
      verifyCompletion: verifyCompletion ?? (() => ({ complete: false })),
      resultOf: () => conversation.last as Iteration,
      onRejection(reason) {
        conversation.feedback = reason;
      },
      onStart(iteration) {
        began = Date.now();
        return onIterationStart?.({ iteration });
      },
      onEnd: (iteration, result) => onIterationEnd?.({ iteration, duration: Date.now() - began, result }),
    });
    const mode: Mode = {
      // The tools are the caller's, so ralphss has no checkout to lock or to watch.
      access: 'read-only',
      agents: () => [],
      run(run) {
        const agent = adopt({
          name: 'ai',
          model,
          run: (call) => conversation.turn(loop.iteration + 1, call, run.render),
        });
        return loop.run(run, {
          access: 'read-only',
          cap: () => 0,
          agents: () => [agent],
          prompt: ({ guidance }) => ({ header: 'LOOP', text: run.render('prompt/go-on', { guidance }) }),
        });
      },
    };
    const { reason, message, fix } = await withScratchJob('Loop', (job) =>
      outcomeOf({ job, mode, flags: FLAGS, onlyFlags: true, signal: abortSignal }),
    );
    // No iteration has seen the last feedback, so it is saved for a later call with `preserveContext`.
    if (conversation.feedback)
      manager?.addChangeLogEntry({ type: 'observation', summary: `Not complete: ${conversation.feedback}` });
    loop.rethrow();
    const isAborted = reason !== 'done' && abortSignal?.aborted;
    if (conversation.fault && !isAborted) throw conversation.fault.error;
    if (reason === 'error' || reason === 'failures') throw new Error(message);
    const result = loop.results.at(-1);
    const { inputTokens = 0, outputTokens = 0 } = conversation.totalUsage;
    return {
      text: result?.text ?? '',
      iterations: loop.iteration,
      completionReason: reason === 'done' ? 'verified' : isAborted ? 'aborted' : 'max-iterations',
      reason: reason === 'budget' && fix ? `${message} ${fix}` : loop.verdict?.reason,
      result: result as Iteration,
      allResults: loop.results,
      totalUsage: { ...conversation.totalUsage, inputTokens, outputTokens, totalTokens: inputTokens + outputTokens },
    };
  }
}

import { setImmediate } from 'node:timers/promises';
import type { ToolSet } from 'ai';
import { stopEnding } from '../library/stop.js';
import { unlessAborted } from '../system/abort.js';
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
    const { prompt, abortSignal = new AbortController().signal, preserveContext, startIteration = 0 } = request;
    if (!Number.isInteger(startIteration) || startIteration < 0)
      throw new RangeError(`startIteration cannot be ${startIteration}. Give a whole number, from 0.`);
    if (!preserveContext) manager?.clear();
    const conversation = new Conversation(settings, { ...request, abortSignal }, manager);
    const allResults: Iteration[] = [];
    let reason: string | undefined;

    /** A callback or a tool may ignore the signal, and must not delay an abort. */
    const step = <Result>(start: () => Result | Promise<Result>): Promise<Result> => {
      abortSignal.throwIfAborted();
      return unlessAborted(Promise.resolve(start()), abortSignal);
    };

    async function iterate(): Promise<'verified' | 'max-iterations'> {
      for (let iteration = startIteration + 1; ; iteration++) {
        const began = Date.now();
        await step(() => settings.onIterationStart?.({ iteration }));
        const result = await step(() => conversation.turn(iteration));
        allResults.push(result);
        await step(() => settings.onIterationEnd?.({ iteration, duration: Date.now() - began, result }));
        const facts = { iteration, allResults: [...allResults] };
        const verdict = await step(() => settings.verifyCompletion?.({ ...facts, result, originalPrompt: prompt }));
        reason = verdict?.reason;
        if (verdict?.complete) return 'verified';
        conversation.feedback = reason;
        const { usage, totalUsage } = conversation;
        const progress = { ...facts, usage, totalUsage, model: modelIdOf(settings.model) };
        const ending = await step(() => stopEnding([settings.stopWhen ?? []].flat(), progress));
        if (ending?.fix) reason = `${ending.message} ${ending.fix}`;
        if (ending) return 'max-iterations';
        // A model that answers without any I/O would otherwise keep timers, and so an abort, from ever running.
        await setImmediate();
      }
    }

    const completionReason = await iterate()
      .catch((error: unknown) => (abortSignal.aborted ? ('aborted' as const) : Promise.reject(error)))
      .finally(() => {
        // No iteration has seen the last feedback, so it is saved for a later call with `preserveContext`.
        const { feedback } = conversation;
        if (feedback) manager?.addChangeLogEntry({ type: 'observation', summary: `Not complete: ${feedback}` });
      });
    const { inputTokens = 0, outputTokens = 0 } = conversation.totalUsage;
    return {
      text: allResults.at(-1)?.text ?? '',
      iterations: startIteration + allResults.length,
      completionReason,
      reason,
      result: allResults.at(-1) as Iteration,
      allResults,
      totalUsage: { ...conversation.totalUsage, inputTokens, outputTokens, totalTokens: inputTokens + outputTokens },
    };
  }
}

import { PassThrough } from 'node:stream';
import { generateText, type LanguageModel, type ModelMessage, type StepResult, stepCountIs, type ToolSet } from 'ai';
import { streamTurn, usageFrom } from '../agents/api/sdk.js';
import { addUsage, NO_USAGE, totalTokens } from '../job/journal/usage.js';
import type { Render } from '../job/templates.js';
import { type AgentCall, type AgentResult, adopt } from '../library/agent.js';
import { outcomeOf } from '../library/jobs.js';
import { iterationCountIs, type StopCondition } from '../library/stop.js';
import { VerifiedLoop, type VerifyCompletion } from '../library/verified-loop.js';
import type { Mode } from '../modes/mode.js';
import { withScratchJob } from '../scaffold/scratch-job.js';
import { type ContextManagement, History } from './history.js';

/** One iteration, by the SDK's own names. */
type Iteration = Pick<Awaited<ReturnType<typeof generateText>>, 'text' | 'finishReason' | 'usage' | 'totalUsage'> &
  Pick<StepResult<ToolSet>, 'toolCalls' | 'toolResults' | 'response'> & { steps: StepResult<ToolSet>[] };

export interface RalphLoopSettings {
  model: LanguageModel;
  instructions?: string;
  tools?: ToolSet;
  /** Any one stops the loop. The default is 10 iterations. */
  stopWhen?: StopCondition | StopCondition[];
  verifyCompletion?: VerifyCompletion<Iteration>;
  onIterationStart?(event: { iteration: number }): unknown;
  onIterationEnd?(event: { iteration: number; duration: number; result: Iteration }): unknown;
  contextManagement?: ContextManagement;
  onContextSummarized?(event: { iteration: number; summarizedIterations: number; tokensSaved: number }): unknown;
}

export interface RalphLoopResult {
  text: string;
  iterations: number;
  /** Any stop condition is `max-iterations`. */
  completionReason: 'verified' | 'max-iterations' | 'aborted';
  /** What `verifyCompletion` last said, or why a limit could not be kept. */
  reason?: string;
  /** Missing if it was aborted in its first iteration. */
  result?: Iteration;
  allResults: Iteration[];
  totalUsage: { inputTokens: number; outputTokens: number; totalTokens: number };
}

interface Request {
  prompt: string;
  abortSignal?: AbortSignal;
}

type TextStream = AsyncGenerator<string, RalphLoopResult>;

const STEPS_PER_ITERATION = 20;
/** A model's error is the caller's to see at once, and only their conditions end the loop. */
const FLAGS = { 'on-failure': 'stop', 'max-wait': 0, 'max-stalls': 0, 'keep-awake': false };

/** The turns of one loop. */
class Conversation {
  readonly results: Iteration[] = [];
  fault: { error: unknown } | undefined;
  private readonly history: History;

  constructor(
    private readonly settings: RalphLoopSettings,
    private readonly request: Request & { onDelta?(text: string): void },
  ) {
    this.history = new History(request.prompt);
  }

  async turn({ prompt, signal, onEvent }: AgentCall, render: Render): Promise<AgentResult> {
    const { model, instructions, tools, contextManagement, onContextSummarized } = this.settings;
    const { onDelta } = this.request;
    let usage = NO_USAGE;
    const summarise = async (transcript: string): Promise<string> => {
      const { text, totalUsage } = await generateText({
        model,
        prompt: render('prompt/summarise', { goal: this.request.prompt, transcript }),
        abortSignal: signal,
      });
      usage = usageFrom(totalUsage);
      return render('prompt/summary', { text });
    };
    try {
      const shrunk = contextManagement && (await this.history.shrink(contextManagement, summarise));
      if (shrunk) await onContextSummarized?.({ iteration: this.results.length + 1, ...shrunk });
      const nudge: ModelMessage[] = this.results.length > 0 ? [{ role: 'user', content: prompt }] : [];
      const messages = [...this.history.messages, ...nudge];
      const asked = {
        model,
        system: instructions,
        tools,
        messages,
        maxRetries: 2,
        stopWhen: stepCountIs(STEPS_PER_ITERATION),
        abortSignal: signal,
      };
      const made = onDelta ? await streamTurn(asked, { onEvent, onDelta }) : await generateText(asked);
      const [steps, totalUsage] = [await made.steps, await made.totalUsage];
      const {
        text,
        finishReason,
        usage: lastUsage,
        toolCalls,
        toolResults,
        response,
      } = steps.at(-1) as StepResult<ToolSet>;
      this.results.push({ text, finishReason, usage: lastUsage, totalUsage, toolCalls, toolResults, response, steps });
      this.history.add([...nudge, ...response.messages]);
      // The engine gets no text, in which it would look for a status block.
      return { text: '', usage: addUsage(usage, usageFrom(totalUsage)) };
    } catch (error) {
      this.fault = { error };
      throw error;
    }
  }
}

/** Calls a model, with its tools, until `verifyCompletion` is satisfied or a stop condition holds. */
export class RalphLoopAgent {
  constructor(private readonly settings: RalphLoopSettings) {}

  /** Rejects with the model's error, or a callback's. */
  loop(request: Request): Promise<RalphLoopResult> {
    return this.run(request);
  }

  /** The same loop, as the text of every iteration. Leaving early aborts it. */
  stream(request: Request): TextStream & { textStream: TextStream } {
    const textStream = this.streamText(request);
    // Code written for the SDK's own streams looks for it under that name.
    return Object.assign(textStream, { textStream });
  }

  private async *streamText({ prompt, abortSignal }: Request): TextStream {
    const [deltas, leaving] = [new PassThrough({ objectMode: true }), new AbortController()];
    const signal = AbortSignal.any([leaving.signal, ...(abortSignal ? [abortSignal] : [])]);
    const onDelta = (text: string): void => void (deltas.writable && deltas.write(text));
    const running = this.run({ prompt, abortSignal: signal, onDelta });
    const over = running.catch(() => {}).then(() => deltas.end());
    try {
      yield* deltas;
      return await running;
    } finally {
      leaving.abort();
      await over;
    }
  }

  private async run(request: Request & { onDelta?(text: string): void }): Promise<RalphLoopResult> {
    const { model, verifyCompletion, onIterationStart, onIterationEnd } = this.settings;
    const conditions = [this.settings.stopWhen ?? []].flat();
    const conversation = new Conversation(this.settings, request);
    let began = 0;
    const loop = new VerifiedLoop<Iteration>({
      originalPrompt: request.prompt,
      stopWhen: conditions.length > 0 ? conditions : iterationCountIs(10),
      verifyCompletion: verifyCompletion ?? (() => ({ complete: false })),
      resultOf: () => conversation.results.at(-1) as Iteration,
      onStart(iteration) {
        began = Date.now();
        return onIterationStart?.({ iteration });
      },
      onEnd: (iteration, result) => onIterationEnd?.({ iteration, duration: Date.now() - began, result }),
    });
    const mode: Mode = {
      // The tools are the caller's, so there is no tree of ours to lock or to watch.
      access: 'read-only',
      agents: () => [],
      run(run) {
        const id = typeof model === 'string' ? model : model.modelId;
        const agent = adopt({ name: 'ai', model: id, run: (call) => conversation.turn(call, run.render) });
        return loop.run(run, {
          access: 'read-only',
          cap: () => 0,
          agents: () => [agent],
          prompt: ({ guidance }) => ({ header: 'LOOP', text: run.render('prompt/go-on', { guidance }) }),
        });
      },
    };
    const { usage, reason, message, fix } = await withScratchJob('Loop', (job) =>
      outcomeOf({ job, mode, flags: FLAGS, onlyFlags: true, signal: request.abortSignal }),
    );
    loop.rethrow();
    const isAborted = reason !== 'done' && request.abortSignal?.aborted;
    if (conversation.fault && !isAborted) throw conversation.fault.error;
    if (reason === 'error' || reason === 'failures') throw new Error(message);
    const result = loop.results.at(-1);
    return {
      text: result?.text ?? '',
      iterations: loop.results.length,
      completionReason: reason === 'done' ? 'verified' : isAborted ? 'aborted' : 'max-iterations',
      reason: reason === 'budget' && fix ? `${message} ${fix}` : loop.verdict?.reason,
      result,
      allResults: loop.results,
      totalUsage: {
        inputTokens: usage.inputTokens + usage.cachedTokens,
        outputTokens: usage.outputTokens,
        totalTokens: totalTokens(usage),
      },
    };
  }
}

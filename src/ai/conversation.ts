import { generateText, type LanguageModelUsage, type ModelMessage } from 'ai';
import { usageFrom } from '../agents/api/sdk.js';
import { withCost } from '../agents/prices.js';
import { addTurn, NO_SPEND, totalTokens, type Usage } from '../job/journal/usage.js';
import { usageOf } from '../library/stop.js';
import { type RalphContextManager, render } from './context-manager.js';
import { callSdk, type Listener, modelIdOf } from './sdk-call.js';
import type { Iteration, RalphLoopAgentCallParameters, RalphLoopSettings } from './types.js';
import { addLanguageModelUsage, NOTHING_USED } from './usage.js';

export type Request = RalphLoopAgentCallParameters & { listener?: Listener };

const tokensIn = (messages: readonly ModelMessage[]): number => Math.ceil(JSON.stringify(messages).length / 4);

/** The messages of one loop: the prompt, perhaps a summary, and the later iterations. */
export class Conversation {
  /** It includes the calls that wrote summaries. */
  totalUsage: LanguageModelUsage = NOTHING_USED;
  /** Why the last iteration was not enough, until another iteration has been told. */
  feedback: string | undefined;
  private spend = NO_SPEND;
  private summary: ModelMessage[] = [];
  private readonly iterations: ModelMessage[][] = [];
  /** Summaries from earlier calls of `loop`. */
  private readonly earlierSummaries: string;

  constructor(
    private readonly settings: RalphLoopSettings,
    private readonly request: Request & { abortSignal: AbortSignal },
    private readonly manager: RalphContextManager | null,
  ) {
    this.earlierSummaries = manager?.getIterationSummariesContext() ?? '';
  }

  /** `totalUsage` as ralphss counts and prices it. */
  get usage(): Usage {
    return usageOf(this.spend);
  }

  private get messages(): ModelMessage[] {
    return [{ role: 'user', content: this.request.prompt }, ...this.summary, ...this.iterations.flat()];
  }

  async turn(iteration: number): Promise<Iteration> {
    this.manager?.setIteration(iteration);
    await this.shrink(iteration);
    // Programs written for ralph-loop-agent look for feedback in this form.
    const said = [this.feedback && `Feedback: ${this.feedback}`, iteration > 1 && render('prompt/go-on', {})];
    const nudge = said.flatMap((content): ModelMessage[] => (content ? [{ role: 'user', content }] : []));
    const result = await callSdk(this.settings, {
      ...this.request,
      messages: [...this.messages, ...nudge],
      context: [this.earlierSummaries, this.manager?.getChangeLogContext()].filter(Boolean).join('\n\n'),
    });
    this.feedback = undefined;
    this.iterations.push([...nudge, ...result.response.messages]);
    await this.count(result.totalUsage);
    return result;
  }

  private async count(used: LanguageModelUsage): Promise<void> {
    const [model, usage] = [modelIdOf(this.settings.model), usageFrom(used)];
    this.totalUsage = addLanguageModelUsage(this.totalUsage, used);
    // A call that reported no tokens was not free. Its cost is unknown, so that a limit on cost stops the loop.
    const priced = totalTokens(usage) > 0 ? await withCost({ name: 'ai', pricedAs: model }, { usage }, {}) : usage;
    this.spend = addTurn(this.spend, priced);
  }

  /** Folds the older iterations into the summary, if the conversation is over its budget. */
  private async shrink(iteration: number): Promise<void> {
    const { model, headers, contextManagement: config, onContextSummarized } = this.settings;
    if (!config) return;
    const { maxContextTokens = 150_000, recentIterationsToKeep = 2, enableSummarization = true } = config;
    const [before, count] = [tokensIn(this.messages), this.iterations.length - recentIterationsToKeep];
    if (before <= maxContextTokens || count <= 0) return;
    const older = [...this.summary, ...this.iterations.splice(0, count).flat()];
    if (!enableSummarization) return;
    const { text, totalUsage } = await generateText({
      model: config.summarizationModel ?? model,
      prompt: render('prompt/summarise', { goal: this.request.prompt, transcript: JSON.stringify(older) }),
      // A gateway may need the loop's headers on every call.
      headers: config.summarizationModel ? undefined : headers,
      abortSignal: this.request.abortSignal,
    });
    await this.count(totalUsage);
    this.manager?.addSummary(iteration - 1 - recentIterationsToKeep, older, text);
    this.summary = [{ role: 'user', content: render('prompt/summary', { text }) }];
    const tokensSaved = before - tokensIn(this.messages);
    await onContextSummarized?.({ iteration, summarizedIterations: count, tokensSaved });
  }
}

import { generateText, type LanguageModelUsage, type ModelMessage } from 'ai';
import { usageFrom } from '../agents/api/usage.js';
import type { Render } from '../job/templates.js';
import type { AgentCall, AgentResult } from '../library/agent.js';
import type { RalphContextManager } from './context-manager.js';
import { History } from './history.js';
import { callSdk, type Listener } from './sdk-call.js';
import type { Iteration, RalphLoopAgentCallParameters, RalphLoopSettings } from './types.js';
import { addLanguageModelUsage, NOTHING_USED } from './usage.js';

export type Request = RalphLoopAgentCallParameters & { listener?: Listener };

/** The turns of one loop. */
export class Conversation {
  last: Iteration | undefined;
  /** It includes the calls that wrote summaries. */
  totalUsage: LanguageModelUsage = NOTHING_USED;
  /** Why the last iteration was not enough. */
  feedback: string | undefined;
  fault: { error: unknown } | undefined;
  private readonly history: History;
  /** Summaries from earlier calls of `loop`. The summaries of this call are in `history`. */
  private readonly earlierSummaries: string;

  constructor(
    private readonly settings: RalphLoopSettings,
    private readonly request: Request,
    private readonly manager: RalphContextManager | null,
  ) {
    this.history = new History(request.prompt);
    this.earlierSummaries = manager?.getIterationSummariesContext() ?? '';
  }

  async turn(iteration: number, { prompt, signal }: AgentCall, render: Render): Promise<AgentResult> {
    try {
      this.manager?.setIteration(iteration);
      const forSummary = await this.shrink(iteration, signal, render);
      // Programs written for ralph-loop-agent look for feedback in this form.
      const said = [this.feedback && `Feedback: ${this.feedback}`, iteration > 1 && prompt];
      const nudge = said.flatMap((content): ModelMessage[] => (content ? [{ role: 'user', content }] : []));
      this.last = await callSdk(this.settings, {
        messages: [...this.history.messages, ...nudge],
        context: [this.earlierSummaries, this.manager?.getChangeLogContext()].filter(Boolean).join('\n\n'),
        abortSignal: signal,
        listener: this.request.listener,
      });
      this.feedback = undefined;
      this.history.add([...nudge, ...this.last.response.messages]);
      const usage = addLanguageModelUsage(forSummary, this.last.totalUsage);
      this.totalUsage = addLanguageModelUsage(this.totalUsage, usage);
      // The text is withheld, because the engine would look for a status block in it.
      return { text: '', usage: usageFrom(usage) };
    } catch (error) {
      this.fault = { error };
      throw error;
    }
  }

  /** Keeps the history within its budget. Resolves to the tokens that writing a summary used. */
  private async shrink(iteration: number, abortSignal: AbortSignal, render: Render): Promise<LanguageModelUsage> {
    const { model, contextManagement: config, onContextSummarized } = this.settings;
    let usage = NOTHING_USED;
    if (!config) return usage;
    const shrunk = await this.history.shrink(config, async (older) => {
      const { text, totalUsage } = await generateText({
        model: config.summarizationModel ?? model,
        prompt: render('prompt/summarise', { goal: this.request.prompt, transcript: JSON.stringify(older) }),
        // A gateway may need the loop's headers on every call.
        headers: config.summarizationModel ? undefined : this.settings.headers,
        abortSignal,
      });
      usage = totalUsage;
      this.manager?.addSummary(iteration - 1 - (config.recentIterationsToKeep ?? 2), older, text);
      return render('prompt/summary', { text });
    });
    if (shrunk) await onContextSummarized?.({ iteration, ...shrunk });
    return usage;
  }
}

import type { ModelMessage } from 'ai';
import type { RalphContextConfig } from './context-manager.js';

const tokensIn = (messages: readonly ModelMessage[]): number => Math.ceil(JSON.stringify(messages).length / 4);

/** The conversation of one loop: the prompt, perhaps a summary, and the later iterations. */
export class History {
  private summary: ModelMessage[] = [];
  private iterations: ModelMessage[][] = [];

  constructor(private readonly prompt: string) {}

  get messages(): ModelMessage[] {
    return [{ role: 'user', content: this.prompt }, ...this.summary, ...this.iterations.flat()];
  }

  add(iteration: ModelMessage[]): void {
    this.iterations.push(iteration);
  }

  /** Folds the older iterations into the summary, if the conversation is over the budget. */
  async shrink(
    { maxContextTokens = 150_000, recentIterationsToKeep = 2, enableSummarization = true }: RalphContextConfig,
    summarise: (older: ModelMessage[]) => Promise<string>,
  ): Promise<{ summarizedIterations: number; tokensSaved: number } | undefined> {
    const [before, count] = [tokensIn(this.messages), this.iterations.length - recentIterationsToKeep];
    if (before <= maxContextTokens || count <= 0) return undefined;
    const older = [...this.summary, ...this.iterations.slice(0, count).flat()];
    if (enableSummarization) this.summary = [{ role: 'user', content: await summarise(older) }];
    this.iterations = this.iterations.slice(count);
    return enableSummarization
      ? { summarizedIterations: count, tokensSaved: before - tokensIn(this.messages) }
      : undefined;
  }
}

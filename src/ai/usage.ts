import type { LanguageModelUsage, ToolSet } from 'ai';
import type { Iteration } from './types.js';

type Count = number | undefined;

export const NOTHING_USED: LanguageModelUsage = {
  inputTokens: 0,
  outputTokens: 0,
  totalTokens: 0,
  inputTokenDetails: { noCacheTokens: undefined, cacheReadTokens: undefined, cacheWriteTokens: undefined },
  outputTokenDetails: { textTokens: undefined, reasoningTokens: undefined },
};

/** A count that neither side reports stays unknown. */
export function addLanguageModelUsage(first: LanguageModelUsage, second: LanguageModelUsage): LanguageModelUsage {
  const both = (read: (usage: LanguageModelUsage) => Count): Count => {
    const [a, b] = [read(first), read(second)];
    return a === undefined ? b : a + (b ?? 0);
  };
  return {
    inputTokens: both((usage) => usage.inputTokens),
    outputTokens: both((usage) => usage.outputTokens),
    totalTokens: both((usage) => usage.totalTokens),
    inputTokenDetails: {
      noCacheTokens: both((usage) => usage.inputTokenDetails?.noCacheTokens),
      cacheReadTokens: both((usage) => usage.inputTokenDetails?.cacheReadTokens),
      cacheWriteTokens: both((usage) => usage.inputTokenDetails?.cacheWriteTokens),
    },
    outputTokenDetails: {
      textTokens: both((usage) => usage.outputTokenDetails?.textTokens),
      reasoningTokens: both((usage) => usage.outputTokenDetails?.reasoningTokens),
    },
  };
}

/** The usage of all the steps of a result. The result's `usage` field covers only the last step. */
export function aggregateStepUsage<TOOLS extends ToolSet>({
  steps,
  usage,
}: Pick<Iteration<TOOLS>, 'steps' | 'usage'>): LanguageModelUsage {
  const reported = steps.flatMap((step) => step.usage ?? []);
  return (reported.length > 0 ? reported : [usage]).reduce(addLanguageModelUsage, NOTHING_USED);
}

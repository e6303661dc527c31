// Counts and estimates of tokens.
import type { GenerateTextResult, LanguageModelUsage, ModelMessage, ToolSet } from 'ai';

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
}: Pick<GenerateTextResult<TOOLS, never>, 'steps' | 'usage'>): LanguageModelUsage {
  const reported = steps.flatMap((step) => step.usage ?? []);
  return (reported.length > 0 ? reported : [usage]).reduce(addLanguageModelUsage, NOTHING_USED);
}

const CHARACTERS_PER_TOKEN = 3.5;
/** The length of an image's or a file's data says little about its tokens. */
const TOKENS_PER_ATTACHMENT = 100;

export const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);

/** A guess from length, which errs on the high side for English. */
export const estimateTokens = (text: string): number => Math.ceil(text.length / CHARACTERS_PER_TOKEN);

export function estimateMessageTokens({ content }: ModelMessage): number {
  if (typeof content === 'string') return estimateTokens(content);
  return sum(
    content.map((part) => {
      if (part.type === 'image' || part.type === 'file') return TOKENS_PER_ATTACHMENT;
      return estimateTokens('text' in part ? part.text : JSON.stringify(part));
    }),
  );
}

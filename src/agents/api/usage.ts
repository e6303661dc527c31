import type { LanguageModelUsage } from 'ai';
import type { Usage } from '../../job/journal/usage.js';

export function usageFrom({ inputTokens = 0, outputTokens = 0, inputTokenDetails }: LanguageModelUsage): Usage {
  const cachedTokens = inputTokenDetails?.cacheReadTokens ?? 0;
  return { inputTokens: inputTokens - cachedTokens, cachedTokens, outputTokens };
}

import type { TaskCounts } from '../job/checklist.js';
import type { ShownSpend } from '../job/journal/usage.js';
import { formatDollars, formatDuration, plural } from '../system/text.js';

function formatTokens(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

export function formatCost({ cost, estimated, unpricedTurns }: ShownSpend): string {
  if (cost === null) return 'cost unknown';
  return `${unpricedTurns > 0 ? 'at least ' : ''}${formatDollars(cost)}${estimated ? ' (estimate)' : ''}`;
}

/** An agent that reports no tokens has still used some, so "0 tokens" is never shown. */
export function formatUse(spend: ShownSpend): string {
  return spend.tokens > 0 ? `${formatTokens(spend.tokens)} tokens · ${formatCost(spend)}` : formatCost(spend);
}

export function formatSpend(spend: ShownSpend, ms: number, billedKeys: readonly string[] = []): string {
  const billed = billedKeys.length > 0 ? ` · billed to an API key (${billedKeys.join(', ')})` : '';
  return `${plural(spend.turns, 'turn')} · ${formatDuration(ms)} · ${formatUse(spend)}${billed}`;
}

export const formatTasks = ({ open, done, skipped = 0 }: TaskCounts): string => `${done}/${open + done + skipped}`;

export function formatCacheShare({ inputTokens, cachedTokens }: ShownSpend): string {
  const input = inputTokens + cachedTokens;
  return input > 0 ? ` · ${Math.round((100 * cachedTokens) / input)}% of the input was read from cache` : '';
}

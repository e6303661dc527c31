// The stop conditions of `ralphss/ai`. Unlike those of `ralphss`, they also accept the context of ralph-loop-agent.
import type { LanguageModelUsage } from 'ai';
import { totalTokens } from '../job/journal/usage.js';
import { limit, type Progress } from '../library/stop.js';
import { type CostRates, calculateCost, getModelPricing } from './cost.js';
import type { RalphStopConditionContext } from './types.js';
import { NOTHING_USED } from './usage.js';

type Context = Omit<RalphStopConditionContext, 'allResults'> & { allResults?: unknown[] };
type Limit = (progress: Context | Progress) => boolean;

/** Undefined if the loop's model has reported no tokens. */
function usedSoFar(progress: Context | Progress): LanguageModelUsage | undefined {
  if ('usage' in progress && totalTokens(progress.usage) === 0) return undefined;
  if ('totalUsage' in progress) return progress.totalUsage;
  const { inputTokens, cachedTokens, outputTokens } = progress.usage;
  return {
    ...NOTHING_USED,
    inputTokens: inputTokens + cachedTokens,
    inputTokenDetails: { noCacheTokens: inputTokens, cacheReadTokens: cachedTokens, cacheWriteTokens: undefined },
    outputTokens,
    totalTokens: totalTokens(progress.usage),
  };
}

const tokenLimit = (most: number, kind: 'totalTokens' | 'inputTokens' | 'outputTokens'): Limit =>
  limit<Context>('budget', most, (progress) => {
    const used = usedSoFar(progress);
    return used && (used[kind] ?? 0);
  });

export const iterationCountIs = (count: number): Limit => limit<Context>('cap', count, ({ iteration }) => iteration);
export const tokenCountIs = (count: number): Limit => tokenLimit(count, 'totalTokens');
export const inputTokenCountIs = (count: number): Limit => tokenLimit(count, 'inputTokens');
export const outputTokenCountIs = (count: number): Limit => tokenLimit(count, 'outputTokens');

/** Stops at a cost in dollars. It is priced by the given rates, else as the named model, else as the loop's model. */
export function costIs(dollars: number, ratesOrModel?: CostRates | string): Limit {
  const given = typeof ratesOrModel === 'string' ? getModelPricing(ratesOrModel) : ratesOrModel;
  if (ratesOrModel && !given)
    throw new RangeError(`The price of ${ratesOrModel} is not known. Give costIs its rates instead of its name.`);
  return limit<Context>('budget', dollars, (progress) => {
    const used = usedSoFar(progress);
    if (given && used) return calculateCost(used, given);
    if ('usage' in progress) return progress.usage.cost;
    const rates = getModelPricing(progress.model);
    return rates && calculateCost(progress.totalUsage, rates);
  });
}

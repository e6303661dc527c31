/** What one turn used. */
export interface Usage {
  /** Leaves out the tokens that were read from a cache. */
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  /** US dollars. Missing when unknown, which is not the same as free. */
  cost?: number;
  /** The cost comes from a price table, not from the agent. */
  estimated?: boolean;
}

/** What many turns used. */
export interface Spend extends Required<Usage> {
  turns: number;
  /** Turns whose cost is unknown and so missing from `cost`. */
  unpricedTurns: number;
}

/** `Spend`, with a cost of null where none of it is known. */
export type ShownSpend = Omit<Spend, 'cost'> & { cost: number | null; tokens: number };

export const NO_USAGE: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
export const NO_SPEND: Spend = { ...NO_USAGE, cost: 0, estimated: false, turns: 0, unpricedTurns: 0 };

export function totalTokens({ inputTokens, cachedTokens, outputTokens }: Usage): number {
  return inputTokens + cachedTokens + outputTokens;
}

export function addUsage(sum: Usage, more: Usage): Usage {
  return {
    inputTokens: sum.inputTokens + more.inputTokens,
    cachedTokens: sum.cachedTokens + more.cachedTokens,
    outputTokens: sum.outputTokens + more.outputTokens,
    cost: more.cost === undefined ? sum.cost : (sum.cost ?? 0) + more.cost,
  };
}

/** The tokens of `total` that are not in `earlier`. */
export function usageSince(total: Usage, earlier: Usage): Usage {
  const since = (key: 'inputTokens' | 'cachedTokens' | 'outputTokens'): number =>
    Math.max(0, total[key] - earlier[key]);
  return {
    inputTokens: since('inputTokens'),
    cachedTokens: since('cachedTokens'),
    outputTokens: since('outputTokens'),
  };
}

export function addTurn(spend: Spend, usage: Usage = NO_USAGE): Spend {
  // This avoids a spread, which took a quarter of the time of reading a long journal.
  return {
    inputTokens: spend.inputTokens + usage.inputTokens,
    cachedTokens: spend.cachedTokens + usage.cachedTokens,
    outputTokens: spend.outputTokens + usage.outputTokens,
    cost: spend.cost + (usage.cost ?? 0),
    estimated: spend.estimated || Boolean(usage.estimated),
    turns: spend.turns + 1,
    unpricedTurns: spend.unpricedTurns + (usage.cost === undefined ? 1 : 0),
  };
}

export function shownSpend(spend: Spend): ShownSpend {
  const unknown = spend.unpricedTurns > 0 && spend.cost === 0;
  return { ...spend, cost: unknown ? null : Number(spend.cost.toFixed(6)), tokens: totalTokens(spend) };
}

export const shownUsage = (usage: Usage | undefined): ShownSpend => shownSpend(addTurn(NO_SPEND, usage));

export interface BudgetUse {
  cost: number;
  tokens: number;
  elapsedMs: number;
}

export const budgetUse = (amountOf: (key: keyof BudgetUse) => number): BudgetUse => ({
  cost: amountOf('cost'),
  tokens: amountOf('tokens'),
  elapsedMs: amountOf('elapsedMs'),
});

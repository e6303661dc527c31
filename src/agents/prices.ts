import { totalTokens, type Usage } from '../job/journal/usage.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Agent, AgentResult } from './agent.js';

type Prices = Settings['prices'];

/** From the user's `[prices]`, by model and then by agent; else from the offline table. */
async function priceOf(
  agent: Agent,
  model: string | undefined,
  usage: Usage,
  prices: Prices,
): Promise<number | undefined> {
  const { inputTokens, cachedTokens, outputTokens } = usage;
  const own = prices[model ?? ''] ?? prices[agent.model ?? ''] ?? prices[agent.name];
  if (own)
    return (inputTokens * own.input + cachedTokens * (own.cached ?? own.input) + outputTokens * own.output) / 1e6;
  if (!model) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const tokens = {
    input_tokens: inputTokens + cachedTokens,
    cache_read_tokens: cachedTokens,
    output_tokens: outputTokens,
  };
  // "provider/model" is priced as the model.
  return calcPrice(tokens, model.replace(/^.*\//, ''))?.total_price;
}

export async function hasPrice(agent: Agent, prices: Prices): Promise<boolean> {
  if (agent.reportsCost) return true;
  const sample = { inputTokens: 1, cachedTokens: 0, outputTokens: 1 };
  return agent.reportsTokens !== false && (await priceOf(agent, agent.pricedAs, sample, prices)) !== undefined;
}

/** A turn's usage, with an estimated cost if the agent gave only tokens and their price is known. */
export async function withCost(
  agent: Agent,
  { usage, byModel = {} }: AgentResult,
  prices: Prices,
): Promise<Usage | undefined> {
  if (!usage || usage.cost !== undefined) return usage;
  if (totalTokens(usage) === 0) return { ...usage, cost: 0 };
  const parts: [string | undefined, Usage][] =
    Object.keys(byModel).length > 0 ? Object.entries(byModel) : [[agent.pricedAs, usage]];
  let cost = 0;
  for (const [model, used] of parts) {
    // A helper model that the table lacks is priced as the main one.
    const price = (await priceOf(agent, model, used, prices)) ?? (await priceOf(agent, agent.pricedAs, used, prices));
    if (price === undefined) return usage;
    cost += price;
  }
  return { ...usage, cost, estimated: true };
}

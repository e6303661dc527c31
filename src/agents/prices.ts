import type { Usage } from '../job/journal/usage.js';
import { addUsage, NO_USAGE, totalTokens, usageSince } from '../job/journal/usage.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Agent, AgentResult, Requests } from './agent.js';

type Prices = Settings['prices'];
export type Priced = Pick<Agent, 'name' | 'model' | 'pricedAs'>;

/** Bare token totals are priced as requests of at most this size, which is below every long-context rate. */
const USUAL_REQUEST_TOKENS = 90_000;

/** The model itself, and then its earlier versions: gpt-6.3-astra, gpt-6.2-astra, and so on to gpt-6-astra. */
function lineageOf(model: string): string[] {
  const [, before, mark, minor, after] = /^(.*?-\d+)([.-])(\d)((?:-.*)?)$/.exec(model) ?? [];
  const earlier = Array.from({ length: Number(minor ?? 0) }, (_, at) => Number(minor) - 1 - at);
  return [model, ...earlier.map((number) => `${before}${number > 0 ? `${mark}${number}` : ''}${after}`)];
}

/** Looks in the user's `[prices]`, by model and then by agent, and then in the offline price table. */
async function priceOf(
  agent: Priced,
  { model, usage, count, writtenTokens = 0 }: Requests,
  prices: Prices,
  say?: (message: string) => void,
): Promise<number | undefined> {
  const { inputTokens, cachedTokens, outputTokens } = usage;
  const own = prices[[model, agent.model, agent.name].find((key) => key && Object.hasOwn(prices, key)) ?? ''];
  if (own)
    return (inputTokens * own.input + cachedTokens * (own.cached ?? own.input) + outputTokens * own.output) / 1e6;
  if (!model) return undefined;
  const { calcPrice } = await import('@pydantic/genai-prices');
  const [input, cached, output] = [inputTokens, cachedTokens, outputTokens].map((tokens) =>
    Math.round(tokens / count),
  ) as [number, number, number];
  // "provider/model" is priced as the model.
  const [name = '', ...earlier] = lineageOf(model.replace(/^.*\//, ''));
  for (const candidate of [name, ...earlier]) {
    const price = calcPrice(
      {
        input_tokens: input + cached,
        cache_read_tokens: cached,
        cache_write_tokens: Math.min(input, Math.round(writtenTokens / count)),
        output_tokens: output,
      },
      candidate,
    );
    if (!price) continue;
    if (candidate !== name)
      say?.(
        `No price is known for ${name}, so it is estimated as ${candidate}. To set its price, add it to [prices] in ralphss.toml.`,
      );
    return price.total_price * count;
  }
  return undefined;
}

export async function hasPrice(agent: Agent, prices: Prices): Promise<boolean> {
  if (agent.reportsCost) return true;
  const sample = { model: agent.pricedAs, usage: { inputTokens: 1, cachedTokens: 0, outputTokens: 1 }, count: 1 };
  return agent.reportsTokens !== false && (await priceOf(agent, sample, prices)) !== undefined;
}

export const requestsOf = (usage: Usage, model?: string): Requests => ({
  model,
  usage,
  isSum: true,
  count: Math.max(1, Math.ceil((usage.inputTokens + usage.cachedTokens) / USUAL_REQUEST_TOKENS)),
});

/** A turn's usage, with an estimated cost if the agent gave only tokens and their price is known. */
export async function withCost(
  agent: Priced,
  { usage, requests = [] }: Pick<AgentResult, 'usage' | 'requests'>,
  prices: Prices,
  say?: (message: string) => void,
): Promise<Usage | undefined> {
  if (!usage || usage.cost !== undefined) return usage;
  if (totalTokens(usage) === 0) return { ...usage, cost: 0 };
  const known = requests.map((part) => part.usage).reduce(addUsage, NO_USAGE);
  const rest = usageSince(usage, known);
  let cost = 0;
  for (const part of totalTokens(rest) > 0 ? [...requests, requestsOf(rest, requests.at(-1)?.model)] : requests) {
    // A secondary model that has no known price is priced as the agent's main model.
    const price =
      (await priceOf(agent, part, prices, say)) ??
      (await priceOf(agent, { ...part, model: agent.pricedAs }, prices, say));
    if (price === undefined) return usage;
    cost += price;
  }
  return { ...usage, cost, estimated: true };
}

import { expect, test } from 'vitest';
import { classify } from '../../dist/agents/classify.js';
import { withCost } from '../../dist/agents/prices.js';

const tokens = (inputTokens) => ({ inputTokens, cachedTokens: 0, outputTokens: 0 });
const costOf = async (model, result) => (await withCost({ name: 'a', pricedAs: model }, result, {})).cost;

test.for(['gpt-5.4', 'claude-haiku-5-5'])(
  'ten requests to %s cost ten times one, and less than one of their whole size',
  async (model) => {
    const requestsOf = (sizes) => sizes.map((size) => ({ model, usage: tokens(size), count: 1 }));
    const one = await costOf(model, { usage: tokens(90_000) });
    expect(await costOf(model, { usage: tokens(900_000), requests: requestsOf(Array(10).fill(90_000)) })).toBeCloseTo(
      10 * one,
    );
    expect(await costOf(model, { usage: tokens(900_000) })).toBeCloseTo(10 * one);
    expect(await costOf(model, { usage: tokens(900_000), requests: requestsOf([900_000]) })).toBeGreaterThan(15 * one);
  },
);

test('a login service that is down is waited out', () => {
  expect(classify('Failed to authenticate. API Error: 503 upstream unavailable', { kind: 'auth' }).kind).toBe('outage');
  expect(classify('Failed to authenticate. API Error: 401', { kind: 'auth' }).kind).toBe('auth');
});

test('a write to the cache costs more, for a model that charges for it', async () => {
  const requests = [{ model: 'gpt-6-astra', usage: tokens(80_000), count: 1 }];
  const plain = await costOf('gpt-6-astra', { usage: tokens(80_000), requests });
  const written = [{ ...requests[0], writtenTokens: 80_000 }];
  expect(await costOf('gpt-6-astra', { usage: tokens(80_000), requests: written })).toBeCloseTo(1.25 * plain);
});

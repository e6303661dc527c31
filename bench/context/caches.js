// Models of the services' prefix caches. Each takes a request, and gives its usage as that service would, and its price.
import { createHash } from 'node:crypto';

export const tokensOf = (text) => Math.ceil(text.length / 4);
const chained = (hash, text) => createHash('sha1').update(hash).update(text).digest('hex');

/** Dollars for a million tokens, as published for Claude Sonnet 4.5 and GPT-5. */
const CLAUDE = { input: 3, write: 3.75, longWrite: 6, read: 0.3, output: 15 };
const GPT = { input: 1.25, read: 0.125, output: 10 };
const BLOCKS_LOOKED_BACK = 20;

/** An entry is written at each mark, and a request reads the longest that ends at or shortly before one of its marks. */
export function claudeCache(isLongLived) {
  const entries = new Set();
  return ({ model, tools = [], system = [], messages }, output) => {
    const blocksOf = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
    // The service takes this line out.
    const own = blocksOf(system).filter(({ text }) => !text.startsWith('x-anthropic-billing-header'));
    let [hash, size] = [model, 0];
    const ends = [...tools, ...own, ...messages.flatMap(({ content }) => blocksOf(content))].map(
      ({ cache_control: mark, ...block }) => {
        const text = JSON.stringify(Object.entries(block).sort());
        [hash, size] = [chained(hash, text), size + tokensOf(text)];
        return { hash, size, mark };
      },
    );
    const isNearMark = (at) => ends.slice(at, at + BLOCKS_LOOKED_BACK + 1).some(({ mark }) => mark);
    const read = ends.findLast((end, at) => entries.has(end.hash) && isNearMark(at))?.size ?? 0;
    const marked = ends.filter(({ mark }) => mark);
    for (const end of marked) entries.add(end.hash);
    const written = Math.max(0, (marked.at(-1)?.size ?? 0) - read);
    const input = size - read - written;
    const writeRate = isLongLived ? CLAUDE.longWrite : CLAUDE.write;
    return {
      size,
      read,
      cost: (input * CLAUDE.input + written * writeRate + read * CLAUDE.read + output * CLAUDE.output) / 1e6,
      usage: {
        input_tokens: input,
        cache_creation_input_tokens: written,
        cache_read_input_tokens: read,
        output_tokens: output,
      },
    };
  };
}

/** Any prefix of 1,024 tokens or more is kept, in steps of 128, for requests with the same `prompt_cache_key`. */
export function codexCache() {
  const entries = new Set();
  return ({ prompt_cache_key: key = '', tools, instructions, input }, output) => {
    const text = JSON.stringify([tools, instructions, ...input.map(({ id: _, ...item }) => item)]);
    const size = tokensOf(text);
    let [hash, read] = [key, 0];
    for (let end = 128; end < size; end += 128) {
      hash = chained(hash, text.slice((end - 128) * 4, end * 4));
      if (entries.has(hash) && end >= 1024) read = end;
      entries.add(hash);
    }
    return {
      size,
      read,
      cost: ((size - read) * GPT.input + read * GPT.read + output * GPT.output) / 1e6,
      usage: {
        input_tokens: size,
        input_tokens_details: { cached_tokens: read },
        output_tokens: output,
        total_tokens: size + output,
      },
    };
  };
}

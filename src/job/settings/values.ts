// Parses and validates one setting's value, by its type.

import { z } from 'zod';
import { UserError } from '../../system/errors.js';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ms|s|m|h|d) ?/g;

function toMilliseconds(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text) * 1000;
  if (text === '' || text.replace(DURATION_PART, '') !== '') return Number.NaN;
  return [...text.matchAll(DURATION_PART)].reduce(
    (sum, [, n, unit]) => sum + Number(n) * (UNIT_MS[unit ?? ''] ?? 0),
    0,
  );
}

const written = z.union([z.string(), z.number()]).transform((value) => String(value).trim());
const words = z.string().regex(/\S/);

/** An agent that the user has named. It sets exactly one of `acp`, `cli` and `command`. */
const namedAgent = z
  .strictObject({
    acp: words,
    cli: words,
    /** With `cli`, the command to start in place of that CLI's usual program. */
    program: words,
    command: words,
    model: words,
    env: z.record(z.string(), written),
  })
  .partial()
  .refine(({ acp, cli, command, program }) => [acp, cli, command].filter(Boolean).length === 1 && (cli || !program));
export type NamedAgent = z.infer<typeof namedAgent>;

/** US dollars for a million tokens. */
const rate = z.number().min(0);

const TYPES = {
  text: { schema: words, expected: 'some text' },
  list: { schema: z.union([words.transform((one) => [one]), z.array(words)]), expected: 'text, or a list of texts' },
  prices: {
    schema: z.record(z.string(), z.strictObject({ input: rate, output: rate, cached: rate.optional() })),
    expected: 'a table such as [prices] codex = { input = 2.5, cached = 0.25, output = 15 }',
  },
  agents: {
    schema: z.record(z.string().regex(/^[\w-]+$/), namedAgent),
    expected:
      'each agent one of acp, cli and command, as in [agents.goose] acp = "goose acp". It may also have model and env, and with cli a program',
  },
  /** A switch that can also take a name, as `--review codex` does. */
  named: {
    schema: z.union([z.stringbool({ truthy: ['true', 'on', '1'], falsy: ['false', 'off', '0'] }), words, z.boolean()]),
    expected: 'a name, true or false',
  },
  switch: { schema: z.boolean(), expected: 'true or false' },
  count: { schema: written.pipe(z.string().regex(/^\d[\d_]*$/)).transform(toNumber), expected: 'a whole number' },
  dollars: {
    schema: written
      .pipe(z.string().regex(/^\$?\d*\.?\d+$/))
      .transform(toNumber)
      .pipe(z.number().positive()),
    expected: 'an amount above 0, such as 20 or 2.50',
  },
  /** In milliseconds. */
  duration: { schema: written.transform(toMilliseconds).pipe(z.number()), expected: 'a duration: 90, 90s, 5m or 2h' },
};

export type ValueTypes = { [Type in keyof typeof TYPES]: z.infer<(typeof TYPES)[Type]['schema']> };

export interface ValueSpec {
  type: keyof ValueTypes;
  choices?: readonly string[];
}

function toNumber(text: string): number {
  return Number(text.replace(/[$_]/g, ''));
}

export function parseValue(spec: ValueSpec, value: unknown, label: string): unknown {
  const { schema, expected } = spec.choices
    ? { schema: z.enum(spec.choices), expected: `one of ${spec.choices.join(', ')}` }
    : TYPES[spec.type];
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  // The value is not shown, because an agent's environment may hold a key.
  if (spec.type === 'agents')
    throw new UserError(`${label} is wrong at "${parsed.error.issues[0]?.path.join('.')}".`, `Give ${expected}.`);
  throw new UserError(`${label} cannot be ${JSON.stringify(value)}.`, `Give ${expected}.`);
}

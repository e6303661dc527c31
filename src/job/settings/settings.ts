import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../system/errors.js';
import { posixRelative, userConfigFile } from '../../system/paths.js';
import { didYouMean } from '../../system/text.js';
import { projectSettingsFiles } from '../layout.js';
import {
  keyOf,
  SETTING_ENTRIES,
  SETTING_KEYS,
  type SettingName,
  type SettingSpec,
  type Settings,
  type ValueTypes,
  type WrittenSettings,
} from './setting-table.js';
import { readToml } from './toml.js';

export interface Layer {
  /** Where the values were written, for messages. */
  source: string;
  values: WrittenSettings;
  /** The defaults of the job's kind, where they differ from those of the settings table. */
  defaults?: WrittenSettings;
}

export const FLAGS = 'the command line';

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

const TYPES: { [Type in keyof ValueTypes]: { schema: z.ZodType<ValueTypes[Type]>; expected: string } } = {
  text: { schema: words, expected: 'some text' },
  list: { schema: z.union([words.transform((one) => [one]), z.array(words)]), expected: 'text, or a list of texts' },
  prices: {
    schema: z.record(
      z.string(),
      z.strictObject({ input: z.number().min(0), output: z.number().min(0), cached: z.number().min(0).optional() }),
    ),
    expected: 'a table such as [prices] codex = { input = 2.5, cached = 0.25, output = 15 }',
  },
  agents: {
    schema: z.record(
      z.string().regex(/^[\w-]+$/),
      z
        .strictObject({
          acp: words,
          cli: words,
          program: words,
          command: words,
          model: words,
          env: z.record(z.string(), written),
        })
        .partial()
        .refine(
          ({ acp, cli, command, program }) => [acp, cli, command].filter(Boolean).length === 1 && (cli || !program),
        ),
    ),
    expected:
      'each agent one of acp, cli and command, as in [agents.goose] acp = "goose acp". It may also have model and env, and with cli a program',
  },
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
  duration: { schema: written.transform(toMilliseconds).pipe(z.number()), expected: 'a duration: 90, 90s, 5m or 2h' },
};

function toNumber(text: string): number {
  return Number(text.replace(/[$_]/g, ''));
}

function parseValue(spec: SettingSpec, value: unknown, label: string): unknown {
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

/** Validates the settings of one layer. */
export function parseLayer({ source, values }: Layer): Partial<Settings> {
  const entries = Object.entries(values).map(([key, value]) => {
    const [name, spec] = SETTING_ENTRIES.find(([name, { alias }]) => keyOf(name) === key || alias === key) ?? [];
    if (!spec) {
      const fix = didYouMean(key, SETTING_KEYS) ?? '`ralphss run --help` lists the settings.';
      throw new UserError(`Unknown setting "${key}" in ${source}.`, fix);
    }
    return [name, parseValue(spec, value, source === FLAGS ? `--${key}` : `"${key}" in ${source}`)];
  });
  return Object.fromEntries(entries);
}

function defaults(): WrittenSettings {
  const entries = SETTING_ENTRIES.map(([name, spec]) => [keyOf(name), spec.type === 'list' ? [] : spec.default]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function environmentLayers(): Layer[] {
  return SETTING_ENTRIES.flatMap(([name, { env }]) =>
    env && process.env[env] ? { source: `$${env}`, values: { [keyOf(name)]: process.env[env] } } : [],
  );
}

export interface SettingSources {
  root: string;
  flags?: WrittenSettings;
  job?: Layer;
  /** The environment and the settings files are left out. */
  onlyFlags?: boolean;
}

/** These commands are written for the folder of their file, and would fail in another. */
const BOUND_TO_FOLDER = ['verify', 'setup', 'cmd-before', 'cmd-after', 'stop-when'];

/** A `ralphss.toml` above the project, as it applies from there. */
function inheritedLayer(source: string, root: string): Layer {
  const entries = Object.entries(readToml(source) ?? {}).filter(([key]) => !BOUND_TO_FOLDER.includes(key));
  const moved = entries.map(([key, value]) => {
    const kind = SETTING_ENTRIES.find(([name]) => keyOf(name) === key)?.[1].value;
    const move = (path: unknown): unknown => {
      if (typeof path !== 'string') return path;
      if (kind === 'file' || kind === 'dir') return resolve(dirname(source), path);
      const [, not = '', glob] = (kind === 'glob' && /^(!?)(.*\/.*)$/.exec(path)) || [];
      return glob ? `${not}./${posixRelative(root, resolve(dirname(source), glob))}` : path;
    };
    return [key, Array.isArray(value) ? value.map(move) : move(value)];
  });
  return { source, values: Object.fromEntries(moved) };
}

/** Every source of settings, strongest first. */
export function settingLayers({ root, flags = {}, job, onlyFlags }: SettingSources): Layer[] {
  const given = { source: FLAGS, values: flags };
  const usual = { source: 'the default', values: { ...defaults(), ...job?.defaults } };
  if (onlyFlags) return [given, usual];
  const fileLayer = (source: string): Layer => ({ source, values: readToml(source) ?? {} });
  const [own = '', ...above] = projectSettingsFiles(root);
  return [
    given,
    ...environmentLayers(),
    ...(job ? [job] : []),
    fileLayer(own),
    ...above.map((source) => inheritedLayer(source, root)),
    fileLayer(userConfigFile()),
    usual,
  ];
}

/** The names by which a list of agents refers to the agents of `--agent-cmd` and `--agent-acp`. */
export const INLINE_AGENTS = { cmd: 'agentCmd', acp: 'agentAcp' } as const;

export const namesAgent = (list: string, name: string): boolean =>
  list.split(',').some((member) => member.trim().split(':')[0] === name);

/** Three settings choose the agent, so a layer that has one of them overrules the other two in weaker layers. */
function outranked(layer: Partial<Pick<Settings, 'agent' | 'agentCmd' | 'agentAcp'>>): ('agentCmd' | 'agentAcp')[] {
  if (!layer.agent && !layer.agentCmd && !layer.agentAcp) return [];
  return Object.entries(INLINE_AGENTS).flatMap(([name, setting]) =>
    namesAgent(layer.agent ?? '', name) ? [] : setting,
  );
}

/** Merges two sets of settings, in their written form. `stronger` wins. */
export function layered(weaker: WrittenSettings, stronger: WrittenSettings = {}): WrittenSettings {
  const [agent, agentCmd, agentAcp] = ['agent', 'agent-cmd', 'agent-acp'].map(
    (key) => stronger[key] as string | undefined,
  );
  const gone = outranked({ agent, agentCmd, agentAcp }).map(keyOf);
  // Within one layer `context` wins, so a weaker one must not be left beside a stronger `keep-context`.
  const keeps = stronger['keep-context'];
  if (keeps || (keeps === false && weaker.context === 'keep')) gone.push('context');
  return { ...Object.fromEntries(Object.entries(weaker).filter(([key]) => !gone.includes(key))), ...stronger };
}

/** `cmd` or `acp`, if those settings give an agent as a command. */
export const inlineAgentIn = (settings: WrittenSettings = {}): string | undefined =>
  Object.entries(INLINE_AGENTS).find(([, setting]) => settings[keyOf(setting)])?.[0];

export function resolveSettings(sources: SettingSources): Settings {
  const settings: Partial<Record<SettingName, unknown>> = {};
  for (const layer of settingLayers(sources).map(parseLayer).reverse()) {
    if (layer.keepContext || (layer.keepContext === false && settings.context === 'keep'))
      settings.context = layer.keepContext ? 'keep' : 'fresh';
    Object.assign(settings, Object.fromEntries(outranked(layer).map((name) => [name, undefined])), layer, {
      prices: { ...(settings.prices as object), ...layer.prices },
      agents: { ...(settings.agents as object), ...layer.agents },
    });
  }
  return { ...settings, keepContext: settings.context === 'keep' } as Settings;
}

/** The settings as command-line arguments. Tables are left out, because they have no flag. */
export function flagWords(settings: Record<string, unknown>): string[] {
  const asWords = (key: string, value: unknown): string[] =>
    typeof value === 'boolean' ? [`--${value ? '' : 'no-'}${key}`] : [`--${key}`, String(value)];
  return Object.entries(settings)
    .filter(([, value]) => (typeof value !== 'object' || Array.isArray(value)) && value !== undefined)
    .flatMap(([key, value]) => [value].flat().flatMap((one) => asWords(key, one)));
}

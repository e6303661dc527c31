import { dirname, resolve } from 'node:path';
import { UserError } from '../../system/errors.js';
import { posixRelative, userConfigFile } from '../../system/paths.js';
import { didYouMean } from '../../system/text.js';
import { projectSettingsFiles } from '../layout.js';
import {
  keyOf,
  SETTING_ENTRIES,
  SETTING_KEYS,
  type SettingName,
  type Settings,
  type WrittenSettings,
} from './setting-table.js';
import { readToml } from './toml.js';
import { parseValue } from './values.js';

export interface Layer {
  /** Where the values were written, for messages. */
  source: string;
  values: WrittenSettings;
  /** The defaults of the job's kind, where they differ from those of the settings table. */
  defaults?: WrittenSettings;
}

export const FLAGS = 'the command line';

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

export const settingsWhere = (values: WrittenSettings, isKept: (key: string) => boolean): WrittenSettings =>
  Object.fromEntries(Object.entries(values).filter(([key]) => isKept(key)));

/** Merges two sets of settings, in their written form. `stronger` wins. */
export function layered(weaker: WrittenSettings, stronger: WrittenSettings = {}): WrittenSettings {
  const [agent, agentCmd, agentAcp] = ['agent', 'agent-cmd', 'agent-acp'].map(
    (key) => stronger[key] as string | undefined,
  );
  const gone = outranked({ agent, agentCmd, agentAcp }).map(keyOf);
  // Within one layer `context` wins, so a weaker one must not be left beside a stronger `keep-context`.
  const keeps = stronger['keep-context'];
  if (keeps || (keeps === false && weaker.context === 'keep')) gone.push('context');
  return { ...settingsWhere(weaker, (key) => !gone.includes(key)), ...stronger };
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

// The settings that belong to a job once they are given, so that running again needs no flag and forgets no limit.

import { isDeepStrictEqual } from 'node:util';
import type { BudgetUse } from '../journal/usage.js';
import { keyOf, type SettingName, type WrittenSettings } from './setting-table.js';
import { type Layer, layered, settingLayers, settingsWhere } from './settings.js';

const keysOf = (...names: SettingName[]): string[] => names.map(keyOf);
export const BUDGET_KEYS: readonly string[] = keysOf('maxCost', 'maxTokens', 'maxTime');
const AGENT_KEYS = keysOf('agent', 'agentCmd', 'agentAcp');
/** These settings belong to one agent, and are forgotten when the agent changes. */
const OF_THE_AGENT = keysOf('model', 'effort', 'baseUrl', 'agentArg');
export const REMEMBERED_KEYS: readonly string[] = [
  ...BUDGET_KEYS,
  ...AGENT_KEYS,
  ...OF_THE_AGENT,
  ...keysOf('branch', 'pr', 'review', 'sandbox', 'wrap'),
];

export interface Remembered {
  flags: WrittenSettings;
  /**
   * What the environment and the settings files said at that run. A later change there overrules the remembered flag.
   */
  elsewhere: WrittenSettings;
  /** What the other plans of its series had used of the budget that they share. */
  usedByOthers?: BudgetUse;
}

interface Place {
  root: string;
  settings: Layer;
}

function saidElsewhere({ root, settings }: Place): WrittenSettings {
  // The first layer is the command line, and the last is the defaults.
  const layers = settingLayers({ root, job: settings }).slice(1, -1);
  const said = Object.assign({}, ...layers.map(({ values }) => values).reverse());
  return settingsWhere(said, (key) => REMEMBERED_KEYS.includes(key));
}

/** The flags of this run: those that were given now, over what the job remembers. */
export function withRemembered(job: Place, known: Remembered | undefined, given: WrittenSettings): WrittenSettings {
  if (!known) return given;
  const now = saidElsewhere(job);
  const hasChanged = (key: string): boolean => key in now && !isDeepStrictEqual(now[key], known.elsewhere[key]);
  const isOtherAgent = AGENT_KEYS.some((key) => hasChanged(key) || (key in given && given[key] !== known.flags[key]));
  const isOverruled = (key: string): boolean =>
    hasChanged(key) ||
    (isOtherAgent && OF_THE_AGENT.includes(key)) ||
    (AGENT_KEYS.includes(key) && AGENT_KEYS.some(hasChanged));
  // A budget from a settings file still holds on a machine that lacks the file.
  const leftBehind = settingsWhere(known.elsewhere, (key) => BUDGET_KEYS.includes(key) && !(key in now));
  return layered({ ...leftBehind, ...settingsWhere(known.flags, (key) => !isOverruled(key)) }, given);
}

export const toRemember = (job: Place, flags: WrittenSettings, usedByOthers: BudgetUse): Remembered => ({
  flags: settingsWhere(flags, (key) => REMEMBERED_KEYS.includes(key)),
  elsewhere: saidElsewhere(job),
  ...(usedByOthers.elapsedMs > 0 && { usedByOthers }),
});

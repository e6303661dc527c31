import { type Command, Option } from 'commander';
import { appliesTo, type JobKind } from '../job/kinds.js';
import {
  groupOf,
  isTable,
  keyOf,
  SETTING_ENTRIES,
  type SettingName,
  type SettingSpec,
  type WrittenSettings,
} from '../job/settings/setting-table.js';

const PLACEHOLDERS: Record<string, string> = { count: 'n', dollars: 'usd', duration: 'time' };

/** The settings that a command uses: a list of names and groups, or all that apply to one kind of job. */
export type UsedSettings = readonly (SettingName | SettingSpec['group'])[] | JobKind | 'all';

function isUsed(used: UsedSettings, name: SettingName): boolean {
  if (typeof used !== 'string') return used.includes(name) || used.includes(groupOf(name));
  return used === 'all' || appliesTo(used, name);
}

function placeholderOf({ type, value }: SettingSpec): string {
  if (type === 'switch') return '';
  return type === 'named' ? ` [${value ?? 'name'}]` : ` <${value ?? PLACEHOLDERS[type]}>`;
}

/** Gives a command a flag for each setting that it uses. */
export function addSettingFlags(command: Command, used: UsedSettings): Command {
  for (const [name, spec] of SETTING_ENTRIES) {
    if (isTable(spec) || !isUsed(used, name)) continue;
    const key = keyOf(name);
    const value = placeholderOf(spec);
    const showsDefault = typeof spec.default === 'string' || typeof spec.default === 'number';
    const help = showsDefault ? `${spec.help} (default: ${spec.default})` : spec.help;
    const option = new Option(`${spec.short ? `-${spec.short}, ` : ''}--${key}${value}`, help);
    if (spec.type === 'list') option.argParser((item, items: string[] = []) => [...items, item]);
    command.addOption(option.helpGroup(`${spec.group}:`).hideHelp(spec.default === true && spec.type === 'switch'));
    if (spec.alias)
      command.addOption(
        new Option(`${spec.aliasShort ? `-${spec.aliasShort}, ` : ''}--${spec.alias}${value}`).hideHelp(),
      );
    if (spec.type !== 'switch' && spec.default !== true) continue;
    const off = new Option(`--no-${key}`, spec.offHelp ?? `do not ${spec.help}`);
    command.addOption(off.helpGroup(`${spec.group}:`).hideHelp(spec.default !== true && !spec.offHelp));
  }
  return command;
}

/** The settings among a command's parsed options. */
export function settingsIn(options: object): WrittenSettings {
  const given = options as Record<string, unknown>;
  const entries = SETTING_ENTRIES.map(([name, { alias = name, type }]) => {
    const value = given[name] ?? given[alias];
    // Numbers are converted, so that job.toml gets them without quotes.
    const isNumber = (type === 'count' || type === 'dollars') && /^\d+(\.\d+)?$/.test(String(value));
    return [keyOf(name), isNumber ? Number(value) : value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

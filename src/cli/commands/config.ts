import { findRoot } from '../../job/find.js';
import { loadJob } from '../../job/load.js';
import { keyOf, SETTING_ENTRIES } from '../../job/settings/setting-table.js';
import { resolveSettings, settingLayers } from '../../job/settings/settings.js';
import { flagsToday } from '../../job/settings-today.js';
import { displayPath } from '../../system/paths.js';
import { print, printJson } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';

const config: Handler<{ json?: boolean }> = async ([wanted], options, context) => {
  const job = wanted === undefined ? undefined : loadJob(await pickJob(wanted, context));
  const sources = {
    root: job?.root ?? findRoot(context.cwd),
    flags: job ? flagsToday(job, settingsIn(options)) : settingsIn(options),
    job: job?.settings,
  };
  const resolved = resolveSettings(sources);
  const layers = settingLayers(sources);
  const rows = SETTING_ENTRIES.map(([name, { alias = '' }]) => {
    const key = keyOf(name);
    const layer =
      resolved[name] === undefined ? undefined : layers.find(({ values }) => key in values || alias in values);
    const value = layer?.values[key] ?? layer?.values[alias] ?? null;
    return {
      key,
      value: name === 'agents' ? Object.keys(resolved.agents) : name === 'token' && value ? '(hidden)' : value,
      source: layer ? displayPath(context.cwd, layer.source) : 'not set',
    };
  });
  if (options.json) return void printJson(rows);
  const isUsual = (source: string): boolean => source === 'not set' || source === 'the default';
  print(
    rows.map(({ key, value, source }) => ({
      text: `${key.padEnd(18)}${(value === null ? '' : JSON.stringify(value)).padEnd(23)} ${source}`,
      tone: isUsual(source) ? 'dim' : 'plain',
    })),
  );
  return undefined;
};

export default config;

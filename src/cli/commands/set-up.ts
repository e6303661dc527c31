// `install`, `config` and `completion`.

import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { CLI_SPECS, specNamed } from '../../agents/registry.js';
import { findRoot } from '../../job/find.js';
import { loadJob } from '../../job/load.js';
import { keyOf, SETTING_ENTRIES } from '../../job/settings/setting-table.js';
import { resolveSettings, settingLayers } from '../../job/settings/settings.js';
import { flagsToday } from '../../job/settings-today.js';
import { installSkills } from '../../scaffold/skills.js';
import { displayPath, packagePath } from '../../system/paths.js';
import { dim, print, printJson, warn } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';

interface InstallOptions {
  global?: boolean;
  force?: boolean;
  agent?: string | true;
}

export const install: Handler<InstallOptions> = async (_args, { global, force = false, agent = 'claude' }, { cwd }) => {
  const specs =
    agent === true || agent === 'all'
      ? CLI_SPECS
      : ['claude', ...agent.split(',')].map((name) => specNamed(name.trim()));
  const dirs = specs.map(({ name, skillsDir }) => {
    const moved = global && name === 'claude' && process.env.CLAUDE_CONFIG_DIR;
    return moved ? join(moved, 'skills') : join(global ? homedir() : cwd, skillsDir);
  });
  for (const { dir, result } of [...new Set(dirs)].flatMap((skillsDir) => installSkills(skillsDir, force))) {
    const path = displayPath(cwd, dir);
    print(result === 'kept' ? warn(`Kept ${path}: you have edited it. --force replaces it.`) : `${path}: ${result}`);
  }
  print('In Claude Code, type: /ralphss-loop plan.md');
};

export const config: Handler<{ json?: boolean }> = async ([wanted], options, context) => {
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
  if (options.json) return printJson(rows);
  for (const { key, value, source } of rows) {
    const text = `${key.padEnd(18)}${(value === null ? '' : JSON.stringify(value)).padEnd(23)} ${source}`;
    print(source === 'not set' || source === 'the default' ? dim(text) : text);
  }
};

export const completion: Handler<object> = async ([shell]) =>
  void process.stdout.write(readFileSync(packagePath('templates/completion', `ralphss.${shell}`)));

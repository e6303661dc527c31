import { homedir } from 'node:os';
import { join } from 'node:path';
import { CLI_SPECS, specNamed } from '../../agents/registry.js';
import { installSkills } from '../../scaffold/skills.js';
import { displayPath } from '../../system/paths.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';

interface Options {
  global?: boolean;
  force?: boolean;
  agent?: string | true;
}

const install: Handler<Options> = async (_args, { global, force = false, agent = 'claude' }, { cwd }) => {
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
    print([
      result === 'kept'
        ? { text: `Kept ${path}: you have edited it. --force replaces it.`, tone: 'warn' }
        : `${path}: ${result}`,
    ]);
  }
  print(['In Claude Code, type: /ralphss-loop plan.md']);
  return undefined;
};

export default install;

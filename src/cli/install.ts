import { homedir } from 'node:os';
import { join } from 'node:path';
import { installSkills } from '../scaffold/skills.js';
import { displayPath } from '../system/paths.js';
import { print } from '../views/style.js';
import type { Handler } from './program.js';

const install: Handler<{ global?: boolean; force?: boolean }> = async (_args, { global, force = false }, { cwd }) => {
  const home = global ? process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude') : join(cwd, '.claude');
  for (const { dir, result } of installSkills(join(home, 'skills'), force)) {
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

import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { object, text } from '../agents/json.js';
import { isFile, listDir, NEVER_WALKED } from '../system/files.js';
import { withHome } from '../system/paths.js';
import { clip, printable } from '../system/text.js';

const PLANNER_FOLDERS = /(^|\/)(plans?|specs|changes)\//i;
const PLAN_NAME = /(plan|tasks?|todo|roadmap|prd)[^/]*$/i;
const NEVER_A_PLAN = /(^|\/)(readme|changelog|contributing|license|claude|agents|skill|.*template)[^/]*$/i;
const MOST_PLANS = 12;

/** The relative paths of files that look like plans, newest first. A mere checklist, such as DEPLOY.md, comes last. */
export function likelyPlans(root: string): string[] {
  const ignore = [...NEVER_WALKED, '**/{vendor,target,dist,build,.venv,archive}/**'];
  const paths = globSync(['**/*.md', '**/{prd,tasks}.json', 'tasks.{yaml,yml}'], {
    cwd: root,
    dot: true,
    deep: 4,
    ignore,
    followSymbolicLinks: false,
  });
  const hasTasks = (path: string): boolean =>
    /^\s*[-*+] \[ \]|^#+ .{0,4}(phase|step) \d/im.test(fs.readFileSync(join(root, path), 'utf8'));
  const isCalledAPlan = (path: string): boolean => PLAN_NAME.test(path) || PLANNER_FOLDERS.test(path);
  return paths
    .filter((path) => !NEVER_A_PLAN.test(path) && (isCalledAPlan(path) || (!path.includes('/') && hasTasks(path))))
    .map((path) => ({ path, rank: isCalledAPlan(path) ? 0 : 1, time: fs.statSync(join(root, path)).mtimeMs }))
    .sort((a, b) => a.rank - b.rank || b.time - a.time)
    .slice(0, MOST_PLANS)
    .map(({ path }) => path);
}

/** The newest plans from Claude Code's plan mode. Their file names are random, and they may belong to any project. */
export function claudePlans(root: string): { path: string; title: string }[] {
  const home = process.env.CLAUDE_CONFIG_DIR ?? join(homedir(), '.claude');
  const settings = [
    join(root, '.claude/settings.local.json'),
    join(root, '.claude/settings.json'),
    join(home, 'settings.json'),
  ];
  const named = settings
    .map((file) => text(object(fs.readJsonSync(file, { throws: false })).plansDirectory))
    .find(Boolean);
  const dir = named ? resolve(root, withHome(named)) : join(home, 'plans');
  return listDir(dir)
    .flatMap((name) => (name.endsWith('.md') && isFile(join(dir, name)) ? join(dir, name) : []))
    .map((path) => ({ path, time: fs.statSync(path).mtimeMs }))
    .sort((a, b) => b.time - a.time)
    .slice(0, 5)
    .map(({ path }) => ({
      path,
      title: clip(printable(/^#+ (.+)/m.exec(fs.readFileSync(path, 'utf8'))?.[1] ?? basename(path)), 70),
    }));
}

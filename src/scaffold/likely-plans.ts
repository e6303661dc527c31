import { join } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { NEVER_WALKED } from '../system/files.js';

const PLANNER_FOLDERS = /(^|\/)(plans?|specs|changes)\//i;
const PLAN_NAME = /(plan|tasks?|todo|roadmap|prd)[^/]*$/i;
const NEVER_A_PLAN = /(^|\/)(readme|changelog|contributing|license|claude|agents|skill|.*template)[^/]*$/i;
const MOST = 12;

/** The files in a project that look like plans, newest first, relative to it. */
export function likelyPlans(root: string): string[] {
  const ignore = [...NEVER_WALKED, '**/{vendor,target,dist,build,.venv,archive}/**'];
  const paths = globSync(['**/*.md', '**/prd.json'], {
    cwd: root,
    dot: true,
    deep: 4,
    ignore,
    followSymbolicLinks: false,
  });
  const hasTasks = (path: string): boolean =>
    /^\s*[-*+] \[ \]|^#+ .{0,4}(phase|step) \d/im.test(fs.readFileSync(join(root, path), 'utf8'));
  return paths
    .filter(
      (path) =>
        !NEVER_A_PLAN.test(path) &&
        (PLAN_NAME.test(path) || PLANNER_FOLDERS.test(path) || (!path.includes('/') && hasTasks(path))),
    )
    .map((path) => ({ path, time: fs.statSync(join(root, path)).mtimeMs }))
    .sort((a, b) => b.time - a.time)
    .slice(0, MOST)
    .map(({ path }) => path);
}

// A plan is often read before its job exists. The cost waits in a file, until the job's next run counts it.
import { join } from 'node:path';
import fs from 'fs-extra';
import type { Job } from '../job/job.js';
import type { Reporter } from '../job/journal/recorder.js';
import { addUsage, NO_USAGE, totalTokens, type Usage } from '../job/journal/usage.js';
import { GUIDE_FILES, readingCacheFile } from '../job/layout.js';
import { planHashOf } from '../job/plan-ticks.js';
import { ignoreHomeDir } from '../scaffold/home-dir.js';
import { readTextIfPresent, writeAtomic } from '../system/files.js';

const costFile = (root: string, plan: string): string => readingCacheFile(root, `${planHashOf(plan)}.cost`);
const costIn = (path: string): Usage | null => fs.readJsonSync(path, { throws: false });

export function keepReadingCost(root: string, plan: string, usage: Usage): void {
  if (totalTokens(usage) === 0) return;
  const path = costFile(root, plan);
  ignoreHomeDir(root);
  writeAtomic(path, JSON.stringify(addUsage(costIn(path) ?? NO_USAGE, usage)));
}

export function countReadingCost({ root, dir }: Job, recorder: Reporter): void {
  const path = costFile(root, readTextIfPresent(join(dir, GUIDE_FILES.spec)) ?? '');
  const usage = costIn(path);
  if (!usage) return;
  recorder.emit({ type: 'plan-read', usage });
  fs.removeSync(path);
}

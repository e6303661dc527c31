import { join } from 'node:path';
import { intro, select } from '@clack/prompts';
import { findRoot, listJobDirs } from '../../job/find.js';
import { likelyPlans } from '../../scaffold/likely-plans.js';
import { isFile } from '../../system/files.js';
import { printable } from '../../system/text.js';
import { answerTo } from './ask.js';

/** The command that a bare `ralphss` on a terminal stands for. It starts no paid work unasked. */
export async function welcome(cwd: string): Promise<string[]> {
  if (listJobDirs(findRoot(cwd)).length > 0 || isFile(join(cwd, 'PROMPT.md'))) return ['--help'];
  intro('ralphss: plan in, verified commits out');
  const [found, ...others] = likelyPlans(cwd);
  const options = [
    { value: 'plan', label: 'Write a plan from an idea' },
    ...(found
      ? [{ value: 'scaffold', label: `Make a job from ${others.length > 0 ? 'a plan here' : printable(found)}` }]
      : []),
    { value: 'demo', label: 'Watch a demo', hint: 'needs no account' },
    { value: '--help', label: 'See the commands' },
  ];
  return [await answerTo(select({ message: 'There is no job here yet. What now?', options }))];
}

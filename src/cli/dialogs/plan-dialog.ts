// What `ralphss plan` asks.

import { join } from 'node:path';
import { cancel, confirm, isCancel, log, select, text } from '@clack/prompts';
import { execaSync } from 'execa';
import fs from 'fs-extra';
import { type Brief, faultsOf, type Query } from '../../modes/discussion/planner.js';
import { splitWords } from '../../system/process/shell.js';
import { printable } from '../../system/text.js';
import { answerTo } from './ask.js';

interface Judged {
  plan: string;
  faults: string[];
}

const say = (message: string): Promise<string> =>
  answerTo(text({ message, validate: (typed) => (typed?.trim() ? undefined : 'Type a few words.') }));

export const askForGoal = (): Promise<string> => say('What should be built?');
export const wantsToRun = (): Promise<boolean> => answerTo(confirm({ message: 'Run it now?', initialValue: false }));

export async function answer(queries: readonly Query[]): Promise<Brief['answers']> {
  const answers = [];
  for (const { question, options } of queries) {
    const message = printable(question);
    const choices = [
      ...options.map((value) => ({ value, label: printable(value) })),
      { value: '', label: 'Something else…' },
    ];
    const picked = options.length > 0 && (await answerTo(select({ message, options: choices })));
    answers.push({ question, answer: picked || (await say(message)) });
  }
  return answers;
}

function edited(plan: string, dir: string): string {
  const [editor = 'vi', ...args] = splitWords(process.env.VISUAL || process.env.EDITOR || 'vi');
  const path = join(dir, 'plan.md');
  fs.writeFileSync(path, `${plan.trim()}\n`);
  const { code } = execaSync(editor, [...args, path], { stdio: 'inherit', reject: false });
  if (code) log.error(`${editor} could not start. Set $EDITOR to another.`);
  return fs.readFileSync(path, 'utf8');
}

/** Resolves to the approved plan, to a comment for the planner, or to nothing if it is cancelled. */
export async function review(
  draft: Judged,
  root: string,
  scratchDir: string,
): Promise<Judged | { plan: string; comment: string } | undefined> {
  let { plan, faults } = draft;
  for (;;) {
    log.message(printable(plan));
    for (const fault of faults) log.warn(printable(fault));
    const options = [
      { value: 'approve', label: faults.length > 0 ? 'Save it, to fix later' : 'Approve' },
      { value: 'refine', label: 'Refine, with a comment' },
      { value: 'edit', label: 'Edit it myself' },
      { value: 'cancel', label: 'Cancel' },
    ];
    const choice = await select({ message: 'What now?', options });
    // An accidental Ctrl-C must not lose a draft that was paid for or edited, so the draft is saved.
    if (isCancel(choice)) return { plan, faults: [...faults, 'The plan has not been approved.'] };
    if (choice === 'approve') return { plan, faults };
    if (choice === 'refine') {
      const comment = await text({ message: 'What should change?' });
      if (isCancel(comment) || !comment?.trim()) continue;
      return { plan, comment };
    }
    if (choice === 'cancel') return void cancel('Nothing was written.');
    plan = edited(plan, scratchDir);
    faults = await faultsOf(root, plan);
  }
}

// The engine's words name commands and flags. The page has buttons, and knows a flag only as a setting.

import { keyOf, SETTING_ENTRIES } from '../../job/settings/setting-table.js';

const BUTTONS: Record<string, string> = {
  answer: '“Answer”',
  approve: '“Approve”',
  redo: '“Redo”',
  skip: '“Skip”',
  undo: '“Undo”',
  verify: '“Prove again”',
  stop: '“Stop”',
  say: 'the message box',
};
const COMMAND = /`ralphss (\w+)[^`]*`/g;
const FLAG = /(^|[\s(`])(--[a-z]|-[a-zA-Z]\b)/;
/** The flags of another program, as in `npm install --global x`, are no flags of ralphss. */
const OTHER_PROGRAM = /`(?!ralphss |-)[^`]*`/g;
/** Code and quotations are matched only to be passed over, since a task can be about a flag of the same name. */
const QUOTED_OR_FLAG = /`[^`]*`|"[^"]*"|(?<=^|[\s(])--(no-)?([a-z-]+)( [a-z]+)?/g;

export const withButtons = (text: string): string => text.replace(COMMAND, (command, name) => BUTTONS[name] ?? command);
const sentencesOf = (text: string): string[] => withButtons(text).split(/(?<=[.!?]) +|\n/);

/** A question is the agent's, and may well be about a flag. */
const needsTerminal = (sentence: string): boolean =>
  !sentence.endsWith('?') && (sentence.includes('`ralphss ') || FLAG.test(sentence.replace(OTHER_PROGRAM, '')));

/** A statement of what happened. Nothing is left out, and a flag is called by its name in the settings. */
export function pageFact(text: string): string {
  return withButtons(text).replace(QUOTED_OR_FLAG, (found, isOff, key, next = '') => {
    const [, spec] = SETTING_ENTRIES.find(([name]) => keyOf(name) === key) ?? [];
    if (!spec) return found;
    if (spec.choices?.includes(next.trim())) return `the setting “${key} =${next}”`;
    return `the setting “${key}${isOff ? ' = false' : ''}”${next}`;
  });
}

/** Names the page's button for each command that has one, and leaves out the sentences that need a terminal. */
export const pageAdvice = (fix = ''): string =>
  sentencesOf(fix)
    .filter((sentence) => !needsTerminal(sentence))
    .join(' ')
    .trim();

/** A notice says what happened in its first sentence, and the rest is advice. */
export function pageNotice(message: string): string {
  const [fact = '', ...advice] = sentencesOf(message);
  return advice.some(needsTerminal) ? `${pageFact(fact)} ${pageAdvice(advice.join(' '))}`.trim() : pageFact(message);
}

// The engine's advice names commands and flags, and the page has buttons in their place.

const BUTTONS: Record<string, string> = {
  approve: '“Approve”',
  redo: '“Redo”',
  undo: '“Undo”',
  verify: '“Prove again”',
  stop: '“Stop”',
  say: 'the message box',
};
const COMMAND = /`ralphss (\w+)[^`]*`/g;
const FLAG = /(^|[\s(`])(--[a-z]|-[a-zA-Z]\b)/;
/** The flags of another program, as in `npm install --global x`, are no flags of ralphss. */
const OTHER_PROGRAM = /`(?!ralphss |-)[^`]*`/g;

const sentencesOf = (text: string): string[] =>
  text.replace(COMMAND, (command, name: string) => BUTTONS[name] ?? command).split(/(?<=[.!?]) +|\n/);

const needsTerminal = (sentence: string): boolean =>
  sentence.includes('`ralphss ') || FLAG.test(sentence.replace(OTHER_PROGRAM, ''));

/** Names the page's button for each command that has one, and leaves out the sentences that need a terminal. */
export const pageAdvice = (fix = ''): string =>
  sentencesOf(fix)
    .filter((sentence) => !needsTerminal(sentence))
    .join(' ')
    .trim();

/** A notice says what happened in its first sentence, which therefore stays even if it names a flag. */
export function pageNotice(message: string): string {
  const [fact = '', ...advice] = sentencesOf(message);
  return advice.some(needsTerminal) || message.includes('`ralphss ')
    ? `${fact} ${pageAdvice(advice.join(' '))}`.trim()
    : message;
}

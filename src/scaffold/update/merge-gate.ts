import { gateLine, NO_STATED_CHECK } from '../../job/gate-script.js';
import type { Versions } from './merge-checklist.js';

const lineOf = (command: string): string => `\n${gateLine(command)}\n`;

/** Describes how a list of checks has changed. `note` can add to what is said of a dropped check. */
export const checkChanges = (
  before: readonly string[],
  after: readonly string[],
  note = (_command: string): string => '',
): string[] => [
  ...before.filter((one) => !after.includes(one)).map((one) => `Dropped the check \`${one}\`.${note(one)}`),
  ...after.filter((one) => !before.includes(one)).map((one) => `Added the check \`${one}\`.`),
];

/** Merges a gate script by command, because a check that the plan dropped must go even if nearby lines were edited. */
export function mergeGate(
  { old, next, current }: Versions,
  before: readonly string[],
  after: readonly string[],
): { text: string; changes: string[] } {
  const changes = checkChanges(before, after, (command) =>
    current.includes(lineOf(command))
      ? ''
      : ' An edited version of it stays in verify.sh. Remove it there if it should go too.',
  );
  if (current === old) return { text: next, changes };
  const edited = NO_STATED_CHECK.test(next) ? current : current.replace(NO_STATED_CHECK, '');
  if (changes.length === 0) return { text: edited, changes };
  const dropped = before.filter((command) => !after.includes(command));
  const kept = dropped.reduce((text, command) => text.replace(lineOf(command), '\n'), `${edited.trimEnd()}\n`);
  const added = after.filter((command) => !before.includes(command) && !kept.includes(lineOf(command)));
  // A check after a closing `exit 0` would never run.
  const [, body = '', closing = ''] = /^(.*?\n)(exit 0\n)?$/s.exec(kept) ?? [];
  return { text: body + added.map((command) => lineOf(command).slice(1)).join('') + closing, changes };
}

import { gateLine } from '../../job/gate-script.js';
import type { Versions } from './merge-checklist.js';

export const changedCommands = (
  before: readonly string[],
  after: readonly string[],
): { dropped: string[]; added: string[] } => ({
  dropped: before.filter((command) => !after.includes(command)),
  added: after.filter((command) => !before.includes(command)),
});

/** Merges a gate script by command, because a check that the plan dropped must go even if nearby lines were edited. */
export function mergeGate(
  { old, next, current }: Versions,
  before: readonly string[],
  after: readonly string[],
): { text: string; changes: string[] } {
  const { dropped, added } = changedCommands(before, after);
  const line = (command: string): string => `\n${gateLine(command)}\n`;
  const changes = [
    ...dropped.map(
      (command) =>
        `Dropped the check \`${command}\`.${current.includes(line(command)) ? '' : ' An edited version of it stays in verify.sh. Remove it there if it should go too.'}`,
    ),
    ...added.map((command) => `Added the check \`${command}\`.`),
  ];
  if (current === old || changes.length === 0) return { text: current === old ? next : current, changes };
  const kept = dropped.reduce((text, command) => text.replace(line(command), '\n'), `${current.trimEnd()}\n`);
  // A check after a closing `exit 0` would never run.
  const [, body = '', closing = ''] = /^(.*?\n)(exit 0\n)?$/s.exec(kept) ?? [];
  return {
    text:
      body + added.map((command) => (kept.includes(line(command)) ? '' : line(command).slice(1))).join('') + closing,
    changes,
  };
}

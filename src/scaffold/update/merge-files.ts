import { join } from 'node:path';
import fs from 'fs-extra';
import { gateLine } from '../../job/gate-script.js';
import { inScratchDir } from '../../system/git/entries.js';
import { Git } from '../../system/git/git.js';
import type { Versions } from './merge-checklist.js';

/** A three-way merge. Where the plan and the job have edited the same lines, both versions of those lines stay. */
export async function mergeText({ old, next, current }: Versions): Promise<string> {
  if (old === next || current === next) return current;
  if (current === old) return next;
  return inScratchDir(async (dir) => {
    for (const [name, text] of Object.entries({ current, old, next })) fs.writeFileSync(join(dir, name), text);
    return new Git(dir).ask(['merge-file', '--stdout', '--union', 'current', 'old', 'next']);
  });
}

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

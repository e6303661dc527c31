import { UserError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { findChecks, isCheckHeading } from '../markdown/checks.js';
import { descendants, headingsIn, outlineOf } from '../markdown/outline.js';
import type { Check, Checks } from '../plan.js';

export interface Proof extends Checks {
  /** The listed statements that gave no gate. */
  unproven: string[];
}

/**
 * Finds the checks in a field of markdown. A `criteria` field lists what must pass. A `work` field may ask to run a
 * command. In `notes`, only a section of checks counts. `place` maps a line of the field to a line of the file, or is
 * one line for all.
 */
export function proofIn(
  text: string,
  role: 'work' | 'criteria' | 'notes',
  place: number | ((line: number) => number),
): Proof {
  if (text === '') return joined([]);
  const lineFor = (line: number): number => (typeof place === 'number' ? place : place(line));
  const moved = <T extends Check>(check: T): T => ({ ...check, line: lineFor(check.line) });
  try {
    const root = outlineOf(text.split('\n'));
    const blocks = role === 'notes' ? headingsIn(root).filter(isCheckHeading) : root.children;
    const { checks, leftOut, proven } = findChecks(blocks, role === 'criteria');
    const open = descendants({ ...root, children: blocks }).filter(
      (block) => block.kind === 'item' && !block.box?.done && !proven.has(block),
    );
    return {
      checks: checks.map(moved),
      leftOut: leftOut.map(moved),
      unproven: open.map(({ text }) => oneLine(text)).filter(Boolean),
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      error.message.replace(/^Line (\d+)/, (_, line) => `Line ${lineFor(Number(line))}`),
      error.fix,
    );
  }
}

export const joined = (proofs: readonly Proof[]): Proof => ({
  checks: proofs.flatMap(({ checks }) => checks),
  leftOut: proofs.flatMap(({ leftOut }) => leftOut),
  unproven: proofs.flatMap(({ unproven }) => unproven),
});

import { join } from 'node:path';
import type { JobPlace } from '../../job/job.js';
import { JournalReader } from '../../job/journal/journal.js';
import { turnPromptLog } from '../../job/layout.js';
import { firstFailingLine } from '../../proof/failing-part.js';
import { UserError } from '../../system/errors.js';
import { readTextIfPresent } from '../../system/files.js';
import { clip, clipStart } from '../../system/text.js';
import { Timeline, type TurnEntry } from './timeline.js';

const LONGEST_HALF = 300_000;

/** A log in two halves. The page scrolls to the start of the second half. */
export type Log = [before: string, rest: string];

/** A turn's prompt, or a command's output split at its first failure. No other file can be named. */
export function logOf({ dir }: JobPlace, { turn, log = '' }: { turn?: string; log?: string }): Log {
  if (!turn && !/^logs\/(gate|step|proof)-[^/\\]+\.log$/.test(log)) throw new UserError('There is no such log.');
  const text = readTextIfPresent(join(dir, turn ? turnPromptLog(Number(turn)) : log)) ?? 'That log is gone.';
  const lines = text.split(/(?<=\n)/);
  const failure = turn ? 0 : firstFailingLine(lines.map((line) => line.trimEnd()));
  const split = failure === -1 ? lines.length : Math.max(0, failure - 2);
  return [clipStart(lines.slice(0, split).join(''), LONGEST_HALF), clip(lines.slice(split).join(''), LONGEST_HALF)];
}

/** A turn with all of its steps, read from the journal again. */
export function wholeTurn({ dir, root }: JobPlace, turn: number): TurnEntry {
  const timeline = new Timeline(root, Number.POSITIVE_INFINITY);
  new JournalReader(dir, (event) => 'worker' in event && event.turn === turn && timeline.apply(event)).read();
  const entry = timeline.turns.get(turn);
  if (!entry) throw new UserError(`This job has no turn ${turn}.`, 'Pick one from the list of turns.');
  return entry;
}

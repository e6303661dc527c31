import type { Ending } from '../../job/journal/ending.js';
import type { TurnEnd } from '../../job/journal/events.js';
import { listSome, plural } from '../../system/text.js';
import type { Halt, Tally } from './decide.js';
import type { Red } from './goal.js';

/** Explains to the user why the loop gave up. */
export function haltEnding(reason: Halt, tally: Tally, last?: TurnEnd, red?: Red): Ending {
  const stillRed = red ? ` ${red.summary}` : '';
  const fixTheCode = 'Fix the code, or the check if it is wrong.';
  const endings: Record<Halt, [message: string, fix: string]> = {
    blocked: [
      `The agent is blocked: ${last?.claim.question ?? last?.claim.summary ?? 'it gave no summary.'}`,
      'Fix what blocks the agent, and run again.',
    ],
    failures: [
      `Stopped after ${plural(tally.failures, 'failure')}${tally.failures > 1 ? ' in a row' : ''}. ${last?.failure?.message}`,
      "Read the turn's output in the job's logs folder, fix the cause, and run again.",
    ],
    gate: [
      `${plural(tally.sameOutput, 'repair turn')} in a row left the output of the check unchanged.${stillRed}`,
      fixTheCode,
    ],
    stall: [
      `Stopped after ${plural(tally.stalls, 'turn')} in a row with no progress (no commit, changed file or tick).${stillRed}`,
      red ? fixTheCode : 'Make the next task smaller or clearer.',
    ],
    cap: [
      `Reached the cap of ${plural(tally.iterations, 'iteration')}.${stillRed}`,
      'Run again for a new cap, or set a higher cap with -n.',
    ],
  };
  const [message, fix] = endings[reason];
  if (!last?.denied?.length) return { reason, message, fix };
  // A denial alone may be why the agent stopped.
  return {
    reason,
    message: `${message} The agent was denied ${listSome(last.denied, 3)}.`,
    fix: "If that tool should be allowed, add it to --allowed-tools, or take it out of --disallowed-tools or the deny rules in the agent's own settings.",
  };
}

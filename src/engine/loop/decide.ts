// Pure functions that decide what to do after a turn.
import { madeProgress, type TurnEnd, wasTurnedAway } from '../../job/journal/events.js';
import type { Settings } from '../../job/settings/setting-table.js';

/** The loop gives up after this many repair turns in a row leave a gate's output unchanged. */
const MAX_SAME_OUTPUT = 5;

export interface Tally {
  iterations: number;
  /** `stalls`, `failures` and `sameOutput` each count consecutive turns. */
  stalls: number;
  failures: number;
  sameOutput: number;
}

export const FRESH_TALLY: Tally = { iterations: 0, stalls: 0, failures: 0, sameOutput: 0 };

type Judged = Pick<TurnEnd, 'failure' | 'claim' | 'ticked' | 'parked' | 'changed' | 'commits'>;
type Policy = Pick<Settings, 'maxStalls' | 'maxFailures' | 'onFailure'>;

export function tallied(tally: Tally, turn: Judged, { onFailure }: Policy): Tally {
  const progress = madeProgress(turn);
  const stalls = progress ? 0 : tally.stalls;
  if (!turn.failure)
    return { ...tally, iterations: tally.iterations + 1, failures: 0, stalls: progress ? 0 : stalls + 1 };
  if (wasTurnedAway(turn) || turn.failure.kind === 'interrupted') return { ...tally, stalls };
  const finishedSomething = turn.ticked.length > 0 || turn.commits.length > 0;
  return {
    ...tally,
    stalls,
    iterations: tally.iterations + (progress || onFailure === 'continue' ? 1 : 0),
    failures: finishedSomething ? 1 : tally.failures + 1,
  };
}

export interface Situation {
  /** Whether the goal still lists work, such as an open task. */
  workLeft: boolean;
  /** The goal has a checklist with no parked or skipped task. */
  hasChecklist: boolean;
  /** What the evidence has shown since the last turn. */
  proof: 'none' | 'red' | 'green';
  last?: Judged;
  tally: Tally;
  /** The most iterations allowed, or 0 for no cap. */
  cap: number;
}

export type Halt = 'blocked' | 'failures' | 'gate' | 'stall' | 'cap';
export type Step = 'turn' | 'prove' | 'done' | Halt;

export function decide({ workLeft, hasChecklist, proof, last, tally, cap }: Situation, policy: Policy): Step {
  const reached = (count: number, limit: number): boolean => limit > 0 && count >= limit;
  const capped = reached(tally.iterations, cap);
  if (last?.claim.blocked) return 'blocked';
  if (!workLeft) {
    const asksForMore = hasChecklist && last?.claim.exit === false && madeProgress(last) && !capped;
    // The proof runs even if the agent asked for another turn, because its output improves that turn at no cost.
    if (proof === 'none') return 'prove';
    if (proof === 'green' && !asksForMore) return 'done';
  }
  if (reached(tally.failures, policy.onFailure === 'stop' ? 1 : policy.maxFailures)) return 'failures';
  if (reached(tally.sameOutput, MAX_SAME_OUTPUT)) return 'gate';
  if (reached(tally.stalls, policy.maxStalls)) return 'stall';
  return capped ? 'cap' : 'turn';
}

const LONGEST_BACK_OFF_MS = 5 * 60_000;

export function backOff(setbacks: number, firstDelay: number): number {
  return Math.min(firstDelay * 2 ** Math.min(setbacks - 1, 30), Math.max(firstDelay, LONGEST_BACK_OFF_MS));
}

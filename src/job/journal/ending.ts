import { constants } from 'node:os';

const EXIT_CODES = {
  done: 0,
  /** The run was only for the user's messages. */
  answered: 0,
  /** What --phase or --until asked for is done. */
  part: 0,
  cap: 1,
  budget: 1,
  stall: 1,
  gate: 1,
  unverified: 1,
  failures: 1,
  limit: 1,
  stopped: 1,
  error: 1,
  blocked: 3,
  auth: 3,
  credit: 3,
  setup: 3,
  signal: 128,
} as const;

export type EndReason = keyof typeof EXIT_CODES;

/** Why a run ended. Expected endings are values, not errors. */
export interface Ending {
  reason: EndReason;
  message: string;
  /** What a person can do about the ending. */
  fix?: string;
  signal?: NodeJS.Signals;
  /** When a budget is used up, the setting that would allow the same amount again. */
  raisedBudget?: Record<string, string | number>;
  /** The numbers of the open questions, if they are the only reason that the run stopped. */
  questions?: number[];
  /** The message with which the work ended, if the work was done and only a later step, such as the push, failed. */
  workDone?: string;
  /** The work is finished, but not all of it is verified or approved. */
  isUnverified?: boolean;
}

const UNVERIFIED = 4;

export function exitCodeOf({ reason, signal, isUnverified }: Ending): number {
  if (isUnverified && EXIT_CODES[reason] === 0) return UNVERIFIED;
  return EXIT_CODES[reason] + (signal ? constants.signals[signal] : 0);
}

/** Whether the ending concerns only one phase or task. Any other ending would stop the next phase or task too. */
export function endsOnlyItsPart({ reason }: Ending): boolean {
  return ['blocked', 'cap', 'gate', 'stall', 'failures'].includes(reason);
}

/** Abort a run's signal with an `Ending` to say why; any other reason reads as a plain stop. */
export function endingOf({ reason }: AbortSignal): Ending {
  const isEnding = typeof reason === 'object' && reason !== null && 'reason' in reason && reason.reason in EXIT_CODES;
  return isEnding ? (reason as Ending) : { reason: 'stopped', message: 'Stopped on request.' };
}

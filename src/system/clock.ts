import { setTimeout as sleep } from 'node:timers/promises';

export interface Clock {
  now(): number;
  /** Resolves at that wall-clock time, or as soon as `signal` aborts. */
  sleepUntil(time: number, signal: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  async sleepUntil(time, signal) {
    // Timers stand still while a laptop sleeps, so take short naps and look at the wall clock after each.
    while (!signal.aborted && Date.now() < time) {
      await sleep(Math.min(1000, time - Date.now()), undefined, { signal }).catch(() => {});
    }
  },
};

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `setTimeout`, where no delay or 0 means never and a very long one does not overflow into "now". */
export function startTimer(ms: number | undefined, fire: () => void): NodeJS.Timeout | undefined {
  return ms ? setTimeout(fire, Math.min(ms, LONGEST_TIMER_MS)) : undefined;
}

import { setTimeout as sleep } from 'node:timers/promises';

export interface Clock {
  now(): number;
  /** Resolves at that wall-clock time, or as soon as `signal` aborts. */
  sleepUntil(time: number, signal: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  async sleepUntil(time, signal) {
    // Timers may stand still while a laptop sleeps, so take short naps and look at the wall clock after each.
    while (!signal.aborted && Date.now() < time) {
      await sleep(Math.min(1000, time - Date.now()), undefined, { signal }).catch(() => {});
    }
  },
};

const TICK_MS = 1000;
/** A gap this long between two readings means that the machine slept, not that the process was busy. */
const LONGEST_STALL_MS = 30_000;
const awake = { total: 0, lastRead: performance.now() };
setInterval(awakeNow, TICK_MS).unref();

/**
 * Milliseconds for which this process has been awake. Node's own steady clock stands still in sleep on Linux, but runs on
 * under macOS, where libuv reads `mach_continuous_time`. So a long gap between two readings counts as one tick.
 */
export function awakeNow(): number {
  const gap = performance.now() - awake.lastRead;
  awake.lastRead += gap;
  awake.total += gap > LONGEST_STALL_MS ? TICK_MS : gap;
  return awake.total;
}

/** Fires once after `ms` of waking time, or never if `ms` is missing or 0. `clearTimeout` cancels the timer. */
export function startTimer(ms: number | undefined, fire: () => void): NodeJS.Timeout | undefined {
  if (!ms) return undefined;
  const due = awakeNow() + ms;
  const timer = setInterval(
    () => {
      if (awakeNow() < due) return;
      clearInterval(timer);
      fire();
    },
    Math.min(ms + 2, TICK_MS / 4),
  );
  return timer;
}

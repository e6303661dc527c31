import { setTimeout as sleep } from 'node:timers/promises';
import { outOfTime } from '../engine/loop/budget.js';
import type { Steering } from '../engine/loop/steering.js';
import type { Ending } from '../job/journal/ending.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import type { Settings } from '../job/settings/setting-table.js';
import { awakeNow } from '../system/clock.js';
import { errorMessage, explainError } from '../system/errors.js';
import { keepAwake } from '../system/process/awake.js';

export interface SupervisionContext {
  settings: Pick<Settings, 'maxTime' | 'keepAwake'>;
  state: Pick<JobState, 'used'>;
  steering: Pick<Steering, 'listen'>;
  recorder: Pick<Recorder, 'noteClockJump'>;
  interruption: Ending | undefined;
}

/**
 * Does the work while keeping the machine awake, listening for orders and enforcing `--max-time`. An error becomes an
 * ending.
 */
export async function supervised(
  run: SupervisionContext,
  controller: AbortController,
  work: () => Promise<Ending>,
): Promise<Ending> {
  const { maxTime, keepAwake: stayAwake } = run.settings;
  const over = new AbortController();
  const watchClock = async (): Promise<void> => {
    const [usedBefore, began] = [run.state.used.elapsedMs, awakeNow()];
    const used = (): number => usedBefore + awakeNow() - began;
    while (!over.signal.aborted) {
      run.recorder.noteClockJump();
      if (maxTime && used() >= maxTime) return controller.abort(outOfTime(used(), maxTime));
      await sleep(Math.min(1000, maxTime ? maxTime - used() : 1000), undefined, { signal: over.signal }).catch(
        () => {},
      );
    }
  };
  const chores = [
    run.steering.listen((ending) => controller.abort(ending), over.signal),
    watchClock(),
    stayAwake ? keepAwake(over.signal) : undefined,
  ];
  try {
    return await work();
  } catch (error) {
    return run.interruption ?? faultEnding(error);
  } finally {
    over.abort();
    await Promise.all(chores);
  }
}

export function faultEnding(error: unknown): Ending {
  const known = explainError(error);
  if (!known)
    return {
      reason: 'error',
      message: `ralphss failed: ${errorMessage(error)}`,
      fix: 'This is a bug; please report it.',
    };
  return { reason: known.exitCode === 3 ? 'setup' : 'error', message: known.message, fix: known.fix };
}

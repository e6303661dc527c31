import type { RecordedJob } from '../../checkouts/worktrees.js';
import { Lock } from '../../job/control/lock.js';
import { isRunning } from '../../job/control/steer.js';
import type { JobPlace } from '../../job/job.js';
import { Recorder } from '../../job/journal/recorder.js';
import { JobState } from '../../job/journal/state.js';
import { loadJob } from '../../job/load.js';
import { systemClock } from '../../system/clock.js';
import { UserError } from '../../system/errors.js';
import { treeTop } from '../../system/paths.js';
import { shellQuote } from '../../system/process/shell.js';
import { migrate } from '../migrate.js';
import { finishChanges } from './finish.js';

export const isInTurn = (): boolean => Boolean(process.env.RALPHSS_RUN_ID);

export function requirePerson(act: string): void {
  if (isInTurn())
    throw new UserError(
      `Only a person can ${act}, and this command was started by an agent's turn or a gate.`,
      'Run it in your own terminal.',
    );
}

/** Changes a job that is not running, under its lock. With `isInTree`, no other job may be writing to the checkout. */
export async function withIdleJob<T>(
  place: JobPlace,
  change: (idle: RecordedJob & { lock: Lock }) => Promise<T> | T,
  isInTree = false,
): Promise<T> {
  const before = JobState.read(place.dir);
  if (isRunning(before))
    throw new UserError(
      `${place.name} is running.`,
      `Stop it first: \`ralphss stop ${shellQuote(place.name)}\`. It can be resumed.`,
    );
  // A killed turn is settled first, or this change would be blamed on the agent.
  if (before.openTurns.size > 0)
    await (await import('../run-job.js')).runJob({ job: place, asBefore: true, onlyRecovery: true });
  const lock = await Lock.take({ job: place.dir, tree: isInTree ? treeTop(place.root) : undefined }, place.root);
  const recorder = new Recorder({
    jobDir: place.dir,
    clock: systemClock,
    sink() {},
    onFault(error) {
      throw error;
    },
  });
  try {
    await lock.endOrphans();
    await migrate(place, recorder.state);
    await finishChanges(place, recorder);
    return await change({ job: loadJob(place), state: recorder.state, recorder, lock });
  } finally {
    recorder.close();
    lock.release();
  }
}

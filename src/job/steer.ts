import { UserError } from '../system/errors.js';
import { isAlive } from '../system/process-table.js';
import { shellQuote } from '../system/shell.js';
import { type Order, sendOrder } from './inbox.js';
import type { JobPlace } from './job.js';
import { JobState } from './state.js';

export const isRunning = ({ run }: JobState): boolean => run !== undefined && !run.end && isAlive(run.owner);

/** The one call behind `pause`, `resume` and `stop`, the live view's keys and the page's buttons. */
export function steer({ dir, name }: JobPlace, order: Order, state: JobState = JobState.read(dir)): void {
  if (!state.run || !isRunning(state))
    throw new UserError(`${name} is not running.`, `Start it with \`ralphss run ${shellQuote(name)}\`.`);
  sendOrder(dir, state.run.id, order);
}

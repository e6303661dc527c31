import { UserError } from '../../system/errors.js';
import { isFile } from '../../system/files.js';
import { isAlive } from '../../system/process/process-table.js';
import { shellQuote } from '../../system/process/shell.js';
import type { Job, JobPlace } from '../job.js';
import { JobState } from '../journal/state.js';
import { traitsOf } from '../kinds.js';
import { type Order, queuedMessages, queueMessage, reviseMessage, sendOrder } from './inbox.js';

export const isRunning = ({ run }: JobState): boolean => run !== undefined && !run.end && isAlive(run.owner);

/** The one call behind `pause`, `resume` and `stop`, the live view's keys and the page's buttons. */
export function steer({ dir, name }: JobPlace, order: Order, state: JobState = JobState.read(dir)): void {
  if (!state.run || !isRunning(state))
    throw new UserError(`${name} is not running.`, `Start it with \`ralphss run ${shellQuote(name)}\`.`);
  sendOrder(dir, state.run.id, order);
}

/**
 * Queues a message. If the job is idle, `runIt` starts a run to answer it. If that run is refused, the message is
 * removed, because the user will send it again.
 */
export async function sayTo<Result>(
  job: Job,
  text: string,
  runIt: () => Promise<Result>,
  state?: JobState,
): Promise<{ id: string; result?: Result }> {
  if (job.rounds.length > 0 && job.rounds.every(({ output }) => isFile(output)))
    throw new UserError(
      'This discussion has no round left, so no agent would read the message.',
      `Put it in the topic, and redo a round: \`ralphss run ${shellQuote(job.name)} --from-round ${job.rounds.length}\`.`,
    );
  const id = queueMessage(job.dir, text);
  if (!traitsOf(job).writes || isRunning(state ?? JobState.read(job.dir))) return { id };
  try {
    return { id, result: await runIt() };
  } catch (refusal) {
    if (queuedMessages(job.dir).some((message) => message.id === id)) reviseMessage(job.dir, id);
    throw refusal;
  }
}

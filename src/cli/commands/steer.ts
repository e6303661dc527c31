import type { Order } from '../../job/control/inbox.js';
import { steer } from '../../job/control/steer.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickRunningJob } from '../dialogs/pick-job.js';

const EFFECTS: Record<Order, string> = {
  pause: 'will pause after the current turn',
  resume: 'goes on',
  stop: 'will stop after the current turn',
  'stop-now': 'is stopping',
};

/** `pause`, `resume` and `stop`. */
export const steerWith =
  (given: Order): Handler<{ now?: boolean }> =>
  async ([wanted], { now }, context) => {
    const job = await pickRunningJob(wanted, context);
    const order = now ? 'stop-now' : given;
    steer(job, order);
    return void print([`${job.name} ${EFFECTS[order]}.`]);
  };

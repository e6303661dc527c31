// How a person steers a job that runs: `pause`, `resume`, `stop` and `say`.

import type { Order } from '../../job/control/inbox.js';
import { reviseMessage } from '../../job/control/inbox.js';
import { sayTo, steer } from '../../job/control/steer.js';
import { traitsOf } from '../../job/kinds.js';
import { loadJob } from '../../job/load.js';
import { answerOf } from '../../job/phase-overview.js';
import { listMessages, withdrawMessage } from '../../run/changes/ask.js';
import { UserError } from '../../system/errors.js';
import { print } from '../../views/style.js';
import type { Context, Handler } from '../context.js';
import { pickRunningJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';

const EFFECTS: Record<Order, string> = {
  pause: 'will pause after the current turn',
  resume: 'goes on',
  stop: 'will stop after the current turn',
  'stop-now': 'is stopping',
};

async function give(order: Order, wanted: string | undefined, context: Context): Promise<void> {
  const job = await pickRunningJob(wanted, context);
  steer(job, order);
  print(`${job.name} ${EFFECTS[order]}.`);
}

export const pause: Handler<object> = ([wanted], _options, context) => give('pause', wanted, context);
export const resume: Handler<object> = ([wanted], _options, context) => give('resume', wanted, context);
export const stop: Handler<{ now?: boolean }> = ([wanted], { now }, context) =>
  give(now ? 'stop-now' : 'stop', wanted, context);

interface SayOptions {
  job?: string;
  list?: boolean;
  edit?: string;
  remove?: string;
}

export const say: Handler<SayOptions> = async ([text, named], options, context) => {
  const wanted = options.job ?? named ?? (options.list || options.remove ? text : undefined);
  const place = await pickRunningJob(wanted, context);
  const number = options.edit ?? options.remove;
  if (number !== undefined) {
    const { id = '', hasFired, text: said } = listMessages(place)[Number(number) - 1] ?? {};
    if (options.edit === undefined) await withdrawMessage(place, id);
    else reviseMessage(place.dir, id, text ?? '');
    if (hasFired) print(`Withdrawn: ${said}`, 'Later turns will not see it. Work that was done because of it stays.');
  }
  if (options.list || number !== undefined) {
    const lines = listMessages(place).map(
      (message, index) => `${index + 1}. ${message.text}${message.hasFired ? ' (repeated in every prompt)' : ''}`,
    );
    return void print(lines.length > 0 ? lines : ['No message is queued.']);
  }
  if (text === undefined) throw new UserError('There is no message.', 'Give one: `ralphss say "use tabs"`.');
  const job = loadJob(place);
  const { result: exitCode } = await sayTo(job, text, async () =>
    (await import('../launch/watch-run.js')).watchRun(job, { flags: settingsIn(options), onlyMessages: true }, context),
  );
  if (!traitsOf(job).writes)
    print([
      job.rounds.every(answerOf)
        ? `${job.name} is over. Rounds that you redo, with --from-round, will see your message.`
        : `The next round of ${job.name} will see your message.`,
    ]);
  else if (exitCode === undefined) print(`Queued for ${job.name}; it gets a turn after the current one.`);
  return exitCode;
};

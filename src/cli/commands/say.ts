import { reviseMessage } from '../../job/control/inbox.js';
import { sayTo } from '../../job/control/steer.js';
import { traitsOf } from '../../job/kinds.js';
import { loadJob } from '../../job/load.js';
import { answerOf } from '../../job/phase-overview.js';
import { listMessages, withdrawMessage } from '../../run/changes/ask.js';
import { UserError } from '../../system/errors.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickRunningJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';

interface Options {
  job?: string;
  list?: boolean;
  edit?: string;
  remove?: string;
}

const say: Handler<Options> = async ([text, named], options, context) => {
  const place = await pickRunningJob(
    options.job ?? named ?? (options.list || options.remove ? text : undefined),
    context,
  );
  const number = options.edit ?? options.remove;
  if (number !== undefined) {
    const { id = '', hasFired, text: said } = listMessages(place)[Number(number) - 1] ?? {};
    if (options.edit === undefined) await withdrawMessage(place, id);
    else reviseMessage(place.dir, id, text ?? '');
    if (hasFired) print([`Withdrawn: ${said}`, 'Later turns will not see it. Work that was done because of it stays.']);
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
  else if (exitCode === undefined) print([`Queued for ${job.name}; it gets a turn after the current one.`]);
  return exitCode;
};

export default say;

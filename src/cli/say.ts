import { queuedMessages, queueMessage, reviseMessage } from '../job/inbox.js';
import { loadJob } from '../job/job.js';
import { JobState } from '../job/state.js';
import { isRunning } from '../job/steer.js';
import { UserError } from '../system/errors.js';
import { print } from '../views/style.js';
import { pickRunningJob } from './pick-job.js';
import type { Handler } from './program.js';
import { settingsIn } from './setting-flags.js';

interface Options {
  job?: string;
  list?: boolean;
  edit?: string;
  remove?: string;
}

const say: Handler<Options> = async ([text, named], options, context) => {
  const job = await pickRunningJob(options.job ?? named, context);
  const number = options.edit ?? options.remove;
  if (number !== undefined) {
    const id = queuedMessages(job.dir)[Number(number) - 1]?.id ?? '';
    reviseMessage(job.dir, id, options.edit === undefined ? undefined : (text ?? ''));
  }
  if (options.list || number !== undefined) {
    const lines = queuedMessages(job.dir).map((message, index) => `${index + 1}. ${message.text}`);
    return void print(lines.length > 0 ? lines : ['No message is queued.']);
  }
  if (text === undefined) throw new UserError('There is no message.', 'Give one: `ralphss say "use tabs"`.');
  const id = queueMessage(job.dir, text);
  if (loadJob(job).kind === 'disc') return void print([`The next round of ${job.name} will see that as your remark.`]);
  if (isRunning(JobState.read(job.dir)))
    return void print([`Queued for ${job.name}; it gets a turn after the current one.`]);
  const { watchRun } = await import('./watch-run.js');
  return watchRun(job, { flags: settingsIn(options), onlyMessages: true }, context).catch((refusal: unknown) => {
    // The user will say it again.
    if (queuedMessages(job.dir).some((message) => message.id === id)) reviseMessage(job.dir, id);
    throw refusal;
  });
};

export default say;

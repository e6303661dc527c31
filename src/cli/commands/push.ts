import { pushJob } from '../../run/hand-over/push.js';
import { formatCommit } from '../../system/git/history.js';
import { shellQuote } from '../../system/process/shell.js';
import { listSome, plural } from '../../system/text.js';
import type { Line } from '../../views/style.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { type RemoteOptions, remoteOf } from '../launch/remote.js';

const push: Handler<RemoteOptions> = async ([wanted], options, context) => {
  const job = await pickJob(wanted, context);
  const { remote } = await remoteOf(options, context);
  const { ref, branch, commits, yours, ahead, files, leftOut, uncommitted } = await pushJob(remote, job);
  const warning = (heading: string, paths: string[]): Line[] =>
    paths.length > 0 ? [{ text: `${heading}: ${listSome(paths)}.`, tone: 'warn' }] : [];
  print([
    { text: `Sent ${job.name} to ${remote.name}:`, tone: 'good' },
    ...(branch ? [`  The branch ${branch}, with ${plural(commits, 'new commit')}.`] : []),
    `  The job, as ${ref}: its journal and ${plural(files.length, 'file')} (${listSome(files, context.verbose ? files.length : 5)}).`,
    'Checkpoints, raw logs and held-out tests stay here.',
    ...warning('Commits of yours went with it', yours.map(formatCommit)),
    ...warning('Not sent, as a likely secret or too large', leftOut),
    ...warning('Not sent, as they are not committed', uncommitted),
    ...(ahead
      ? [
          {
            text: `Not sent: the newer commits of ${ahead}. If the job needs them, merge ${ahead} into ${branch} and push again.`,
            tone: 'warn',
          } as const,
        ]
      : []),
    `In another clone, go on with: ralphss pull ${shellQuote(job.name)}`,
  ]);
  return undefined;
};

export default push;

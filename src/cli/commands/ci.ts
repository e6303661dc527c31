import { loadJob } from '../../job/load.js';
import { proposeJob, runOnCi, saveFromCi } from '../../run/hand-over/ci.js';
import { pullJob } from '../../run/hand-over/pull.js';
import { UserError } from '../../system/errors.js';
import { listSome } from '../../system/text.js';
import { reportOf } from '../../views/report.js';
import { runCommand } from '../../views/run-command.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { type RemoteOptions, remoteOf } from '../launch/remote.js';
import { watchRun } from '../launch/watch-run.js';
import { settingsIn } from '../setting-flags.js';

interface Options extends RemoteOptions {
  phase?: string;
  finish?: boolean;
  save?: boolean;
}

/**
 * These variables are removed, because with them a command could change the workflow's later steps or ask for tokens.
 */
const PLATFORM_VARIABLES = /^(GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)|ACTIONS_.*TOKEN.*)$/;

const ci: Handler<Options> = async ([wanted], options, context) => {
  const { phase, finish, save } = options;
  if ([phase, finish, save].filter(Boolean).length > 1)
    throw new UserError('--phase, --finish and --save cannot go together.', 'Give one of them.');
  const { remote, token } = await remoteOf(options, context);
  for (const name of Object.keys(process.env)) if (PLATFORM_VARIABLES.test(name)) delete process.env[name];
  if (save) {
    const job = loadJob(await pickJob(wanted, context));
    const unsaved = await saveFromCi(remote, job);
    const rest = unsaved.length > 0 ? `, apart from ${listSome(unsaved, 20)}` : '';
    print([`The progress of ${job.name} is saved on ${remote.name}${rest}.`]);
    return rest ? 3 : undefined;
  }
  const { job } = await pullJob(remote, wanted, { isWholeName: true });
  const flags = settingsIn(options);
  // A CI machine is paid for while it waits, so the default wait is short.
  const passingFlags = {
    'max-wait': flags['max-wait'] ?? '10m',
    'keep-awake': flags['keep-awake'] ?? false,
    pr: false,
    'approve-phases': false,
  };
  const exitCode = await runOnCi(job, {
    remote,
    phase,
    finish,
    say: (message) => print([message]),
    run: (pulled, { part, otherMachines }) =>
      watchRun(pulled, { ...part, otherMachines, flags, passingFlags }, context),
  });
  const url =
    finish &&
    (await proposeJob(
      remote,
      loadJob(job),
      (overview) => reportOf(overview, job.root, runCommand(job.dir, job.root)),
      token,
    ));
  if (url) print([`The pull request is ${url}`]);
  return exitCode;
};

export default ci;

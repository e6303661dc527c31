import { withLineCounts } from '../../job/line-counts.js';
import { loadJob } from '../../job/load.js';
import { overviewOf } from '../../job/overview.js';
import { stateOnGitHub } from '../../run/follow-pull-request.js';
import { withOwnCommand } from '../../system/process/shell.js';
import { reportOf } from '../../views/report.js';
import { continueCommand } from '../../views/run-command.js';
import { printJson } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

const report: Handler<{ json?: boolean }> = async ([wanted], { json }, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const state = await stateOnGitHub(job);
  const overview = overviewOf(job, state);
  // A report gets passed around, and a webhook's address is a secret.
  const command = continueCommand(job.dir, job.root, state, ['notify']);
  if (json) printJson(await withLineCounts(overview, job.root));
  else process.stdout.write(withOwnCommand(await reportOf(overview, job.root, command), context.shellDir));
  return undefined;
};

export default report;

import { loadJob } from '../../job/load.js';
import { overviewOf } from '../../job/overview.js';
import { stateToday } from '../../job/standing.js';
import { templatesFor } from '../../job/templates.js';
import { reportOf } from '../../views/report.js';
import { printJson } from '../../views/style.js';
import { continueCommand } from '../../views/summary.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

const report: Handler<{ json?: boolean }> = async ([wanted], { json }, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const state = await stateToday(job);
  const overview = overviewOf(job, state);
  // A report gets passed around, and a webhook's address is a secret.
  const command = continueCommand(job.dir, job.root, state, ['notify']);
  if (json) printJson(overview);
  else process.stdout.write(reportOf(overview, templatesFor(job.root), command));
  return undefined;
};

export default report;

import { loadJob } from '../job/job.js';
import { overviewOf } from '../job/overview.js';
import { templatesFor } from '../job/templates.js';
import { reportOf } from '../views/report.js';
import { printJson } from '../views/style.js';
import { runCommand } from '../views/summary.js';
import { pickJob } from './pick-job.js';
import type { Handler } from './program.js';

const report: Handler<{ json?: boolean }> = async ([wanted], { json }, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const overview = overviewOf(job);
  if (json) printJson(overview);
  else process.stdout.write(reportOf(overview, templatesFor(job.root), runCommand(job.dir, job.root)));
  return undefined;
};

export default report;

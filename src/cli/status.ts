import { loadJob } from '../job/job.js';
import { listedStatus, overviewOf } from '../job/overview.js';
import { formatCost, formatTasks } from '../views/figures.js';
import { showParagraphs } from '../views/paragraphs.js';
import { print, printJson } from '../views/style.js';
import { summaryOf } from '../views/summary.js';
import { type ListedJob, listJobs, pickJob } from './pick-job.js';
import type { Handler } from './program.js';

function row({ name, overview }: ListedJob): string {
  if (!overview) return `${'broken'.padEnd(11)}${name}`;
  return `${listedStatus(overview).padEnd(11)}${name} · ${formatTasks(overview.tasks)} tasks · ${formatCost(overview.spend)}`;
}

const status: Handler<{ all?: boolean; json?: boolean }> = async ([wanted], { all, json }, context) => {
  if (all) {
    const jobs = listJobs(context.cwd);
    if (json) printJson(jobs.map(({ overview, name, dir }) => overview ?? { name, dir, status: 'broken' }));
    else print(jobs.length > 0 ? jobs.map(row) : ['There is no job here.']);
    return undefined;
  }
  const overview = overviewOf(loadJob(await pickJob(wanted, context)));
  if (json) printJson(overview);
  else await showParagraphs(overview.name, summaryOf(overview, { cwd: context.shellDir, verbose: context.verbose }));
  return undefined;
};

export default status;

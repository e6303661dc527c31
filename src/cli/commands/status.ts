import { findRoot } from '../../job/find.js';
import { allJobDirs, type ListedJob, listJobsToday } from '../../job/listing.js';
import { loadJob } from '../../job/load.js';
import { listedStatus, overviewOf } from '../../job/overview.js';
import { stateOnGitHub } from '../../run/follow-pull-request.js';
import { posixRelative } from '../../system/paths.js';
import { formatCost, formatTasks } from '../../views/figures.js';
import { continueCommand } from '../../views/run-command.js';
import { print, printJson, showParagraphs } from '../../views/style.js';
import { summaryOf } from '../../views/summary.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

function row({ name: own, root, overview }: ListedJob, home: string): string {
  const name = root === home ? own : `${own} (in ${posixRelative(home, root)})`;
  if (!overview) return `${'broken'.padEnd(11)}${name}`;
  return `${listedStatus(overview).padEnd(11)}${name} · ${formatTasks(overview.tasks)} tasks · ${formatCost(overview.spend)}`;
}

export const status: Handler<{ all?: boolean; json?: boolean }> = async ([wanted], { all, json }, context) => {
  if (all) {
    const jobs = await listJobsToday(context.cwd, allJobDirs(context.cwd));
    if (json) printJson(jobs.map(({ overview, name, dir }) => overview ?? { name, dir, status: 'broken' }));
    else print(jobs.length > 0 ? jobs.map((job) => row(job, findRoot(context.cwd))) : ['There is no job here.']);
    return;
  }
  const job = loadJob(await pickJob(wanted, context));
  const state = await stateOnGitHub(job);
  const overview = overviewOf(job, state);
  const { shellDir: cwd, verbose } = context;
  if (json) return printJson(overview);
  const command = continueCommand(job.dir, cwd, state);
  await showParagraphs(overview.name, summaryOf(overview, { cwd, verbose, command }));
};

// What `loop`, `queue` and `pipeline` share: check the job, then show it or run it.

import { join } from 'node:path';
import { requireInstalled } from '../../agents/registry.js';
import { startOrRemove } from '../../job/control/remove.js';
import type { JobPlace } from '../../job/job.js';
import { traitsOf } from '../../job/kinds.js';
import { JOB_FILE } from '../../job/layout.js';
import { listJobs } from '../../job/listing.js';
import { placeOf } from '../../job/load.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { templatesFor } from '../../job/templates.js';
import { checkJob } from '../../run/check.js';
import { modeOf } from '../../run/modes.js';
import { draftPromptJob, type PromptDraft, type PromptJobOptions } from '../../scaffold/prompt-draft.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { writeAtomic } from '../../system/files.js';
import type { Context } from '../context.js';
import { settingsIn } from '../setting-flags.js';
import { showDryRun } from './dry-run.js';
import { watchRun } from './watch-run.js';

export interface PlanlessOptions {
  name?: string;
  dryRun?: boolean;
  json?: boolean;
  fresh?: boolean;
}

export async function runPlanless(
  wanted: Omit<PromptJobOptions, 'cwd' | 'name'>,
  options: PlanlessOptions,
  context: Context,
): Promise<number | undefined> {
  const flags = settingsIn(options);
  const draft = draftPromptJob({
    ...wanted,
    cwd: context.cwd,
    name: options.name,
    settings: { ...wanted.settings, ...flags },
  });
  const { job } = draft;
  const settings = resolveSettings({ root: job.root, flags, job: job.settings });
  const error = (await checkJob(job, settings)).find(({ level }) => level === 'error');
  if (error) throw new UserError(error.message, error.fix);
  const agents = modeOf(job).agents(job, settings);
  if (options.dryRun) return showDryRun(job, settings, options.json);
  requireInstalled(agents, job.root, settings);
  const start = (place: JobPlace): Promise<number> =>
    watchRun(place, { json: options.json, fresh: options.fresh, flags }, context);
  const earlier = earlierJob(draft, context);
  if (earlier) return start(earlier);
  await writeJob(draft);
  for (const warning of draft.warnings) console.error(warning);
  return startOrRemove(draft, () => start(placeOf(draft.dir, context.cwd)));
}

/** The existing job to resume. A queue always resumes, and a loop resumes only if its last run never ended. */
function earlierJob({ job: wanted, files }: PromptDraft, { cwd }: Context): JobPlace | undefined {
  const same = listJobs(cwd).findLast(
    ({ job }) => job?.root === wanted.root && job.source?.hash === wanted.source?.hash,
  );
  if (!traitsOf(wanted).takesTasks)
    return ['crashed', 'running', 'waiting', 'paused'].includes(same?.overview?.status ?? '') ? same : undefined;
  const jobFile = files.find(({ path }) => path === JOB_FILE);
  const hasOtherFlags = JSON.stringify(same?.job?.settings.values) !== JSON.stringify(wanted.settings.values);
  // The job file is rewritten, or a flag that was left out this time, such as --once, would still apply.
  if (same && jobFile && hasOtherFlags && !same.overview?.pid)
    writeAtomic(join(same.dir, JOB_FILE), templatesFor(same.root)(jobFile.template, jobFile.data));
  return same;
}

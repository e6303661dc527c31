// The jobs that have no plan: `loop`, `queue` and `pipeline`.

import { basename, join, resolve } from 'node:path';
import { requireInstalled } from '../../agents/registry.js';
import { partsOf } from '../../engine/turn/prompt-parts.js';
import { startOrRemove } from '../../job/control/remove.js';
import type { JobPlace } from '../../job/job.js';
import { traitsOf } from '../../job/kinds.js';
import { JOB_FILE, PHASE_FILES } from '../../job/layout.js';
import { listJobs } from '../../job/listing.js';
import { placeOf } from '../../job/load.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { templatesFor } from '../../job/templates.js';
import { checkJob } from '../../run/check.js';
import { modeOf } from '../../run/modes.js';
import { readPipeline } from '../../scaffold/pipeline-file.js';
import { draftPromptJob, type PromptDraft, type PromptJobOptions } from '../../scaffold/prompt-draft.js';
import { readSource } from '../../scaffold/source.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { isFile, writeAtomic } from '../../system/files.js';
import { tell } from '../../views/style.js';
import type { Context, Handler } from '../context.js';
import { showDryRun } from '../launch/dry-run.js';
import { watchRun } from '../launch/watch-run.js';
import { settingsIn } from '../setting-flags.js';

interface Options {
  name?: string;
  dryRun?: boolean;
  json?: boolean;
  fresh?: boolean;
}

export const loop: Handler<Options & { prompt?: string; prd?: string; state?: string }> = (words, options, context) => {
  const { cwd } = context;
  const prompt = [...partsOf(words, cwd), ...(options.prompt === undefined ? [] : [{ text: options.prompt }])];
  if (prompt.length === 0 && isFile(join(cwd, PHASE_FILES.prompt))) prompt.push({ file: PHASE_FILES.prompt });
  if (prompt.length === 0 && !options.prd && !options.state)
    throw new UserError(
      'There is no prompt, and no PROMPT.md here.',
      'Give one: `ralphss loop "fix the failing tests"`.',
    );
  return runPlanless({ kind: 'prompt', prompt, settings: {} }, options, context);
};

export const queue: Handler<Options> = (words, options, context) =>
  runPlanless({ kind: 'queue', prompt: partsOf(words, context.cwd), settings: {} }, options, context);

export const pipeline: Handler<Options & { file?: string }> = async ([given = 'pipeline.toml'], options, context) => {
  const { cwd } = context;
  const file = options.file ?? given;
  const nodes = readPipeline(resolve(cwd, file), (await readSource(file, cwd)).text, cwd);
  return runPlanless({ kind: 'pipeline', title: basename(file, '.toml'), ...nodes }, options, context);
};

async function runPlanless(
  wanted: Omit<PromptJobOptions, 'cwd' | 'name'>,
  options: Options,
  context: Context,
): Promise<number | undefined> {
  const flags = settingsIn(options);
  const { name, json, fresh } = options;
  const draft = draftPromptJob({ ...wanted, cwd: context.cwd, name, settings: { ...wanted.settings, ...flags } });
  const { job } = draft;
  const settings = resolveSettings({ root: job.root, flags, job: job.settings });
  const error = (await checkJob(job, settings)).find(({ level }) => level === 'error');
  if (error) throw new UserError(error.message, error.fix);
  const agents = modeOf(job).agents(job, settings);
  if (options.dryRun) return showDryRun(job, settings, json);
  requireInstalled(agents, job.root, settings);
  const start = (place: JobPlace): Promise<number> => watchRun(place, { json, fresh, flags }, context);
  const earlier = earlierJob(draft, context);
  if (earlier) return start(earlier);
  await writeJob(draft);
  tell(draft.warnings);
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

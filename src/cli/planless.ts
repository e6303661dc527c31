// What `loop`, `queue` and `pipeline` share: check the job, then show it or run it.
import { join } from 'node:path';
import { requireInstalled } from '../agents/registry.js';
import { stepsOf } from '../engine/steps.js';
import { type JobPlace, placeOf } from '../job/job.js';
import { JOB_FILE, LOGS_DIR } from '../job/layout.js';
import { removeJob } from '../job/remove.js';
import { resolveSettings } from '../job/settings.js';
import { templatesFor } from '../job/templates.js';
import { checkJob } from '../modes/check.js';
import { modeOf } from '../modes/modes.js';
import { loopPrompt } from '../modes/prompt-loop.js';
import { generate } from '../scaffold/generate.js';
import { draftPromptJob, type PromptDraft, type PromptJobOptions } from '../scaffold/prompt-draft.js';
import { UserError } from '../system/errors.js';
import { isDirectory, writeAtomic } from '../system/files.js';
import { shellCommand } from '../system/shell.js';
import { print } from '../views/style.js';
import type { Context } from './context.js';
import { listJobs } from './pick-job.js';
import { settingsIn } from './setting-flags.js';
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
): Promise<number> {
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
  if (options.dryRun) {
    const steps = stepsOf(job, settings).map(
      ({ event, name, command, agent }) =>
        `  ${event.padEnd(11)}${name}: ${command ?? `a turn of ${agent ?? 'the agent'}`}`,
    );
    if (steps.length > 0) print(['Steps, in order:', ...steps, '']);
    const [agent] = agents;
    if (!agent) return 0;
    const { text } = loopPrompt(job, settings, {
      iteration: 1,
      cap: settings.maxIterations ?? 0,
      guidance: [],
      summaries: [],
      workDir: job.root,
    });
    const words = await agent.commandLine?.({
      prompt: text,
      cwd: job.root,
      root: job.root,
      jobDir: job.dir,
      access: 'work',
      settings,
      render: templatesFor(job.root),
    });
    print([`Command: ${shellCommand(words ?? [agent.name])}`, '', 'Prompt:', text]);
    return 0;
  }
  requireInstalled(agents, job.root, settings);
  const earlier = earlierJob(draft, context);
  if (!earlier) await generate(draft);
  for (const warning of earlier ? [] : draft.warnings) console.error(warning);
  try {
    return await watchRun(
      earlier ?? placeOf(draft.dir, context.cwd),
      { json: options.json, fresh: options.fresh, flags, flagsAreSaved: true },
      context,
    );
  } catch (refusal) {
    if (!earlier && !isDirectory(join(draft.dir, LOGS_DIR))) await removeJob(draft.dir);
    throw refusal;
  }
}

/** A queue always goes on where it was. A loop starts afresh, unless the last one was cut off. */
function earlierJob({ job: wanted, files }: PromptDraft, { cwd }: Context): JobPlace | undefined {
  const same = listJobs(cwd).findLast(({ job }) => job?.source?.hash === wanted.source?.hash);
  if (wanted.kind !== 'queue')
    return ['crashed', 'running', 'waiting', 'paused'].includes(same?.overview?.status ?? '') ? same : undefined;
  const jobFile = files.find(({ path }) => path === JOB_FILE);
  const hasOtherFlags = JSON.stringify(same?.job?.settings.values) !== JSON.stringify(wanted.settings.values);
  // Or a flag that was left out this time, such as --once, would live on.
  if (same && jobFile && hasOtherFlags && !same.overview?.pid)
    writeAtomic(join(same.dir, JOB_FILE), templatesFor(same.root)(jobFile.template, jobFile.data));
  return same;
}

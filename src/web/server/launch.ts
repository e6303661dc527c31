// Previews the job that a form describes, and starts it.

import { basename, dirname } from 'node:path';
import { agentChain } from '../../agents/registry.js';
import { startOrRemove } from '../../job/control/remove.js';
import type { Job } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import { DISCUSSION_FILES } from '../../job/layout.js';
import { listJobs } from '../../job/listing.js';
import { isPlanOf } from '../../job/plan-ticks.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { flagWords, layered, resolveSettings } from '../../job/settings/settings.js';
import { flagsToday } from '../../job/settings-today.js';
import { updateJob } from '../../run/changes/update.js';
import { draftDiscussion } from '../../scaffold/discussion-draft.js';
import type { Draft } from '../../scaffold/draft.js';
import { jobMadeFrom, underFreeName } from '../../scaffold/made-from.js';
import { draftPlanJob, type PlanDraft } from '../../scaffold/plan-draft.js';
import { draftPromptJob } from '../../scaffold/prompt-draft.js';
import { readSource, type Source } from '../../scaffold/source.js';
import { startedCommands } from '../../scaffold/started-commands.js';
import { planUpdate } from '../../scaffold/update/plan-update.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { formatDollars, formatDuration, hashOf } from '../../system/text.js';
import { pageNotice, withButtons } from './advice.js';
import { type JobForm, requireBudgetLeft, settingsOf } from './form.js';
import { startRun } from './start-run.js';

const AGENT_KEYS = ['agent', 'agent-cmd', 'agent-acp', 'base-url'];

/** `file` is the form's file, once it is known to be inside the project. */
export interface Launch {
  cwd: string;
  form: JobForm;
  file: string;
}

/** How a plan would be read and run. */
export interface Preview extends Pick<PlanDraft, 'title' | 'checks' | 'warnings' | 'commands'> {
  /** A hash of the plan's text. */
  version: string;
  limits: string[];
  phases: { name: string; title: string; gate: string[]; tasks: { text: string; done: boolean }[] }[];
  /** The job that the plan has already, and what an update would change in that job. */
  existing?: { name: string; changes: string[] };
}

async function readPlanOf({ cwd: project, form, file }: Launch) {
  const source: Source = form.pasted
    ? { name: 'the pasted plan', text: form.pasted }
    : { ...(await readSource(file, project)), name: form.file };
  // A discussion's plan runs where the discussion ran, and with the agent that the discussion was given.
  const discussions = basename(file) === DISCUSSION_FILES.plan ? listJobs(dirname(file)) : [];
  const discussion = discussions.find(({ dir }) => dir === dirname(file))?.job;
  const given = discussion ? Object.entries(layered(discussion.settings.values, flagsToday(discussion))) : [];
  const flags = layered(Object.fromEntries(given.filter(([key]) => AGENT_KEYS.includes(key))), settingsOf(form));
  const cwd = discussion?.root ?? project;
  const draft = await underFreeName((name) => draftPlanJob(source, { cwd, name }));
  return { source, flags, draft, job: form.startsOver ? undefined : existingJob(source, draft) };
}

/** A pasted plan has no path to find its job by, so the job is found by the plan's text, or else by its title. */
function existingJob(source: Source, { root, title }: PlanDraft): Job | undefined {
  if (source.path) return jobMadeFrom(source, root)?.job.job;
  const plans = listJobs(root).flatMap(({ job }) => (job?.phases.length ? job : []));
  return (
    plans.findLast((job) => isPlanOf(job, source.text)) ?? plans.findLast((job) => !job.source && job.title === title)
  );
}

export async function previewOf(launch: Launch): Promise<Preview> {
  const { source, flags, draft, job } = await readPlanOf(launch);
  const isEdited = job && !isPlanOf(job, source.text);
  const changes = isEdited ? (await planUpdate(job, JobState.read(job.dir), source, {})).changes : [];
  const values = isEdited
    ? layered(job.settings.values, draft.plan.settings)
    : (job?.settings.values ?? draft.plan.settings);
  const sources = {
    root: draft.root,
    flags: job ? flagsToday(job, flags) : flags,
    job: { source: source.name, values },
  };
  const { maxCost, maxTokens, maxTime, maxIterations } = resolveSettings(sources);
  const limits = [
    maxCost ? `a budget of ${formatDollars(maxCost)}` : 'no budget in dollars',
    maxTokens && `${maxTokens} tokens`,
    maxTime && formatDuration(maxTime),
    maxIterations && `an iteration cap of ${maxIterations}`,
  ];
  const rough = draft.plan.reading === 'rough' ? ['The agent reads this plan first, which may change its tasks.'] : [];
  return {
    version: hashOf(source.text),
    title: draft.title,
    checks: draft.checks,
    warnings: [...draft.warnings.map(pageNotice), ...rough],
    commands: startedCommands(sources),
    limits: limits.flatMap((limit) => limit || []),
    phases: draft.phases.map(({ name, title, gate, tasks }) => ({ name, title, gate, tasks })),
    existing: job && { name: job.name, changes: changes.map(withButtons) },
  };
}

/** The form's options are flags of the run, as in a terminal. In `job.toml`, a cap would outlast the form's field. */
async function startPlan(launch: Launch): Promise<string> {
  const { source, flags, draft, job } = await readPlanOf(launch);
  if (launch.form.previewed !== hashOf(source.text))
    throw new UserError('The plan has changed since its preview, so nothing was started.', 'Read the new preview.');
  agentChain(resolveSettings({ root: draft.root, flags }));
  if (!job) return writeAndRun(draft, flags);
  requireBudgetLeft(flags, JobState.read(job.dir));
  if (!isPlanOf(job, source.text)) await updateJob(job, { source });
  // The preview shows a task that was ticked in the file as done, so the job takes up those ticks.
  else if (source.path) await updateJob(job, { source, isDryRun: true, confirm: ({ changes }) => changes.length > 0 });
  await startRun(job, flagWords(flags));
  return job.dir;
}

/** Resolves to the folder of the job that was started. */
export async function startJob(launch: Launch): Promise<string> {
  const { cwd, form, file } = launch;
  if (form.source === 'plan') return startPlan(launch);
  const settings = settingsOf(form);
  agentChain(resolveSettings({ root: cwd, flags: settings }));
  if (form.source === 'prompt')
    return writeAndRun(draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: form.prompt }], settings }));
  const source = { ...(await readSource(file, cwd)), name: form.file };
  const { job } = jobMadeFrom(source, cwd, 'disc') ?? {};
  if (job) throw new UserError(`That file already has a job, ${job.name}.`, 'Pick it in the list to resume it.');
  return writeAndRun(await underFreeName(async (name) => draftDiscussion(source, { cwd, settings, name })));
}

async function writeAndRun(draft: Draft, flags: WrittenSettings = {}): Promise<string> {
  await writeJob(draft);
  await startOrRemove(draft, () => startRun(draft, flagWords(flags)));
  return draft.dir;
}

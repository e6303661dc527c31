import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import fs from 'fs-extra';
import { z } from 'zod';
import { agentChain } from '../../agents/registry.js';
import { startOrRemove } from '../../job/control/remove.js';
import type { JobPlace } from '../../job/job.js';
import { JournalReader } from '../../job/journal/journal.js';
import { JobState } from '../../job/journal/state.js';
import { DISCUSSION_FILES } from '../../job/layout.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { FLAGS, flagWords, parseLayer, resolveSettings } from '../../job/settings/settings.js';
import { updateJob } from '../../run/changes/update.js';
import { draftDiscussion } from '../../scaffold/discussion-draft.js';
import type { Draft } from '../../scaffold/draft.js';
import { jobMadeFrom, underFreeName } from '../../scaffold/made-from.js';
import type { PlanDraft } from '../../scaffold/plan-draft.js';
import { draftPlanJob } from '../../scaffold/plan-draft.js';
import { draftPromptJob } from '../../scaffold/prompt-draft.js';
import type { Source } from '../../scaffold/source.js';
import { readSource } from '../../scaffold/source.js';
import { planUpdate } from '../../scaffold/update/plan-update.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { OWN_BIN, stateDir } from '../../system/paths.js';

export const formSchema = z.object({
  source: z.enum(['prompt', 'plan', 'topic']),
  prompt: z.string(),
  file: z.string(),
  agent: z.string(),
  model: z.string(),
  effort: z.string(),
  loops: z.boolean(),
  cap: z.string(),
  budget: z.string(),
  keepContext: z.boolean(),
  keepTasks: z.boolean(),
  workers: z.string().optional(),
  /** A plan's text, in place of a file. */
  pasted: z.string().optional(),
  /** What to do with the job that the plan has already. */
  existing: z.enum(['resume', 'update', 'restart']).optional(),
});
export type JobForm = z.infer<typeof formSchema>;

const FIELDS: Record<string, string> = {
  'max-cost': 'The budget',
  'max-tokens': 'The budget of tokens',
  'max-time': 'The time limit',
  'max-iterations': 'The iteration cap',
  parallel: 'The number of workers',
};

/** The page has fields, not flags. */
export function requireFields(values: WrittenSettings): void {
  try {
    parseLayer({ source: FLAGS, values });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(
      error.message.replace(/^--([\w-]+)/, (flag, key: string) => FIELDS[key] ?? flag),
      error.fix,
    );
  }
}

function settingsOf(cwd: string, form: JobForm): WrittenSettings {
  const isPrompt = form.source === 'prompt';
  const wanted = {
    ...(form.source !== 'topic' && { agent: form.agent, model: form.model, 'keep-context': form.keepContext }),
    effort: form.effort,
    'max-cost': form.budget,
    'max-iterations': isPrompt && !form.loops ? 1 : form.cap,
    'keep-tasks': isPrompt && form.keepTasks,
    parallel: form.source === 'plan' && form.workers,
  };
  const settings = Object.fromEntries(Object.entries(wanted).filter(([, value]) => value));
  requireFields(settings);
  agentChain(resolveSettings({ root: cwd, flags: settings }));
  return settings;
}

/** `file` is the form's, checked. */
const sourceOf = async (cwd: string, form: JobForm, file: string): Promise<Source> =>
  form.pasted ? { name: 'the pasted plan', text: form.pasted } : { ...(await readSource(file, cwd)), name: form.file };

/** How a plan would be read, before anything runs. */
export interface Preview extends Pick<PlanDraft, 'title' | 'checks' | 'warnings'> {
  phases: { name: string; title: string; gate: string[]; tasks: { text: string; done: boolean }[] }[];
  /** The job that it has already, and what an update would change. */
  existing?: { dir: string; changes: string[] };
}

export async function previewOf(cwd: string, form: JobForm, file: string): Promise<Preview> {
  const source = await sourceOf(cwd, form, file);
  const { title, checks, warnings, phases, commands } = await draftPlanJob(source, { cwd });
  const { job, isCurrent } = jobMadeFrom(source, cwd) ?? {};
  const changes = job?.job && !isCurrent ? (await planUpdate(job.job, JobState.read(job.dir), source, {})).changes : [];
  return {
    title,
    checks,
    warnings: [...warnings, ...commands.slice(1).map(({ setting, command }) => `Its ${setting} starts: ${command}`)],
    phases: phases.map((phase) => ({
      name: phase.name,
      title: phase.title,
      gate: phase.gate,
      tasks: phase.tasks.map(({ text, done }) => ({ text, done })),
    })),
    existing: job && { dir: job.dir, changes },
  };
}

/** Writes the job that a form describes, starts it, and resolves to its folder. */
export async function startJob(cwd: string, form: JobForm, file: string): Promise<string> {
  const settings = settingsOf(cwd, form);
  if (form.source === 'prompt')
    return begin(draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: form.prompt }], settings }));
  const source = await sourceOf(cwd, form, file);
  const isPlan = form.source === 'plan';
  const { job } = jobMadeFrom(source, cwd, isPlan ? 'loop' : 'disc') ?? {};
  if (job && !form.existing)
    throw new UserError(`That file already has a job, ${job.name}.`, 'Pick it in the list to resume it.');
  if (job && form.existing !== 'restart') {
    if (form.existing === 'update') await updateJob(job, { source });
    await startRun(job.dir, cwd, ['--as-before', ...flagWords(settings)]);
    return job.dir;
  }
  // The earlier job stays beside it.
  return begin(
    await underFreeName(async (name) => (isPlan ? draftPlanJob : draftDiscussion)(source, { cwd, settings, name })),
  );
}

async function begin(draft: Draft): Promise<string> {
  await writeJob(draft);
  await startOrRemove(draft, () => startRun(draft.dir, draft.root, []));
  return draft.dir;
}

/** Runs the plan that a discussion has written. If that has a job already, it only names it. */
export async function startPlanOf({ dir, root }: JobPlace, budget: string): Promise<string> {
  const settings = budget.trim() ? { 'max-cost': budget } : {};
  requireFields(settings);
  const source = await readSource(join(dir, DISCUSSION_FILES.plan), root);
  const { job } = jobMadeFrom(source, root) ?? {};
  return job?.dir ?? begin(await underFreeName((name) => draftPlanJob(source, { cwd: root, name, settings })));
}

/** Runs a job in a process that outlives the page's server. Resolves once it has begun, and throws if it refuses to. */
export async function startRun(jobDir: string, cwd: string, flags: readonly string[]): Promise<void> {
  let starts = 0;
  const journal = new JournalReader(jobDir, ({ type }) => type === 'run-start' && starts++);
  journal.read();
  starts = 0;
  const errors = join(stateDir(), `start-${randomUUID()}.log`);
  fs.ensureFileSync(errors);
  const fd = fs.openSync(errors, 'w');
  // A descriptor, since a pipe would end with us.
  const child = execa(process.execPath, [OWN_BIN, 'run', jobDir, ...flags], {
    cwd,
    detached: true,
    reject: false,
    stdio: ['ignore', 'ignore', fd as 2],
  });
  child.unref();
  fs.closeSync(fd);
  const hasExited = (): boolean => child.exitCode !== null || child.signalCode !== null;
  while (starts === 0 && !hasExited()) {
    await sleep(30);
    journal.read();
  }
  const [message = '', ...fix] = fs.readFileSync(errors, 'utf8').trim().split('\n');
  fs.rmSync(errors, { force: true });
  if (starts === 0 && child.exitCode !== 0)
    throw new UserError(message.replace(/^error: /, '') || 'The run did not start.', fix.join('\n'));
}

import { randomUUID } from 'node:crypto';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import fs from 'fs-extra';
import { z } from 'zod';
import { agentChain } from '../../agents/registry.js';
import { startOrRemove } from '../../job/control/remove.js';
import { JournalReader } from '../../job/journal/journal.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { draftDiscussion } from '../../scaffold/discussion-draft.js';
import type { Draft } from '../../scaffold/draft.js';
import { draftPlanJob } from '../../scaffold/plan-draft.js';
import { draftPromptJob } from '../../scaffold/prompt-draft.js';
import { readSource } from '../../scaffold/source.js';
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
});
export type JobForm = z.infer<typeof formSchema>;

/** Writes the job that a form describes, starts it, and resolves to its name. `file` is the form's, checked. */
export async function startJob(cwd: string, form: JobForm, file: string): Promise<string> {
  const isPrompt = form.source === 'prompt';
  const wanted = {
    agent: form.agent,
    model: form.model,
    effort: form.effort,
    'max-cost': form.budget,
    'max-iterations': isPrompt && !form.loops ? 1 : form.cap,
    'keep-context': form.keepContext,
    'keep-tasks': isPrompt && form.keepTasks,
  };
  const settings = Object.fromEntries(Object.entries(wanted).filter(([, value]) => value));
  agentChain(resolveSettings({ root: cwd, flags: settings }));
  const draft: Draft = isPrompt
    ? draftPromptJob({ cwd, kind: 'prompt', prompt: [{ text: form.prompt }], settings })
    : await (form.source === 'plan' ? draftPlanJob : draftDiscussion)(
        { ...(await readSource(file, cwd)), name: form.file },
        { cwd, settings },
      );
  if (fs.existsSync(draft.dir))
    throw new UserError(`That file already has a job, ${basename(draft.dir)}.`, 'Pick it in the list to resume it.');
  await writeJob(draft);
  await startOrRemove(draft, () => startRun(draft.dir, cwd, []));
  return basename(draft.dir);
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

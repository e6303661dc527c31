import fs from 'fs-extra';
import { agentChain, requireInstalled } from '../../agents/registry.js';
import type { JobPlace } from '../../job/job.js';
import { placeOf } from '../../job/load.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { resolveSettings, settingsWhere } from '../../job/settings/settings.js';
import { jobMadeFrom, underFreeName } from '../../scaffold/made-from.js';
import { draftPlanJob, type PlanDraft } from '../../scaffold/plan-draft.js';
import { readSource, type Source } from '../../scaffold/source.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { displayPath } from '../../system/paths.js';
import { shellQuote } from '../../system/process/shell.js';
import { hashOf } from '../../system/text.js';
import { omissionLines } from '../../views/draft.js';
import { dim, tell } from '../../views/style.js';
import type { Context } from '../context.js';

/** The flags that `run` saves in a job that it makes. Other flags apply to one run, as they do for an existing job. */
const KEPT_IN_THE_JOB = ['agent', 'agent-cmd', 'agent-acp', 'base-url', 'verify'];

/** Reads a plan file, and finds the job that was made from it. Without `mayUpdate`, a changed plan is refused. */
export async function readPlanFile(
  file: string,
  { cwd }: Context,
  mayUpdate = false,
): Promise<{ source: Source; existing?: JobPlace; hasNewTicks?: boolean }> {
  if (file.endsWith('.toml'))
    throw new UserError(`${file} is not a plan.`, `For a pipeline: \`ralphss pipeline --file ${shellQuote(file)}\``);
  const source = await readSource(file, cwd);
  const { job, isCurrent } = jobMadeFrom(source, cwd) ?? {};
  if (!job || mayUpdate) return { source, existing: job };
  if (isCurrent) return { source, existing: job, hasNewTicks: job.job?.source?.hash !== hashOf(source.text) };
  const force = fs.existsSync((await draftPlanJob(source, { cwd })).dir) ? ' --force' : '';
  throw new UserError(
    `${file} has changed since the job ${job.name} was made from it.`,
    `Update the job, and keep its progress: \`ralphss run ${shellQuote(file)} --update\`\n` +
      `Go on with that job as it is: \`ralphss run ${shellQuote(job.name)}\`\n` +
      `Or start over from the new text: \`ralphss scaffold ${shellQuote(file)}${force}\``,
  );
}

/** The job that `run` would make of a file. */
export async function draftForRun(
  source: Source,
  flags: WrittenSettings,
  cwd: string,
  phasesAt?: string,
): Promise<PlanDraft> {
  const kept = settingsWhere(flags, (key) => KEPT_IN_THE_JOB.includes(key));
  return underFreeName((name) => draftPlanJob(source, { cwd, phasesAt, settings: kept, name }));
}

export async function writeForRun(
  source: Source,
  flags: WrittenSettings,
  { cwd }: Context,
  phasesAt?: string,
): Promise<JobPlace> {
  const draft = await draftForRun(source, flags, cwd, phasesAt);
  const job = { source: source.name, values: draft.plan.settings };
  const settings = resolveSettings({ root: draft.root, flags, job });
  requireInstalled(agentChain(settings), draft.root, settings);
  const unchecked = settings.strict && draft.phases.find(({ gateFrom }) => gateFrom === 'nowhere');
  if (unchecked)
    throw new UserError(
      `${unchecked.name} has no check, so --strict refuses to run it.`,
      'Add a Verify: line to the plan, or pass --verify.',
    );
  await writeJob(draft);
  const notes = [
    `Wrote ${displayPath(cwd, draft.dir)}`,
    ...omissionLines(draft.plan.omissions),
    ...draft.plan.warnings.map((warning) => `! ${warning}`),
  ];
  tell(notes.map(dim));
  return placeOf(draft.dir, cwd);
}

// The plan as it was read when the job was made or last updated, which is the base of an update's merge.
import { join } from 'node:path';
import { readChecklist } from '../../job/checklist.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Job } from '../../job/job.js';
import { GUIDE_FILES } from '../../job/layout.js';
import type { Plan, PlanPhase } from '../../plan/plan.js';
import { UserError } from '../../system/errors.js';
import { readTextIfPresent } from '../../system/files.js';
import { type ReadPlan, readAsRecorded, recordOfJob } from '../readings.js';
import type { Source } from '../source.js';
import { lineKeysOf } from './wording.js';

export interface OldPlan extends ReadPlan {
  text: string;
  /** The reading cannot be repeated, so the phases are taken from the job's own files. */
  isFromJob?: boolean;
}

/**
 * Rebuilds the phases from the job's files, for a job that an earlier release read. Only details and checks that appear
 * in the plan's text are kept, because the rest were added later.
 */
function phasesOfJob(job: Job, text: string): PlanPhase[] {
  const lines = new Set(lineKeysOf(text));
  const planned = job.phases.filter(({ fromPlan }) => fromPlan !== '');
  const planNames = new Map(planned.map(({ name, fromPlan }) => [name, fromPlan ?? name]));
  return planned.map(({ name, fromPlan = name, title, dependsOn, checklist, gate }) => ({
    name: fromPlan,
    title,
    line: 0,
    text: '',
    tasks: readChecklist(checklist).map(({ text, optional, block }) => {
      const details = block
        .split('\n')
        .slice(1)
        .filter((line) => lines.has(lineKeysOf(line)[0] ?? ''));
      return { text, optional, done: false, line: 0, details: details.join('\n').replace(/^ {2}/gm, '') };
    }),
    criteria: [],
    manualSteps: [],
    dependsOn: dependsOn.flatMap((other) => planNames.get(other) ?? []),
    checks: readGateScript(gate)
      .commands.map((command) => ({ command: command.replace(/^\( (.*) \)$/, '$1'), line: 0 }))
      .filter(({ command }) => text.includes(command)),
    leftOut: [],
  }));
}

export function oldPlanOf(job: Job, { name }: Source): OldPlan {
  const text = readTextIfPresent(join(job.dir, GUIDE_FILES.spec));
  if (!text?.trim())
    throw new UserError(
      `${job.name} no longer has the old plan in ${GUIDE_FILES.spec}.`,
      'Put the old text back there, so that the edits can be found.',
    );
  const record = recordOfJob(job);
  const read = readAsRecorded({ name, text }, job.root, record);
  const titles = job.phases.map(({ title }) => title);
  const isRepeated = record
    ? Boolean(record.reading) === Boolean(read.record?.reading)
    : read.plan.reading === 'exact' && read.plan.phases.some(({ title }) => titles.includes(title));
  if (isRepeated) return { ...read, text };
  const checks = job.checks.map((command) => ({ command, line: 0 }));
  const plan: Plan = {
    ...read.plan,
    phases: phasesOfJob(job, text),
    checks,
    manualChecks: job.manualChecks,
    context: '',
    warnings: [],
  };
  return { plan, text, isFromJob: true };
}

import { isDeepStrictEqual } from 'node:util';
import { labelOf } from '../agents/agent.js';
import { budgetLeft } from '../engine/loop/budget.js';
import type { Job } from '../job/job.js';
import type { Part } from '../job/journal/events.js';
import type { Reporter } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { traitsOf } from '../job/kinds.js';
import { overviewOf } from '../job/overview.js';
import { isFinished } from '../job/phase-overview.js';
import type { Remembered } from '../job/settings/remembered.js';
import type { Settings, WrittenSettings } from '../job/settings/setting-table.js';
import type { Mode } from '../modes/mode.js';
import { packageVersion } from '../system/paths.js';
import { identify } from '../system/process/process-table.js';
import { plural } from '../system/text.js';
import { forecastOf } from './forecast.js';
import { countReadingCost } from './reading-cost.js';

export interface AnnounceContext {
  job: Job;
  settings: Settings;
  state: JobState;
  recorder: Reporter;
}

/** Opens a run's record, and says what its agents are allowed to do. */
export function announce(
  run: AnnounceContext,
  { access, agents }: Mode,
  asked: { flags: WrittenSettings; remembered?: Remembered; part: Part },
  warnings: readonly string[],
  orphans: number,
): void {
  const { job, recorder } = run;
  const { title, kind } = job;
  const phases = overviewOf(job, run.state).phases.map((phase) => ({
    name: phase.name,
    title: phase.title,
    finished: isFinished(phase),
    ...phase.tasks,
  }));
  const isWorthRecording = ([key, value]: [string, unknown]): boolean =>
    key !== 'token' && key !== 'agents' && !isDeepStrictEqual(value, job.settings.values[key]);
  const flags = Object.fromEntries(Object.entries(asked.flags).filter(isWorthRecording));
  recorder.emit({
    type: 'run-start',
    owner: identify(process.pid),
    version: packageVersion(),
    title,
    kind,
    phases,
    flags,
    remembered: asked.remembered,
    part: asked.part,
  });
  countReadingCost(job, recorder);
  for (const agent of agents(job, run.settings))
    recorder.notice('info', `${labelOf(agent)} ${agent.permissions(access, run.settings)}.`);
  const left = agents(job, run.settings).length > 0 && (budgetLeft(run) ?? suggestBudget(run, asked.part));
  if (left) recorder.notice('info', left);
  const project = access === 'work' ? 'the project, ' : '';
  if (run.settings.sandbox)
    recorder.notice('info', `In the sandbox, it can write only to ${project}a temp folder and its own state.`);
  if (orphans > 0) recorder.notice('info', `Ended what a killed run had left running (processes: ${orphans}).`);
  for (const message of warnings) recorder.notice('warning', message);
}

function suggestBudget({ job, settings, state }: AnnounceContext, part: Part): string | undefined {
  const { budget, calls } = state.turnCount === 0 && traitsOf(job).hasGates ? forecastOf(job, settings, part) : {};
  return budget && calls
    ? `This job has no budget. For the ${plural(calls.expected, 'call')} to expect, --max-cost ${budget} leaves room for repairs.`
    : undefined;
}

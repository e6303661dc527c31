// An agent can tick its own copy of the plan and commit that. Once landed, such a tick looks like one of the user's.
import type { Job } from '../../job/job.js';
import type { JobState } from '../../job/journal/state.js';
import { tickOn } from '../../job/plan-ticks.js';
import type { Plan, PlanTask } from '../../plan/plan.js';
import { decode } from '../../system/encoding.js';
import { UserError } from '../../system/errors.js';
import { checkedOutBytes, type Entry } from '../../system/git/entries.js';
import { changesBy } from '../../system/git/history.js';
import { Repository } from '../../system/git/repository.js';
import { posixRelative } from '../../system/paths.js';
import { planFileOf } from '../plan-boxes.js';
import { type ReadPlan, readAsRecorded } from '../readings.js';
import { keyOfText, lineKeysOf } from './wording.js';

/** The keys of a text's ticked lines, and of the tasks that another tool's file marks as done in its own way. */
function ticksOf({ root, source }: Job, text: string): string[] {
  const lines = text.split('\n').flatMap((line) => (tickOn(line) ? lineKeysOf(line) : []));
  try {
    const { phases } = readAsRecorded({ name: source?.path ?? '', text }, root).plan;
    return [
      ...lines,
      ...phases.flatMap(({ tasks }) => tasks.flatMap((task) => (task.done ? keyOfText(task.text) : []))),
    ];
  } catch (error) {
    if (error instanceof UserError) return lines;
    throw error;
  }
}

/** The keys of all that the job's commits have ticked in its plan file. */
export async function ticksOfAgents(job: Job, { phases, ledger }: JobState): Promise<Set<string>> {
  const [repository, file, ticked] = [Repository.around(job.root), planFileOf(job), new Set<string>()];
  if (!repository || !file) return ticked;
  const path = posixRelative(repository.top, file);
  const shas = [...phases.values()].flatMap(({ commits }) =>
    commits.flatMap(({ sha }) => (ledger.yours.has(sha) ? [] : sha)),
  );
  const ticksAt = async (entry?: Entry): Promise<string[]> =>
    entry ? ticksOf(job, decode(await checkedOutBytes(repository, path, entry))) : [];
  for (const change of await changesBy(repository, shas)) {
    if (change.path !== path) continue;
    // Two phases can have a task with the same words, so each earlier tick accounts for only one.
    const earlier = await ticksAt(change.from);
    for (const key of await ticksAt(change.to))
      if (earlier.includes(key)) earlier.splice(earlier.indexOf(key), 1);
      else ticked.add(key);
  }
  return ticked;
}

/** The reading of `text` with those tasks open. */
export function withoutTicks(read: ReadPlan, text: string, ticks: ReadonlySet<string>): ReadPlan {
  const [lines, { phases, reading }] = [text.split('\n'), read.plan];
  const isAgents = (task: PlanTask): boolean =>
    lineKeysOf([task.text, lines[task.line - 1], reading === 'exact' ? '' : task.details].join('\n')).some((key) =>
      ticks.has(key),
    );
  const opened = (task: PlanTask): PlanTask => ({ ...task, done: task.done && !isAgents(task) });
  const plan: Plan = { ...read.plan, phases: phases.map((phase) => ({ ...phase, tasks: phase.tasks.map(opened) })) };
  return { ...read, plan };
}

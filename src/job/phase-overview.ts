// How each part of a job stands: a phase, a round, or the whole of a job that has neither.

import { readTextIfPresent } from '../system/files.js';
import type { Commit } from '../system/git/history.js';
import { countTasks, isTickedAsSkipped, openTasks, readChecklist, type TaskCounts } from './checklist.js';
import type { Job, Phase, Round } from './job.js';
import { phaseVerdict, wholeVerdict } from './job-verdict.js';
import { type GateEnd, MAIN } from './journal/events.js';
import type { Proof } from './journal/proof.js';
import type { JobState } from './journal/state.js';
import type { DoneWork } from './journal/task-ledger.js';
import { type ShownSpend, shownSpend } from './journal/usage.js';
import { isPhaseDone, waitOf } from './phase-standing.js';
import { type NumberedTask, numberedTasks } from './tasks.js';

export interface PhaseOverview {
  name: string;
  title: string;
  /** `done` is for parts that never have a gate, such as a round. */
  status: 'pending' | 'started' | 'verified' | 'unverified' | 'approved' | 'skipped' | 'done';
  /** The phase can only wait for a person's answer. */
  isParked?: boolean;
  why?: string;
  /** What to do about `why`. */
  fix?: string;
  proof?: Proof;
  tasks: TaskCounts;
  openTasks: string[];
  /** The tasks that are not done, numbered through the whole job. */
  tasksLeft?: NumberedTask[];
  /** What the job's turns have ticked. */
  work?: DoneWork[];
  /** Tasks that are ticked, but struck out or marked as skipped. */
  skippedTasks?: string[];
  commits: Commit[];
  spend: ShownSpend;
  durationMs: number;
  gate?: GateEnd;
}

export function partsOf(job: Job, state: JobState): PhaseOverview[] {
  const left = numberedTasks(job).filter((task) => !task.done && !task.optional);
  const parts = [
    ...job.phases.map((phase) => phaseOverview(phase, state, left)),
    ...job.rounds.map((round) => roundOverview(round, state)),
  ];
  return parts.length > 0 ? parts : [mainOverview(job, state)];
}

type Basics = Pick<PhaseOverview, 'name' | 'title' | 'commits' | 'spend' | 'durationMs'>;

export function basicsOf({ name, title }: Pick<Phase, 'name' | 'title'>, state: JobState): Basics {
  const { commits, spend, durationMs } = state.phase(name);
  return { name, title, commits, spend: shownSpend(spend), durationMs };
}

function phaseOverview(phase: Phase, state: JobState, left: readonly NumberedTask[]): PhaseOverview {
  const { name, passedBefore } = phase;
  const { base, end } = state.phase(name);
  const tasks = readChecklist(phase.checklist);
  const verdict = phaseVerdict(phase, state);
  const isOptional = end?.result === 'skipped' && isPhaseDone(phase, state);
  const { proof } = state.proofs.of(name);
  const isBroken = [proof?.breaksNothing, proof?.followsPlan].some((finding) => finding?.result === 'failed');
  return {
    ...basicsOf(phase, state),
    status: verdict?.result ?? (isOptional ? 'skipped' : base ? 'started' : 'pending'),
    isParked: waitOf(phase, state) !== undefined || state.dialogue.blocking(name).length > 0 || undefined,
    why: verdict?.why,
    fix: verdict?.fix,
    // An open phase shows its last proof only if that proof found something broken.
    proof: verdict || isBroken ? proof : undefined,
    tasks: countTasks(tasks),
    openTasks: openTasks(passedBefore ? [] : tasks).map(({ text }) => text),
    tasksLeft: left.filter((task) => task.phase === name && !passedBefore),
    work: state.ledger.done.filter((work) => work.phase === name),
    skippedTasks: tasks.filter(isTickedAsSkipped).map(({ text }) => text),
    gate: state.gates.get(name),
  };
}

export const answerOf = ({ output }: Round): string | undefined => readTextIfPresent(output)?.trim() || undefined;

function roundOverview(round: Round, state: JobState): PhaseOverview {
  const basics = basicsOf(round, state);
  if (answerOf(round)) return { ...basics, status: 'done', tasks: { open: 0, done: 1 }, openTasks: [] };
  const status = basics.spend.turns > 0 ? 'started' : 'pending';
  return { ...basics, status, tasks: { open: 1, done: 0 }, openTasks: [round.title] };
}

/** A job with neither phases nor rounds is shown as one part. */
function mainOverview(job: Job, state: JobState): PhaseOverview {
  const { tasks } = state.phase(MAIN);
  const basics = { ...basicsOf({ name: MAIN, title: job.title }, state), tasks: { ...tasks }, openTasks: [] };
  if (state.run?.end?.reason !== 'done') return { ...basics, status: state.run ? 'started' : 'pending' };
  const verdict = wholeVerdict(job, state);
  const status = verdict?.result === 'approved' ? 'approved' : 'done';
  return { ...basics, status, why: verdict?.why, fix: verdict?.fix, proof: verdict && state.proofs.of(MAIN).proof };
}

/** A finished prompt loop has the status `done` whether or not it is verified, so only its `why` tells. */
export const isUnverified = ({ status, why }: PhaseOverview): boolean => status !== 'approved' && why !== undefined;

export const isFinished = ({ status }: PhaseOverview): boolean => status !== 'pending' && status !== 'started';

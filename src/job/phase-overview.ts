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
import type { NumberedTask } from './tasks.js';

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

export function phaseOverview(phase: Phase, state: JobState): PhaseOverview {
  const { base, end, commits, spend, durationMs } = state.phase(phase.name);
  const tasks = readChecklist(phase.checklist);
  const gate = state.gates.get(phase.name);
  const verdict = phaseVerdict(phase, state);
  const isOptional = end?.result === 'skipped' && isPhaseDone(phase, state);
  const { proof } = state.proofs.of(phase.name);
  const isParked = waitOf(phase, state) !== undefined || state.dialogue.blocking(phase.name).length > 0;
  return {
    name: phase.name,
    title: phase.title,
    status: verdict?.result ?? (isOptional ? 'skipped' : base ? 'started' : 'pending'),
    isParked: isParked || undefined,
    why: verdict?.why,
    fix: verdict?.fix,
    // An open phase shows its last proof only if that proof found something broken.
    proof:
      verdict || [proof?.breaksNothing, proof?.followsPlan].some((one) => one?.result === 'failed') ? proof : undefined,
    tasks: countTasks(tasks),
    openTasks: openTasks(phase.passedBefore ? [] : tasks).map(({ text }) => text),
    work: state.ledger.done.filter((work) => work.phase === phase.name),
    skippedTasks: tasks.filter(isTickedAsSkipped).map(({ text }) => text),
    commits,
    spend: shownSpend(spend),
    durationMs,
    gate,
  };
}

export const answerOf = ({ output }: Round): string | undefined => readTextIfPresent(output)?.trim() || undefined;

export function roundOverview(round: Round, state: JobState): PhaseOverview {
  const { spend, durationMs } = state.phase(round.name);
  const done = answerOf(round) ? 1 : 0;
  const status = done ? 'done' : spend.turns > 0 ? 'started' : 'pending';
  return {
    name: round.name,
    title: round.title,
    status,
    tasks: { open: 1 - done, done },
    openTasks: done ? [] : [round.title],
    commits: [],
    spend: shownSpend(spend),
    durationMs,
  };
}

/** A job with neither phases nor rounds is shown as one part. */
export function mainOverview(job: Job, state: JobState): PhaseOverview {
  const { spend, durationMs, tasks, commits } = state.phase(MAIN);
  const isDone = state.run?.end?.reason === 'done';
  const verdict = isDone ? wholeVerdict(job, state) : undefined;
  const status = verdict?.result === 'approved' ? 'approved' : isDone ? 'done' : state.run ? 'started' : 'pending';
  return {
    name: MAIN,
    title: job.title,
    status,
    why: verdict?.why,
    fix: verdict?.fix,
    proof: verdict && state.proofs.of(MAIN).proof,
    tasks: { ...tasks },
    openTasks: [],
    commits,
    spend: shownSpend(spend),
    durationMs,
  };
}

/** A finished prompt loop has the status `done` whether or not it is verified, so only its `why` tells. */
export const isUnverified = ({ status, why }: PhaseOverview): boolean => status !== 'approved' && why !== undefined;

export const isFinished = ({ status }: PhaseOverview): boolean => status !== 'pending' && status !== 'started';

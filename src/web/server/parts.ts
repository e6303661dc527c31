// The parts of a job as the page shows them: each phase and the final check, or the whole of a job with no plan.

import { basename, join, resolve } from 'node:path';
import { parseChecklist, stateOf, type TaskState } from '../../job/checklist.js';
import { readGateScript } from '../../job/gate-script.js';
import type { Job } from '../../job/job.js';
import { FINAL, PLAN_CHECKS, SUITE } from '../../job/journal/events.js';
import type { Finding, Proof } from '../../job/journal/proof.js';
import type { Requirement } from '../../job/journal/review.js';
import type { JobState } from '../../job/journal/state.js';
import { traitsOf } from '../../job/kinds.js';
import { postedTasksDir, TASKS_FILE } from '../../job/layout.js';
import type { JobStatus, Overview } from '../../job/overview.js';
import { basicsOf, isFinished, isUnverified, type PhaseOverview } from '../../job/phase-overview.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { numberedTasks } from '../../job/tasks.js';
import { findingsOf } from '../../job/verdict.js';
import { NEVER_A_TASK, versionOf } from '../../modes/queue/task-file.js';
import { builtOnWarning } from '../../run/changes/undo.js';
import { isFile, listDir, readTextIfPresent } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { formatDuration, listSome, plural } from '../../system/text.js';
import { formatCost } from '../../views/figures.js';
import { findingLine } from '../../views/receipt.js';
import { pageAdvice, pageFact } from './advice.js';
import type { Tone } from './timeline.js';

/** The word on the badge of a job or a part. */
export type Standing = PhaseOverview['status'] | JobStatus | 'merged' | 'failed' | 'unfinished' | 'needs an answer';

export interface TaskRow {
  text: string;
  state: TaskState | 'waiting' | 'working' | 'set aside';
  /** Only a plan's tasks have a number. It tells two tasks with the same text apart. */
  number?: number;
  /** Why a queue set the task aside. */
  fault?: string;
}

export interface Part extends Pick<PhaseOverview, 'name' | 'title' | 'status' | 'why'> {
  standing: Standing;
  /** It is red or unverified, so the review shows it among what needs a person. */
  needsYou: boolean;
  facts: string;
  advice: string;
  tasks: TaskRow[];
  /** The text of the checklist file. */
  checklist?: string;
  gate: string[];
  requirements: (Requirement & { failingTests: { path: string; text: string }[] })[];
  claims: { text: string; tone: Tone }[];
  proof?: Pick<Proof, 'commit' | 'testDiff' | 'agentsReason'>;
  log?: { path: string; isRed: boolean };
  /** Each undo and redo of the part. */
  history: string[];
  can: Record<'approve' | 'land' | 'redo' | 'undo' | 'skip' | 'prove', boolean>;
}

/** What the page's model is made from. */
export interface Facts {
  job: Job;
  state: JobState;
  overview: Overview;
}

const failureIn = (proof?: Proof): Finding | undefined =>
  findingsOf(proof).find(([, { result }]) => result === 'failed')?.[1];

const toneOf = ({ result, isWaived }: Finding): Tone =>
  result === 'held' ? 'good' : result === 'failed' ? 'bad' : isWaived ? 'quiet' : 'warn';

/** The final check is a part only if there is something to see: a repair, a flaw, a pointer or an approval. */
function finalCheckOf({ job, state, overview: { status, finalVerdict, whereToLook } }: Facts): PhaseOverview[] {
  const { spend } = state.phase(FINAL);
  const hasNews = spend.turns > 0 || finalVerdict?.why || whereToLook.some(({ phase }) => phase === FINAL);
  if (job.phases.length === 0 || !hasNews) return [];
  const isDone = status === 'done';
  const gates = [PLAN_CHECKS, SUITE].flatMap((name) => state.gates.get(name) ?? []);
  return [
    {
      ...basicsOf({ name: FINAL, title: 'Final check' }, state),
      status: isDone ? (finalVerdict?.result ?? 'done') : 'started',
      ...(isDone && { why: finalVerdict?.why, fix: finalVerdict?.fix, proof: state.proofs.of(FINAL).proof }),
      tasks: { open: 0, done: 0 },
      openTasks: [],
      // In a job that is done, a gate that is still red was red before the job too.
      gate: isDone ? undefined : gates.find(({ passed }) => !passed),
    },
  ];
}

/** A phase that has left the plan stays a part until the user has approved or undone its unverified work. */
const droppedPartsOf = ({ state, overview }: Facts): PhaseOverview[] =>
  overview.droppedWork.map(({ name, why }) => ({
    ...basicsOf({ name, title: 'Removed from the plan' }, state),
    status: 'unverified',
    why,
    tasks: { open: 0, done: 0 },
    openTasks: [],
  }));

function standingOf({ status, isParked }: PhaseOverview, isRed: boolean, overview: Overview): Standing {
  if (isParked) return 'needs an answer';
  if (status !== 'started') return status;
  if (overview.pid || overview.status === 'crashed') return overview.status;
  return isRed ? 'failed' : 'unfinished';
}

function historyOf(name: string, { undos, redos }: Overview): string[] {
  const undone = undos.flatMap((undo) => {
    const notes = [undo.note && `Your note: ${undo.note}`, builtOnWarning(undo)].filter(Boolean);
    return undo.phase === name ? [`You undid ${listSome(undo.tasks) || name}.`, ...notes].join(' ') : [];
  });
  const redone = redos.flatMap(({ phase, task, note }) =>
    phase === name ? `You asked for a redo of ${task ?? name}: ${note}` : [],
  );
  return [...undone, ...redone];
}

function partOf(shown: PhaseOverview, { job, state, overview }: Facts): Omit<Part, 'tasks'> {
  const { name, title, status, why, gate, commits, spend } = shown;
  const phase = job.phases.find((known) => known.name === name);
  const latest = state.proofs.of(name).proof;
  // An open part has no verdict yet, so its last proof is shown only if that proof says what is broken.
  const proof = status === 'skipped' ? undefined : (shown.proof ?? (failureIn(latest) && latest));
  const isRed = status !== 'skipped' && (gate?.passed === false || failureIn(proof) !== undefined);
  const log = failureIn(proof)?.log ?? gate?.log;
  const isIdle = !overview.pid;
  const hasPointers = isFinished(shown) && overview.whereToLook.some((pointer) => pointer.phase === name);
  const facts = [name, plural(commits.length, 'commit'), formatDuration(shown.durationMs), formatCost(spend)];
  return {
    name,
    title,
    status,
    why: why && pageFact(why),
    standing: standingOf(shown, isRed, overview),
    needsYou: status !== 'skipped' && (isUnverified(shown) || (isIdle && isRed && !isFinished(shown))),
    facts: spend.turns > 0 ? facts.join(' · ') : name,
    advice: isUnverified(shown) ? pageAdvice(shown.fix) : '',
    checklist: readTextIfPresent(phase?.checklist ?? join(job.dir, TASKS_FILE)),
    gate: phase ? readGateScript(phase.gate).commands : [],
    requirements: (proof?.requirements ?? []).map((requirement) => ({
      ...requirement,
      failingTests: Object.entries(proof?.failingTests ?? {}).flatMap(([path, text]) =>
        requirement.verdict === 'not-met' && requirement.files.includes(path) ? { path, text } : [],
      ),
    })),
    claims: (proof ? findingsOf(proof) : []).map(([claim, finding]) => ({
      text: pageFact(findingLine(claim, finding)),
      tone: toneOf(finding),
    })),
    proof: proof && { commit: proof.commit, testDiff: proof.testDiff, agentsReason: proof.agentsReason },
    log: log ? { path: log, isRed: isRed && status !== 'approved' } : undefined,
    history: historyOf(name, overview),
    can: {
      approve: isIdle && (isUnverified(shown) || (hasPointers && proof !== undefined)),
      land: overview.unlanded !== undefined,
      redo: isIdle && phase !== undefined && shown.tasks.done > 0,
      undo: isIdle && job.phases.length > 0 && name !== FINAL && commits.length > 0,
      skip: phase !== undefined && !isFinished(shown),
      prove: isIdle && isUnverified(shown) && shown.proof !== undefined && overview.phases.every(isFinished),
    },
  };
}

export function partsOf(facts: Facts): Part[] {
  const { job, state, overview } = facts;
  const planned = numberedTasks(job);
  return [...overview.phases, ...droppedPartsOf(facts), ...finalCheckOf(facts)].map((shown) => {
    const part = partOf(shown, facts);
    if (traitsOf(job).takesTasks) return { ...part, tasks: queueRows(job, state, Boolean(overview.pid)) };
    if (job.phases.length === 0) {
      const listed = parseChecklist(part.checklist ?? '');
      return { ...part, tasks: listed.map((task) => ({ text: task.text, state: stateOf(task) })) };
    }
    const own = planned.filter(({ phase }) => phase === part.name);
    return { ...part, tasks: own.map((task) => ({ text: task.text, number: task.number, state: stateOf(task) })) };
  });
}

/** A queue's files: those that the journal has seen end, and those that wait in its folders. */
export function queueRows(job: Job, state: JobState, isRunning: boolean): TaskRow[] {
  const rows = new Map<string, TaskRow>();
  for (const [text, { fault }] of state.queued) rows.set(text, { text, state: fault ? 'set aside' : 'done', fault });
  const { watch } = resolveSettings({ root: job.root, flags: state.run?.flags, job: job.settings });
  const folders = [...watch.map((dir) => resolve(job.root, dir)), postedTasksDir(job.dir)];
  const working = isRunning ? [...state.openTurns.values()].map(({ task }) => task) : [];
  for (const path of folders.flatMap((dir) => listDir(dir).map((name) => join(dir, name)))) {
    const text = displayPath(job.root, path);
    const version = isFile(path) && !NEVER_A_TASK.test(basename(path)) && versionOf(path);
    if (version && version !== state.queued.get(text)?.version)
      rows.set(text, { text, state: working.includes(basename(path)) ? 'working' : 'waiting' });
  }
  return [...rows.values()];
}

import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { decode } from '../system/encoding.js';
import { isFile } from '../system/files.js';
import type { Commit } from '../system/git/history.js';
import { displayPath } from '../system/paths.js';
import { isAlive } from '../system/process/process-table.js';
import type { TaskCounts } from './checklist.js';
import { listJobDirs } from './find.js';
import type { Job } from './job.js';
import { type PartVerdict, verdictsOf, wholeVerdict, withVerdict } from './job-verdict.js';
import type { Decision } from './journal/dialogue.js';
import { type Ending, exitCodeOf } from './journal/ending.js';
import type { EventOf, Exposed, HeldBack, PullRequest, Redo, Undo } from './journal/events.js';
import { FINAL, type GateEnd, MESSAGE_STEP, PLAN_CHECKS } from './journal/events.js';
import type { Pointer } from './journal/pointer.js';
import type { Proof } from './journal/proof.js';
import type { Question } from './journal/question.js';
import { JobState } from './journal/state.js';
import { type ShownSpend, shownSpend } from './journal/usage.js';
import { DISCUSSION_FILES } from './layout.js';
import { isFinished, type PhaseOverview, partsOf } from './phase-overview.js';
import { isPlanOf } from './plan-ticks.js';
import { holdoutFilesOf } from './private-dir.js';
import { rivalAnswers, unansweredQuestions } from './questions.js';
import { isAccepted, type Verdict } from './verdict.js';
import { whereToLook } from './where-to-look.js';

export type JobStatus = 'new' | 'running' | 'waiting' | 'paused' | 'crashed' | 'stopped' | 'done';

/** A job as `status`, `report`, notifications and the closing summary show it. */
export interface Overview extends Pick<Job, 'name' | 'dir' | 'kind' | 'title' | 'manualChecks'> {
  status: JobStatus;
  /** Done, with every phase proven. */
  verified: boolean;
  pid?: number;
  waitingUntil?: string;
  updatedAt?: string;
  /** How the last run ended. `status` and `verified` say where the job stands now. */
  ending?: Ending & { exitCode: number };
  tasks: TaskCounts;
  /** The phases, or a discussion's rounds. */
  phases: PhaseOverview[];
  questions: Question[];
  decisions: Decision[];
  undos: Undo[];
  redos: Redo[];
  /** Half-done work that left the tree, for phases that are not proven yet. */
  shelves: EventOf<'shelved'>[];
  /** The plan's path, if its text is not what the job was made from. */
  changedPlan?: string;
  /** The files that are the job's result. */
  outputs: string[];
  planChecks?: GateEnd;
  /** The proof of the final tree, if that is not verified. */
  finalProof?: Proof;
  finalVerdict?: Verdict;
  /** The phases that the plan no longer has, whose commits are neither verified nor approved. */
  droppedWork: PartVerdict[];
  /** `log` is outside the project. */
  holdout?: { passed: boolean; log: string };
  /** The commits of the final check's repairs, and of steps around the run. */
  otherCommits: Commit[];
  /** The proof of `otherCommits`. */
  otherProof?: Proof;
  /** Some of those commits were made for a message of the user's. */
  hasMessageWork: boolean;
  /** A queue's tasks that kept failing. */
  setAside: { task: string; fault: string }[];
  spend: ShownSpend;
  /** The part of `spend` that went on reviews. */
  reviewSpend?: ShownSpend;
  /** The API keys that paid for the job, each named by where it came from. */
  billedKeys: string[];
  elapsedMs: number;
  branch?: string;
  /** Commits on the job's own branch that are not on the user's yet. */
  unlanded?: { commits: number; branch: string; onto: string; why?: string };
  pullRequest?: string;
  pullRequestState?: PullRequest['state'];
  /** The branch that the job's branch was made from. */
  baseBranch?: string;
  /** Set once the job's work is in the base branch, however it was merged. */
  mergedInto?: string;
  whereToLook: Pointer[];
  /** The project has no other job, so commands need not name this one. */
  isOnlyJob: boolean;
  /** Worktrees that still hold work, or files. */
  worktrees: { name: string; branch: string; dir: string }[];
  warnings: string[];
  editsPutBack: { path: string; turn: number; savedAs?: string }[];
  /** What the runner itself has committed. */
  runnerCommits: (Commit & { files: string[]; count: number })[];
  /** What the runner has left uncommitted. A long list is cut short, and `count` is the full number. */
  heldBack: { files: HeldBack[]; count: number };
  /** Files in the job's commits that must not be pushed. */
  exposed: Exposed[];
  /** The agent's last words. Set only when the job stopped before it was done. */
  lastWords?: string;
}

export function overviewOf(job: Job, state: JobState = JobState.read(job.dir)): Overview {
  const phases = partsOf(job, state);
  const written = [DISCUSSION_FILES.synthesis, ...(job.writePlan ? [DISCUSSION_FILES.plan] : [])];
  const outputs = job.rounds.length > 0 ? written.map((name) => join(job.dir, name)) : [];
  const status = statusOf(state, phases.every(isFinished) && outputs.every(isFile) && !state.isReopened);
  const { run, landing } = state;
  const end = run?.end;
  const sum = (key: keyof TaskCounts): number => phases.reduce((total, { tasks }) => total + (tasks[key] ?? 0), 0);
  const held = [...state.heldBack.values()];
  const final = job.phases.length > 0 ? wholeVerdict(job, state) : undefined;
  const verdicts = verdictsOf(job, state);
  const { heldOut } = state.proofs;
  // An approval, or commits that have left the branch, can come after the run.
  const outdated = end?.reason === 'done' && {
    message: 'The job has changed since it finished, and must be proven again.',
  };
  const ending = end && (status === 'done' ? withVerdict(job, state, end) : { ...end, ...outdated });
  const stoppedShort = status === 'stopped' || status === 'crashed';
  return {
    name: job.name,
    dir: job.dir,
    kind: job.kind,
    title: job.title,
    status,
    verified: status === 'done' && verdicts.length > 0 && verdicts.every(({ result }) => result === 'verified'),
    pid: ['running', 'waiting', 'paused'].includes(status) ? run?.owner.pid : undefined,
    waitingUntil: status === 'waiting' ? state.wait?.until : undefined,
    updatedAt: state.lastEventAt,
    ending: ending && {
      reason: ending.reason,
      message: ending.message,
      fix: ending.fix,
      questions: ending.questions,
      isUnverified: ending.isUnverified,
      workDone: ending.workDone,
      exitCode: exitCodeOf(ending),
    },
    tasks: { open: sum('open'), done: sum('done'), ...(sum('skipped') > 0 && { skipped: sum('skipped') }) },
    phases,
    questions: unansweredQuestions(job, state),
    decisions: state.dialogue.decisions,
    undos: state.ledger.undos,
    redos: state.dialogue.redos,
    shelves: state.ledger.shelves.filter(
      ({ phase }) => phases.find(({ name }) => name === phase)?.status !== 'verified',
    ),
    changedPlan: changedPlanOf(job),
    outputs: outputs.filter(isFile),
    finalProof: final && !isAccepted(final) ? state.proofs.of(FINAL).proof : undefined,
    finalVerdict: final,
    droppedWork: verdicts.filter((verdict) => verdict.isDropped && !isAccepted(verdict)),
    holdout: heldOut && { passed: heldOut.result === 'held', log: holdoutFilesOf(job).log },
    planChecks: state.gates.get(PLAN_CHECKS),
    otherCommits: [...state.phases].flatMap(([name, { commits }]) =>
      phases.some((phase) => phase.name === name) ? [] : commits,
    ),
    hasMessageWork: Boolean(state.phases.get(MESSAGE_STEP)?.commits.length),
    otherProof: state.proofs.ofOtherWork,
    setAside: [...state.queued].flatMap(([task, { fault }]) => (fault ? { task, fault } : [])),
    spend: shownSpend(state.spend),
    billedKeys: [...state.billedKeys],
    elapsedMs: state.elapsedMs,
    branch: state.branch?.name,
    unlanded: landing?.waiting
      ? { commits: landing.waiting, branch: landing.from, onto: landing.onto, why: landing.why }
      : undefined,
    pullRequest: state.pullRequest?.url,
    pullRequestState: state.pullRequest?.state,
    baseBranch: state.branch?.base,
    mergedInto: status === 'done' ? state.mergedInto : undefined,
    whereToLook: whereToLook(state),
    isOnlyJob: listJobDirs(job.root).join() === job.dir,
    worktrees: [...state.worktrees].map(([name, { branch, dir }]) => ({ name, branch, dir })),
    reviewSpend: state.reviewSpend && shownSpend(state.reviewSpend),
    manualChecks: job.manualChecks,
    warnings: [...state.warnings, ...rivalAnswers(state)],
    editsPutBack: [...state.setAside.values()].map(({ path, turn, savedAs }) => ({
      path: displayPath(job.root, path),
      turn,
      savedAs,
    })),
    runnerCommits: state.runnerCommits.map(({ commit, files, count }) => ({ ...commit, files, count })),
    heldBack: { files: held.flatMap(({ files }) => files), count: held.reduce((sum, { count }) => sum + count, 0) },
    exposed: [...state.exposed.values()].flatMap(({ files }) => files),
    lastWords: (stoppedShort && state.lastWords) || undefined,
  };
}

export function changedPlanOf(job: Job): string | undefined {
  const { root, source, phases } = job;
  const path = source && phases.length > 0 ? resolve(root, source.path) : '';
  // A plan that came through a pipe cannot be read again.
  return isFile(path) && !isPlanOf(job, decode(fs.readFileSync(path))) ? source?.path : undefined;
}

function statusOf({ run, wait, openTurns }: JobState, allDone: boolean): JobStatus {
  if (!run) return 'new';
  if (run.end) return run.end.reason === 'done' && allDone ? 'done' : 'stopped';
  if (!isAlive(run.owner)) return 'crashed';
  if (run.isPaused && openTurns.size === 0) return 'paused';
  return wait ? 'waiting' : 'running';
}

/** For a list of jobs, where "done" must not hide that some of it is unproven. */
export function listedStatus({ status, ending, mergedInto }: Overview): JobStatus | 'unverified' | 'merged' {
  if (status === 'done' && ending?.isUnverified) return 'unverified';
  return mergedInto ? 'merged' : status;
}

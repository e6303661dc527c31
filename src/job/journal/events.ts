// The journal's format. Readers skip what they do not know, and `migrate/event.ts` converts what older formats wrote.

import type { Commit } from '../../system/git/history.js';
import type { Replay } from '../../system/git/rebase.js';
import type { ProcessId } from '../../system/process/process-table.js';
import type { TaskCounts } from '../checklist.js';
import type { Message, Order } from '../control/inbox.js';
import type { JobKind } from '../kinds.js';
import type { Remembered } from '../settings/remembered.js';
import type { WrittenSettings } from '../settings/setting-table.js';
import type { Ending } from './ending.js';
import type { Pointer } from './pointer.js';
import type { ClaimName, Finding, Proof, TestCounts } from './proof.js';
import type { Question } from './question.js';
import type { Review, ReviewAnswer } from './review.js';
import type { Usage } from './usage.js';

/** What an agent does during a turn, the same for every agent. */
export type AgentEvent =
  | { type: 'text' | 'thinking'; text: string }
  /** `id` ties a result to its call, where the agent gives one. */
  | { type: 'tool-call'; id?: string; tool: string; input: string }
  | { type: 'tool-result'; id?: string; ok: boolean; output: string }
  /** The turn's total so far. */
  | { type: 'usage'; usage: Usage; model?: string }
  | Notice;

export interface Notice {
  type: 'notice';
  level: 'info' | 'warning';
  /** The notice belongs in the closing summary and the report too. */
  lasting?: boolean;
  /** The name of the API key that the notice says is being billed, such as ANTHROPIC_API_KEY. */
  apiKey?: string;
  message: string;
}

export type FailureKind =
  /** A usage or rate limit. */
  | 'limit'
  /** The network or the server. */
  | 'outage'
  | 'auth'
  | 'credit'
  /** Not installed, an unknown model, a rejected flag: trying again cannot help. */
  | 'setup'
  | 'timeout'
  /** The run ended, or crashed, during the turn. */
  | 'interrupted'
  | 'error';

export interface Failure {
  kind: FailureKind;
  message: string;
  /** When a limit lifts, in milliseconds since the epoch. */
  resetAt?: number;
}

/** How much of one window of a subscription is used. */
export interface Allowance {
  percent: number;
  resetAt: number;
}

/** What the agent said about its turn. The engine never takes this as evidence of work. */
export interface Claim {
  exit?: boolean;
  blocked?: boolean;
  summary?: string;
  /** The agent's final message ended with a question. */
  asked?: boolean;
  /** What the agent needs a person to answer. */
  question?: string;
  /** The part of the task that is still to do. The task stays open. */
  left?: string;
  /** What the agent decided without asking. */
  decisions?: string[];
  /** What later turns should know. */
  notes?: string[];
}

export interface TurnStart {
  turn: number;
  worker: number;
  /** The phase, or `FINAL`. */
  phase: string;
  /** The name of the lifecycle step that the turn belongs to, if any. */
  step?: string;
  iteration: number;
  /** 0 for no cap. */
  cap: number;
  header: string;
  agent: string;
  /** The next open task. */
  task?: string;
  /** The checkpoint of the workspace before the turn. A read-only turn has none. */
  checkpoint?: string;
  /** The id of the agent's session that the turn continues. */
  resumes?: string;
  /** Why the turn starts a new session and does not continue the last one. */
  freshBecause?: string;
}

export interface TurnEnd extends Pick<TurnStart, 'turn' | 'worker' | 'phase' | 'step'> {
  durationMs: number;
  /** For a killed turn, how long it went on after the run's last event. */
  unrecordedMs?: number;
  usage?: Usage;
  sessionId?: string;
  /** The kept context that the session belongs to. */
  sessionKey?: string;
  /** Hashes of the parts of the prompt that the session has seen, and need not be sent again. */
  told?: string[];
  /** The size of the turn's last request to the model. */
  contextTokens?: number;
  /** How long the service keeps that request in its cache, where it has said so. */
  cacheLifeMs?: number;
  failure?: Failure;
  denied?: string[];
  allowance?: Allowance[];
  claim: Claim;
  /** The end of the agent's final message. */
  lastWords: string;
  ticked: string[];
  /** The tasks that the turn left waiting for a person's answer. */
  parked?: string[];
  /** Made during the turn, or by the runner right after it. */
  commits: Commit[];
  /** Ids of the commits that the agent's git did not make, and that must therefore be the user's. */
  yours?: string[];
  /** Ids of earlier commits that the turn took off the branch. */
  dropped?: string[];
  /** How many files the turn changed, committed or not. */
  changed: number;
  /** The first few of the changed files. */
  files?: string[];
  /** The checkpoint of the workspace after the turn. */
  checkpoint?: string;
  /** The first few of the user's files that the turn destroyed, and that were restored. */
  rescued?: string[];
  /** Sealed files that the turn changed, which were put back. */
  putBack: string[];
  /** Open tasks that the turn removed, which were put back. */
  restoredTasks: string[];
  /** Git's words when the runner's commit was refused. */
  commitRefusal?: string;
}

export function madeProgress({ ticked, parked, changed }: Pick<TurnEnd, 'ticked' | 'parked' | 'changed'>): boolean {
  return ticked.length > 0 || parked !== undefined || changed > 0;
}

/** The account, the service or the set-up failed, and not the agent's work. */
export function wasTurnedAway({ failure }: Pick<TurnEnd, 'failure'>): boolean {
  return ['limit', 'outage', 'auth', 'credit', 'setup'].includes(failure?.kind ?? '');
}

/** Whether a turn says something about the work. A step does not, nor does a call that the agent's service refused. */
export const isWorkTurn = (turn: TurnEnd): boolean =>
  turn.putBack.length > 0 || (!turn.step && (!wasTurnedAway(turn) || madeProgress(turn)));

interface ScriptEnd {
  passed: boolean;
  exitCode?: number;
  timedOut: boolean;
  durationMs: number;
  log: string;
  tail: string;
}

export interface GateEnd extends ScriptEnd {
  /** The phase whose gate it is, or `PLAN_CHECKS`. */
  gate: string;
  /** A baseline runs before any work, and decides nothing. */
  purpose: 'phase' | 'final' | 'baseline';
  counts?: TestCounts;
  /** The gate was not run, because its commands had just run on the same files. */
  reused?: boolean;
}

export interface SetAsideEdit {
  /** Absolute. */
  path: string;
  /** The rejected version, relative to the job directory. Missing when the edit was a deletion. */
  savedAs?: string;
  /** Fingerprint of what was put back. */
  restored: string;
}

/** A file that the runner leaves out of its commits. */
export interface HeldBack {
  path: string;
  why:
    | 'secret'
    | 'packages'
    | 'large'
    | 'conflict'
    | 'by-product'
    | 'yours'
    | 'mixed'
    | 'inner'
    | 'hidden'
    | 'no-commit';
}

/** A file in one of the job's commits that must not be pushed. */
export interface Exposed {
  path: string;
  /** Git's id of the file's content, which a rebase does not change. */
  id: string;
  /** A `secret` only looks like one. The other kinds are known to be the user's: a `key`, or an uncommitted file. */
  why: 'secret' | 'key' | 'ignored' | 'yours';
}

export interface PhaseEnd {
  phase: string;
  /** `parked` means that every task is done except the parked ones. */
  result: 'verified' | 'unverified' | 'skipped' | 'parked' | 'done';
  /** The user skipped the phase, or some of its tasks. */
  hasSkips?: boolean;
  /** The phase's gate fails, which is allowed while a task is parked or skipped. */
  isRed?: boolean;
  /** The verdict's reason, when the phase ended. */
  why?: string;
  fix?: string;
  /** Hash of the gate's code. */
  gateHash?: string;
}

export interface Undo {
  phase: string;
  /** The whole phase is undone, and not only its last task. */
  isWhole: boolean;
  tasks: string[];
  commits: Commit[];
  /** The commits that revert `commits`, in the order in which they are made on top of `from`. */
  reverts: Commit[];
  from?: string;
  /** Missing for a detached HEAD. */
  branch?: string;
  note?: string;
  /** The work was done for a `redo` with this note. The note is withdrawn, and the task's earlier work stands. */
  redoNote?: string;
  /** The later phases that were built on the undone work, and must be proven again without it. */
  builtOnIt?: string[];
}

/** Begins the text of the task that stands for the redo of a whole phase. */
export const PHASE_REDO = "Change this phase's work:";

/** Work that the user has opened again, on top of all later work. */
export interface Redo {
  phase: string;
  /** Missing when the whole phase is redone. */
  task?: string;
  note: string;
}

/** A failing check or a review comment of the job's pull request, which has become a task. */
export interface Feedback {
  /** Stays the same each time that GitHub is asked. */
  id: string;
  phase: string;
  task: string;
  /** The name of the check. */
  check?: string;
  /** GitHub's id of the thread to reply in. A review's own text has no thread. */
  thread?: string;
  /** The comment's address. */
  url?: string;
}

export interface PullRequest {
  url: string;
  /** Missing in the journals of earlier releases. */
  state?: 'draft' | 'open' | 'merged' | 'closed';
  /** The commit that was merged. */
  head?: string;
}

/** A done, parked or skipped task that an update took to another phase. */
export interface Move {
  task: string;
  from: string;
  to: string;
}

/** The new words of a done, parked or skipped task. With no `to`, the plan has dropped a done task. */
export interface TaskEdit {
  phase: string;
  from: string;
  to?: string;
}

/** How the branch in a job's separate checkout relates to the user's branch. */
export interface LandingState {
  /** The job's branch. */
  from: string;
  /** The user's branch, or `HEAD` for a detached one. */
  onto: string;
  /** The last commit that the two branches share. */
  shared: string;
  /** What the user had checked out when the run began. */
  wasOn: string;
  /** The branch of an earlier job of a series, whose work must land first. */
  after?: string;
  /** How many commits have not landed. */
  waiting: number;
  /** Why commits that are verified or approved cannot land. */
  why?: string;
}

/** The phases that one run is limited to. */
export interface Part {
  phase?: string;
  until?: string;
}

/** The gate name of the project's own test command. */
export const SUITE = 'whole-suite';
/** The phase name of repair turns after the final check. */
export const FINAL = 'final';
/** The phase name in jobs that have no phases. */
export const MAIN = 'main';
/** The step name of a turn that answers the user. */
export const MESSAGE_STEP = 'message';
/** The gate name of the plan's own checks. */
export const PLAN_CHECKS = 'plan';

export type EventBody =
  | {
      type: 'run-start';
      owner: ProcessId;
      version: string;
      title: string;
      kind: JobKind;
      phases: (TaskCounts & { name: string; title: string; finished: boolean })[];
      /** The settings that were given for this run alone. */
      flags?: WrittenSettings;
      /** Missing for a run that only proves or hands over, which leaves them as they were. */
      remembered?: Remembered;
      part?: Part;
    }
  | ({ type: 'run-end'; exitCode: number; checksHash?: string } & Ending)
  /** `checkpoint` stands in for `head` before the project's first commit. */
  | { type: 'phase-start'; phase: string; title: string; head?: string; checkpoint?: string }
  | ({ type: 'phase-end' } & PhaseEnd)
  | ({ type: 'tasks'; phase: string } & TaskCounts)
  | ({ type: 'turn-start' } & TurnStart)
  | ({ type: 'turn-end' } & TurnEnd)
  | (AgentEvent & { turn: number; worker: number })
  /** A run of a command that does not count as a gate's result. `what` names the files, as in "without the work". */
  | ({ type: 'experiment'; label: string; what: string } & Omit<GateEnd, 'purpose' | 'timedOut' | 'tail'>)
  /** `asks` lists what the next turn is asked for, once. With `isRed`, the agent gets turns until it is repaired. */
  | { type: 'proof'; phase: string; proof: Proof; asks: string[]; isRed?: true }
  /** The result of an experiment that was made after the phase's proof. */
  | { type: 'finding'; phase: string; claim: ClaimName; finding: Finding }
  /** The lab must run these commands before a gate. */
  | { type: 'lab-prepared'; commands: string[] }
  /** A person accepts the phase as it last ended. */
  | { type: 'approved'; phase: string }
  | { type: 'gate-start'; gate: string; purpose: GateEnd['purpose'] }
  | ({ type: 'gate-end' } & GateEnd)
  /** The runner committed what the agent had left, before a gate. */
  | { type: 'commit'; phase: string; commits: Commit[] }
  /** The files of a commit that the runner made. */
  | { type: 'files-committed'; commit: Commit; files: string[]; count: number }
  /** Each of the next two events replaces the previous list for its workspace. */
  | { type: 'held-back'; workspace: string; files: HeldBack[]; count: number }
  | { type: 'exposed'; workspace: string; files: Exposed[]; since?: string }
  /** `isOwn` is for a branch that the job created, and that `clean` may therefore delete. */
  | { type: 'branch'; name: string; base?: string; inWorktree: boolean; isOwn?: boolean }
  /** With no `landing`, the job works in place from now on. */
  | { type: 'landing'; landing?: LandingState }
  /** `name` is the phase or worker that uses the worktree. The worktree is `ready` once --setup has passed. */
  | { type: 'worktree'; name: string; dir: string; branch: string; stage: 'made' | 'ready' | 'removed' }
  /**
   * A rebase of the worktree at `dir`, starting from `tip`. The stage is `conflict` while an agent has to resolve one.
   */
  | {
      type: 'rebase';
      phase: string;
      dir: string;
      tip: string;
      onto: string;
      since?: string;
      stage: 'begun' | 'conflict' | 'over' | 'undone';
      /** Ids of the commits that the rebase left out. */
      dropped?: string[];
      replay?: Replay;
    }
  /** `replaced` are the ids that the commits had before the rebase. */
  | { type: 'landed'; phase: string; commits: Commit[]; replaced: string[] }
  | { type: 'review-answer'; phase: string; answer: ReviewAnswer }
  | { type: 'review-refused'; phase: string; faults: string[] }
  /**
   * The combined result of the phase's reviews. With `isUpdate` no reviewer was called: the review's tests were
   * committed, or now pass.
   */
  | { type: 'review'; phase: string; review: Review; isUpdate?: true }
  | ({ type: 'pull-request' } & PullRequest)
  | { type: 'feedback-answered'; id: string }
  /** These pointers replace the phase's earlier ones. */
  | { type: 'pointers'; phase: string; pointers: Pointer[] }
  | { type: 'order'; order: Order }
  | ({ type: 'message' } & Message)
  | { type: 'message-answered'; id: string }
  | { type: 'message-withdrawn'; id: string }
  | ({ type: 'question' } & Question)
  | { type: 'answer'; question: number; text: string }
  /** With no `task`, the whole phase is skipped. */
  | { type: 'skip'; phase: string; task?: string }
  /** Half-done work was moved from the tree to a commit on no branch. With no `commit`, there was nothing to move. */
  | { type: 'shelved'; phase: string; task?: string; commit?: string; files: string[] }
  | ({ type: 'undo'; stage: 'begun' | 'done' | 'cancelled' } & Undo)
  /** The job's files were changed: for an edited plan, for a `redo`, or for a pull request's `feedback`. */
  | {
      type: 'plan-updated';
      id: string;
      reopened: string[];
      moves: Move[];
      changes: string[];
      hasNewChecks: boolean;
      edits?: TaskEdit[];
      /** Phases whose work was done for other words than the plan now has. */
      reworded?: string[];
      redo?: Redo;
      feedback?: Feedback[];
    }
  /** The machine slept or its clock was set, and only `awakeMs` has passed for the run since its last event. */
  | { type: 'clock-jump'; awakeMs: number }
  /** A model read the plan, outside this job's turns. */
  | { type: 'plan-read'; usage: Usage }
  | { type: 'sessions-cleared' }
  | { type: 'step-start'; step: string; command: string }
  | { type: 'step-skipped'; step: string }
  | ({ type: 'step-end'; step: string; phase: string; commits: Commit[] } & ScriptEnd)
  /** A queue's task has ended, at that version of its file. With a `fault`, the task was set aside. */
  | { type: 'task-end'; task: string; version: string; fault?: string; reason?: Ending['reason'] }
  | { type: 'edits-put-back'; turn: number; edits: SetAsideEdit[] }
  | { type: 'edits-accepted'; paths: string[] }
  | { type: 'wait'; until: string; cause: FailureKind | 'delay'; message: string }
  | Notice;

export type JobEvent = EventBody & { time: string; run: string };
export type EventOf<Type extends JobEvent['type']> = Extract<JobEvent, { type: Type }>;
export type EventSink = (event: JobEvent) => void;

/** The phases that the user has opened again with this event: by an undo, a redo or a change of plan. */
export function phasesReopenedBy(event: EventBody): readonly string[] {
  if (event.type === 'plan-updated') return event.reopened;
  return event.type === 'undo' && event.stage !== 'cancelled' ? [event.phase] : [];
}

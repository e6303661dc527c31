// Works out what the next prompt must say about the last turn, and about the state that the turn left git in.

import { madeProgress } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import { hasSecretName, isByProduct } from '../../system/file-kinds.js';
import { listSome } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { type Checkpoint, isWork, type Owner, pathsWhere } from '../evidence/checkpoints/checkpoint.js';
import { describeOperation } from '../evidence/git-obstacles.js';
import type { Turn, TurnContext } from '../turn/turn.js';
import type { Goal, Guidance, Red } from './goal.js';

export interface PromptContext extends TurnContext {
  /** Guidance for the next prompt, keyed by the step that left it. */
  notes: Map<string, Guidance>;
}

/** How the attempt at a goal has gone so far. */
export interface SoFar {
  last?: Turn;
  /** Why the proof failed, unless the files have changed since. */
  red?: Red;
  /** How many consecutive turns have made no progress, as counted for `--max-stalls`. */
  stalls: number;
}

const STALLS_BEFORE_NUDGE = 2;

const isNeverCommitted = (path: string): boolean => path.endsWith('/') || hasSecretName(path) || isByProduct(path);

export async function correctionsFor(run: PromptContext, goal: Goal, soFar: SoFar): Promise<Guidance[]> {
  const { workspace } = run;
  const checkpoint = goal.access === 'work' && workspace.repository ? await workspace.current() : undefined;
  const untidy = checkpoint ? [await unfinishedOperation(run), exposure(run)] : [];
  const reds = [...untidy, soFar.red].flatMap((red) => red?.guidance ?? []);
  const corrections = [
    ...reds.filter(({ template }, at) => reds.findIndex((other) => other.template === template) === at),
    ...run.notes.values(),
    // Uncommitted files in the middle of a rebase belong to the rebase.
    ...aboutLastTurn(run, goal, { ...soFar, isRed: reds.length > 0 }, checkpoint?.operation ? undefined : checkpoint),
  ];
  if (!workspace.isOwn || goal.access !== 'work' || goal.isOpenEnded) return corrections;
  const { checkout, uncommitted: { dir = '', paths = [] } = {} } = run.workspaces;
  const data = { dir: workspace.top, checkout: checkout.top, uncommitted: dir, files: listSome(paths, 20) };
  return [...corrections, { template: 'own-checkout', data }];
}

function aboutLastTurn(
  { job, state, workspace }: StepContext,
  goal: Goal,
  { last: ownLast, stalls, isRed }: SoFar & { isRed: boolean },
  checkpoint: Checkpoint | undefined,
): Guidance[] {
  const { phase, isOpenEnded } = goal;
  // In a queue, the job's last turn may belong to another task.
  const last = traitsOf(job).takesTasks
    ? (ownLast ?? (isOpenEnded ? undefined : state.lastTurn))
    : (state.phase(phase).lastTurn ?? state.lastTurn);
  const workLeft = goal.checklist !== undefined && goal.workLeft(ownLast);
  const owned = (owner: Owner): string[] =>
    checkpoint ? pathsWhere(checkpoint, (file) => file.owner === owner && isWork(file)) : [];
  const heldBack = state.heldBack.get(workspace.name)?.files ?? [];
  const held = new Set(heldBack.flatMap(({ path, why }) => (why === 'no-commit' ? [] : path)));
  const agentFiles = isOpenEnded ? [] : owned('agent').filter((path) => !held.has(path) && !isNeverCommitted(path));
  const userFiles = owned('user');
  const here = last?.phase === phase ? last : undefined;
  const failure = here?.failure;
  const unticked = here?.ticked.length === 0 ? here.commits.slice(-5) : [];
  const notes: Record<string, object | false | undefined> = {
    'put-back': last && last.putBack.length > 0 && { files: listSome(last.putBack) },
    rescued: last?.rescued && { files: listSome(last.rescued, 20) },
    'tasks-restored': last && last.restoredTasks.length > 0 && { tasks: last.restoredTasks.slice(0, 10) },
    'cut-short': failure && { message: failure.message, commits: unticked },
    'commit-refused': here?.commitRefusal !== undefined && workLeft && { output: here.commitRefusal },
    uncommitted: agentFiles.length > 0 && { files: listSome(agentFiles, 20) },
    unfinished: here?.claim.exit === false &&
      !workLeft &&
      !isOpenEnded &&
      !isRed && { said: here.claim.left ?? here.lastWords.slice(-600) },
    'partly-done': here?.claim.left !== undefined && workLeft && { left: here.claim.left },
    'exit-refused': here?.claim.exit === true && workLeft && {},
    question: here?.claim.asked && !madeProgress(here) && { question: here.lastWords.slice(-600) },
    stall: stalls >= STALLS_BEFORE_NUDGE && { turns: stalls },
    'user-files': userFiles.length > 0 && { files: listSome(userFiles, 20) },
  };
  return Object.entries(notes).flatMap(([template, data]) => (data ? { template, data } : []));
}

/** A rebase that ralphss began for a landing does not count. */
export async function unfinishedOperation({ workspace, state }: StepContext): Promise<Red | undefined> {
  const { operation } = await workspace.current();
  if (!operation || operation.owner === 'user' || state.rebases.has(workspace.top)) return undefined;
  const data = describeOperation(operation);
  const summary = `${data.what}, which the agent began and has not finished. \`${data.undo}\` gives it up.`;
  return { summary, output: summary, guidance: { template: 'unfinished-git', data } };
}

/** Asks the agent to remove committed secrets. With `turn`, asks only once, since the secret may be test data. */
export function exposure({ workspace, state }: StepContext, turn?: number): Red | undefined {
  const { files: all = [], since, turnsBefore = 0 } = state.exposed.get(workspace.name) ?? {};
  // In the user's checkout, rewriting the history could destroy the only version of the user's draft.
  const files = all.filter(({ why }) => workspace.isOwn || why !== 'yours');
  if (files.length === 0 || (turn !== undefined && turn > turnsBefore)) return undefined;
  const summary = `The agent committed ${listSome(files.map(({ path }) => path))}, which must not be pushed.`;
  const listed = files.slice(0, 20).map(({ path, why }) => ({ path, isSecret: why === 'secret' || why === 'key' }));
  return {
    summary,
    output: summary,
    guidance: { template: 'exposed', data: { files: listed, since: since?.slice(0, 12) ?? '' } },
  };
}

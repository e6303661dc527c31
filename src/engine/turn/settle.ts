// Judges a turn that has ended: first what it did to the files, and then what it did for the job.

import { join } from 'node:path';
import type { TurnEnd } from '../../job/journal/events.js';
import { protectedBy } from '../../job/seal/protect.js';
import type { Seal } from '../../job/seal/seal.js';
import { isByProduct } from '../../system/file-kinds.js';
import { brief, changesIn, type History } from '../../system/git/history.js';
import { displayPath } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { accountFor } from '../evidence/account.js';
import { GitTrace } from '../evidence/agents-git.js';
import { committedChanges } from '../evidence/changes.js';
import { type Checkpoint, changedPaths } from '../evidence/checkpoints/checkpoint.js';
import { commitSelection, commitWork, wordingFrom } from '../evidence/commits/commit-work.js';
import { noteExposed } from '../evidence/commits/exposure.js';
import type { FinishedStep } from '../evidence/guard/step.js';
import { branchOf, hasSwitched, historyOf, keepToOwnBranch } from '../evidence/own-branch.js';
import { settleChecklists } from './checklists.js';
import { restoreProtected, type Unsealed } from './put-back.js';

const COMMIT_TAKES_MS = 1000;
const MOST_LISTED = 200;

export interface EndedTurn extends Unsealed, Pick<FinishedStep, 'before' | 'task' | 'rescuedBefore' | 'agentGoneBy'> {
  seal: Seal;
  /** The checkpoint from which protected files are restored. Missing when edits to those files are accepted. */
  protectedAt?: Checkpoint;
}

/** What a turn did, after its forbidden edits have been put back. */
interface Findings {
  after: Checkpoint;
  history: History;
  putBack: string[];
  rescued: string[];
  /** The paths that the turn's commits changed, apart from paths that were put back. */
  committed: string[];
}

/** Restores protected files and the user's work. This is safe to repeat, so recovery from a crash calls it too. */
export function examine(run: StepContext, turn: EndedTurn): Promise<Findings> {
  const { workspace, recorder } = run;
  const { seal, before, protectedAt } = turn;
  const label = `Turn ${seal.sealed.turn}`;
  return workspace.alone(async () => {
    let found = await workspace.checkpoint('agent');
    let history = untilCrash(await historyOf(workspace, before, found), workspace.isOwn ? undefined : turn.agentGoneBy);
    const edited =
      protectedAt && !history.isUnrelated ? await restoreProtected(run, seal.sealed, protectedAt, found) : [];
    if (edited.length > 0) found = await workspace.checkpoint('agent');

    const isProtected = protectedBy(protectedAt ? seal.sealed.protect : [], workspace.top, workspace.dir);
    const paths = [...new Set(changesIn(history.commits).map(({ path }) => path))].filter(
      (path) => !workspace.scope.excludes(path),
    );
    const forbidden = history.isUnrelated
      ? []
      : paths.filter((path) => isProtected(path) || seal.guarded.includes(join(workspace.top, path)));
    if (forbidden.length > 0) {
      await commitRestored(run, turn, found, forbidden);
      found = await workspace.checkpoint('agent');
      history = await historyOf(workspace, before, found);
    }

    const step: FinishedStep = { ...turn, label, owner: 'agent', after: found, history, trace: GitTrace.of(workspace) };
    const { after, rescued } = await accountFor(run, step);
    if (hasSwitched(before, after))
      recorder.report(`The agent switched from ${branchOf(before)} to ${branchOf(after)}.`);
    await noteExposed(run, step);
    const putBack = [...new Set([...turn.putBack, ...edited, ...forbidden.map((path) => join(workspace.top, path))])];
    return { after, history, putBack, rescued, committed: paths.filter((path) => !forbidden.includes(path)) };
  });
}

/** Drops commits made well after the agent's last heartbeat, because the user must have made them. */
function untilCrash(history: History, agentGoneBy = Number.POSITIVE_INFINITY): History {
  return { ...history, commits: history.commits.filter(({ time }) => time <= agentGoneBy + COMMIT_TAKES_MS) };
}

/** Adds a commit that gives those paths the content they had before the turn. No file on disk is touched. */
async function commitRestored(
  run: StepContext,
  { seal, before }: EndedTurn,
  after: Checkpoint,
  paths: readonly string[],
): Promise<void> {
  const { workspace, recorder, render, settings } = run;
  const changes = await committedChanges(workspace, before, after);
  const entries = new Map(
    paths.flatMap((path) => (changes.has(path) ? [[path, changes.get(path)?.from] as const] : [])),
  );
  const wording = wordingFrom(render('commit/restore', { paths }), seal.sealed.phase);
  const { refusal } = await commitSelection(run, { paths: [], entries }, wording);
  if (refusal) recorder.report(`The protected files are restored, but git refused to commit that:\n${refusal}`);
  if (!settings.commit)
    recorder.report(
      `The agent committed protected files. They are restored on disk. Commit them yourself: ${listSome(paths)}.`,
    );
}

export type Evidence = Pick<
  TurnEnd,
  | 'ticked'
  | 'commits'
  | 'changed'
  | 'files'
  | 'putBack'
  | 'restoredTasks'
  | 'commitRefusal'
  | 'dropped'
  | 'yours'
  | 'checkpoint'
  | 'rescued'
>;

export const NO_EVIDENCE: Evidence = {
  ticked: [],
  commits: [],
  changed: 0,
  putBack: [],
  restoredTasks: [],
};

/** Finds the tasks that the turn ticked, and commits their work if the agent did not. */
export async function settle(run: StepContext, { seal, before }: EndedTurn, findings: Findings): Promise<Evidence> {
  const { workspace, job } = run;
  const { after, history, committed } = findings;
  const { ticked, restoredTasks } = settleChecklists(run, seal);
  const changed = new Set([...changedPaths(before, after), ...committed]);
  for (const path of changed) if (findings.putBack.includes(join(workspace.top, path))) changed.delete(path);
  for (const path of changed) workspace.touched.add(path);
  workspace.afterLastTurn = after;

  const isAstray = await keepToOwnBranch(run, history.commits);
  const isOwed = ticked.length > 0 && committed.length === 0 && !isAstray;
  const own = isOwed ? await commitWork(run, { tasks: ticked, phase: seal.sealed.phase }) : undefined;
  // A `--wrap` container does not pass the trace variables to the agent's git, so its commits are not traced.
  const mayBeUsers = history.commits.length > 0 && !workspace.isOwn && !run.settings.wrap;
  const traced = mayBeUsers ? GitTrace.of(workspace)?.commits : undefined;
  const yours = history.commits.flatMap(({ sha }) => (traced?.has(sha) === false ? sha : []));
  return {
    yours: yours.length > 0 ? yours : undefined,
    ticked,
    restoredTasks,
    commits: [...brief(history.commits), ...(own?.commits ?? [])],
    dropped: history.dropped.map(({ sha }) => sha),
    changed: changed.size,
    files: changed.size > 0 ? [...changed].filter((path) => !isByProduct(path)).slice(0, 10) : undefined,
    putBack: findings.putBack.map((path) => displayPath(job.root, path)),
    commitRefusal: own?.refusal,
    checkpoint: after.id,
    rescued: findings.rescued.length > 0 ? findings.rescued.slice(0, MOST_LISTED) : undefined,
  };
}

import { join } from 'node:path';
import type { Job } from '../../job/job.js';
import type { TurnEnd } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { protectedBy } from '../../job/seal/protect.js';
import type { Seal } from '../../job/seal/seal.js';
import { statOf } from '../../system/files.js';
import { brief, changesIn, type History } from '../../system/git/history.js';
import { displayPath } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import { accountFor } from '../evidence/account.js';
import { committedChanges } from '../evidence/changes.js';
import { type Checkpoint, changedPaths, type LooseFile } from '../evidence/checkpoints/checkpoint.js';
import {
  type CommitContext,
  type CommitOutcome,
  commitSelection,
  commitWork,
  wordingFrom,
} from '../evidence/commits/commit-work.js';
import { noteExposed } from '../evidence/commits/exposure.js';
import { branchOf, hasSwitched, historyOf, keepToOwnBranch } from '../evidence/own-branch.js';
import type { Workspace } from '../evidence/workspace.js';
import { CHECKOUT } from '../evidence/workspaces.js';
import { type ChecklistContext, reviewChecklists } from './checklists.js';
import { restoreProtected, type Unsealed } from './put-back.js';

export interface SettleContext extends CommitContext {
  job: Job;
  state: JobState;
  settings: CommitContext['settings'] & ChecklistContext['settings'];
}

export type Evidence = Pick<
  TurnEnd,
  | 'ticked'
  | 'commits'
  | 'changed'
  | 'uncommitted'
  | 'putBack'
  | 'restoredTasks'
  | 'commitRefusal'
  | 'dropped'
  | 'checkpoint'
  | 'rescued'
>;

export const NO_EVIDENCE: Evidence = {
  ticked: [],
  commits: [],
  changed: 0,
  uncommitted: {},
  putBack: [],
  restoredTasks: [],
};

export interface EndedTurn extends Unsealed {
  seal: Seal;
  before: Checkpoint;
  /** What protected files go back to. Missing when edits to them are accepted. */
  protectedAt?: Checkpoint;
  task?: string;
  /** After a crash: the last sign of life of the agent. */
  agentGoneBy?: number;
}

/** What a turn did, once what it may not do has been undone. */
export interface Findings {
  after: Checkpoint;
  history: History;
  putBack: string[];
  rescued: string[];
  /** What its commits changed, apart from what was put back. */
  committed: string[];
}

const MOST_LISTED = 200;

/** Restores protected files and the user's work. Safe to repeat, which is how a turn is settled after a crash. */
export function examine(context: SettleContext, turn: EndedTurn): Promise<Findings> {
  const { workspace, recorder } = context;
  const { seal, before, protectedAt, task, hasDeletedJob } = turn;
  const label = `Turn ${seal.sealed.turn}`;
  return workspace.alone(async () => {
    let found = await workspace.checkpoint('agent');
    let history = await historyOf(workspace, before, found);
    const edited =
      protectedAt && !history.isUnrelated ? await restoreProtected(context, seal.sealed, protectedAt, found) : [];
    if (edited.length > 0) found = await workspace.checkpoint('agent');

    const isProtected =
      protectedAt && seal.sealed.protect.length > 0
        ? protectedBy(seal.sealed.protect, workspace.top, workspace.dir)
        : () => false;
    const paths = [...new Set(changesIn(history.commits).map(({ path }) => path))].filter(
      (path) => !workspace.scope.excludes(path),
    );
    const forbidden = history.isUnrelated
      ? []
      : paths.filter((path) => isProtected(path) || seal.guarded.includes(join(workspace.top, path)));
    if (forbidden.length > 0) {
      await commitRestored(context, turn, found, forbidden);
      found = await workspace.checkpoint('agent');
      history = await historyOf(workspace, before, found);
    }

    const step = { label, owner: 'agent', before, history, task, hasDeletedJob } as const;
    let { after, rescued } = await accountFor(context, step, found);
    if (turn.agentGoneBy !== undefined) after = await doubtLateFiles(context, turn, after);
    if (hasSwitched(before, after))
      recorder.report(`The agent switched from ${branchOf(before)} to ${branchOf(after)}.`);
    await noteExposed(context, step, after);
    const putBack = [...new Set([...turn.putBack, ...edited, ...forbidden.map((path) => join(workspace.top, path))])];
    return { after, history, putBack, rescued, committed: paths.filter((path) => !forbidden.includes(path)) };
  });
}

/** Adds a commit that gives those paths the content they had before the turn. No file on disk is touched. */
async function commitRestored(
  context: SettleContext,
  { seal, before }: EndedTurn,
  after: Checkpoint,
  paths: readonly string[],
): Promise<void> {
  const { workspace, recorder, render, settings } = context;
  const changes = await committedChanges(workspace, before, after);
  const entries = new Map(
    paths.flatMap((path) => (changes.has(path) ? [[path, changes.get(path)?.from] as const] : [])),
  );
  const wording = wordingFrom(render('commit/restore', { paths }), seal.sealed.phase);
  const { refusal } = await commitSelection(context, { paths: [], entries }, wording);
  if (refusal) recorder.report(`The protected files are restored, but git refused to commit that:\n${refusal}`);
  if (!settings.commit)
    recorder.report(
      `The agent committed protected files. Their restoring is left for you to commit: ${listSome(paths)}.`,
    );
}

/** What changed after the agent's last sign of life may well be the user's, so the runner does not commit it. */
async function doubtLateFiles(
  { workspace, recorder }: SettleContext,
  { seal, before, agentGoneBy = 0 }: EndedTurn,
  after: Checkpoint,
): Promise<Checkpoint> {
  const changed = changedPaths(before, after).filter(
    (path) => after.files.get(path)?.owner === 'agent' || after.files.get(path)?.yours,
  );
  const late = new Set(changed.filter((path) => (statOf(join(workspace.top, path))?.ctimeMs ?? 0) > agentGoneBy));
  const adopted = changed.filter((path) => !late.has(path));
  const opening = `After the crash in turn ${seal.sealed.turn}, these uncommitted files were taken for`;
  if (workspace.repository && adopted.length > 0) recorder.report(`${opening} the agent's: ${listSome(adopted, 20)}.`);
  if (workspace.repository && late.size > 0)
    recorder.report(`${opening} yours, since they changed later: ${listSome([...late], 20)}.`);
  const doubted = (path: string): Partial<LooseFile> => ({
    owner: 'user',
    yours: undefined,
    wasFound: before.files.get(path)?.owner === 'user' ? undefined : 'crash',
  });
  return workspace.revise(new Map([...late].map((path) => [path, doubted(path)])));
}

/** Finds the ticks, and commits a ticked task that the agent did not. */
export async function settle(
  context: SettleContext,
  { seal, before }: EndedTurn,
  findings: Findings,
): Promise<Evidence> {
  const { workspace, job } = context;
  const { after, history, committed } = findings;
  const { ticked, restoredTasks } = reviewChecklists(context, seal);
  const changed = new Set([...changedPaths(before, after), ...committed]);
  for (const path of changed) if (findings.putBack.includes(join(workspace.top, path))) changed.delete(path);
  for (const path of changed) workspace.touched.add(path);
  workspace.afterLastTurn = after;

  const isAstray = await keepToOwnBranch(context, history.commits);
  const isOwed = ticked.length > 0 && committed.length === 0 && !isAstray;
  const own: CommitOutcome = isOwed
    ? await commitWork(context, { tasks: ticked, phase: seal.sealed.phase })
    : { commits: [] };
  const { files } = own.commits.length > 0 ? await workspace.current() : after;
  const left = [...changed].filter((path) => workspace.repository && files.get(path)?.owner === 'agent');
  return {
    ticked,
    restoredTasks,
    commits: [...brief(history.commits), ...own.commits],
    dropped: history.dropped.map(({ sha }) => sha),
    changed: changed.size,
    uncommitted: uncommittedRecord(context, left, files),
    putBack: findings.putBack.map((path) => displayPath(job.root, path)),
    commitRefusal: own.refusal,
    checkpoint: after.id,
    rescued: findings.rescued.length > 0 ? findings.rescued.slice(0, MOST_LISTED) : undefined,
  };
}

/** As the journal has them: by their path in the checkout, or their whole path in a worktree. */
export function uncommittedRecord(
  { workspace }: { workspace: Pick<Workspace, 'name' | 'top'> },
  paths: readonly string[],
  files: Checkpoint['files'],
): TurnEnd['uncommitted'] {
  const keyOf = (path: string): string => (workspace.name === CHECKOUT ? path : join(workspace.top, path));
  return Object.fromEntries(paths.map((path) => [keyOf(path), files.get(path)?.now?.id ?? 'absent']));
}

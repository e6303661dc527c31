import { join } from 'node:path';
import { protectedBy } from '../../job/seal/protect.js';
import type { Seal } from '../../job/seal/seal.js';
import { changesIn, type History } from '../../system/git/history.js';
import { listSome } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { accountFor } from '../evidence/account.js';
import { GitTrace } from '../evidence/agents-git.js';
import { committedChanges } from '../evidence/changes.js';
import type { Checkpoint } from '../evidence/checkpoints/checkpoint.js';
import { commitSelection, wordingFrom } from '../evidence/commits/commit-work.js';
import { noteExposed } from '../evidence/commits/exposure.js';
import type { FinishedStep } from '../evidence/guard/step.js';
import { branchOf, hasSwitched, historyOf } from '../evidence/own-branch.js';
import { restoreProtected, type Unsealed } from './put-back.js';

const COMMIT_TAKES_MS = 1000;

export interface EndedTurn extends Unsealed, Pick<FinishedStep, 'before' | 'task' | 'rescuedBefore' | 'agentGoneBy'> {
  seal: Seal;
  /** The checkpoint from which protected files are restored. Missing when edits to those files are accepted. */
  protectedAt?: Checkpoint;
}

/** What a turn did, after its forbidden edits have been put back. */
export interface Findings {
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

import { join } from 'node:path';
import type { TurnEnd } from '../../job/journal/events.js';
import { isByProduct } from '../../system/file-kinds.js';
import { brief } from '../../system/git/history.js';
import { displayPath } from '../../system/paths.js';
import type { StepContext } from '../context.js';
import { GitTrace } from '../evidence/agents-git.js';
import { changedPaths } from '../evidence/checkpoints/checkpoint.js';
import { type CommitOutcome, commitWork } from '../evidence/commits/commit-work.js';
import { keepToOwnBranch } from '../evidence/own-branch.js';
import { settleChecklists } from './checklists.js';
import type { EndedTurn, Findings } from './examine.js';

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

const MOST_LISTED = 200;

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
  const own: CommitOutcome = isOwed
    ? await commitWork(run, { tasks: ticked, phase: seal.sealed.phase })
    : { commits: [] };
  // A `--wrap` container does not pass the trace variables to the agent's git, so its commits are not traced.
  const mayBeUsers = history.commits.length > 0 && !workspace.isOwn && !run.settings.wrap;
  const traced = mayBeUsers ? GitTrace.of(workspace)?.commits : undefined;
  const yours = history.commits.flatMap(({ sha }) => (traced?.has(sha) === false ? sha : []));
  return {
    yours: yours.length > 0 ? yours : undefined,
    ticked,
    restoredTasks,
    commits: [...brief(history.commits), ...own.commits],
    dropped: history.dropped.map(({ sha }) => sha),
    changed: changed.size,
    files: changed.size > 0 ? [...changed].filter((path) => !isByProduct(path)).slice(0, 10) : undefined,
    putBack: findings.putBack.map((path) => displayPath(job.root, path)),
    commitRefusal: own.refusal,
    checkpoint: after.id,
    rescued: findings.rescued.length > 0 ? findings.rescued.slice(0, MOST_LISTED) : undefined,
  };
}

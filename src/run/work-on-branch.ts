import type { Arrangement } from '../checkouts/job-branch.js';
import { onJobBranch } from '../checkouts/job-branch.js';
import { withPullRequest } from '../checkouts/pull-request.js';
import { reviewWork } from '../engine/evidence/commits/commit-work.js';
import { unfinishedOperation } from '../engine/loop/untidy-git.js';
import { withVerdict } from '../job/job-verdict.js';
import type { Ending } from '../job/journal/ending.js';
import { traitsOf } from '../job/kinds.js';
import { DETACHED } from '../job/standing.js';
import type { Mode, ModeContext } from '../modes/mode.js';
import { followUser } from '../modes/plan/land.js';
import type { Run } from './run.js';
import type { RunOptions } from './run-options.js';

/** Does the work in the job's checkout and on its branch, then opens or updates the pull request. */
export async function workOnBranch(
  run: Run,
  arrangement: Arrangement,
  work: Mode['run'],
  reportOf: RunOptions['reportOf'],
): Promise<Ending> {
  const worked = await onJobBranch(run, arrangement, (there) => watchingGit(there, work)).finally(() => {
    const { report } = run.workspaces.watch;
    if (report) run.recorder.report(report);
  });
  return withPullRequest(run, withVerdict(run.job, run.state, worked), reportOf);
}

/** Does the work, and reports a detached HEAD before it and an unfinished git operation after it. */
async function watchingGit(run: ModeContext, work: Mode['run']): Promise<Ending> {
  const { workspace, recorder, job } = run;
  const { head, branch, operation } = await workspace.current();
  if (run.state.landing?.onto === DETACHED || (head && !branch && !operation && !workspace.ownBranch))
    recorder.report('HEAD is detached, so commits are on no branch. `git switch -c NAME` puts them on one.');
  await followUser(run);
  const ending = await work(run);
  if (run.interruption) return ending;
  if (traitsOf(job).hasGates) await reviewWork(run);
  const unfinished = await unfinishedOperation(run);
  if (unfinished && ending.reason === 'done') return { reason: 'blocked', message: unfinished.summary };
  if (unfinished && !ending.message.includes(unfinished.summary))
    return { ...ending, message: `${ending.message} ${unfinished.summary}` };
  return ending;
}

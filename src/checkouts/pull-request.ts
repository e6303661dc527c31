import { type Ending, exitCodeOf } from '../job/journal/ending.js';
import type { Recorder } from '../job/journal/recorder.js';
import { JobState } from '../job/journal/state.js';
import { type Overview, overviewOf } from '../job/overview.js';
import { stateToday } from '../job/standing.js';
import { Screen } from '../screen/screen.js';
import type { Clock } from '../system/clock.js';
import { UserError } from '../system/errors.js';
import { currentBranch, hasOriginBranches, originOf, push } from '../system/git/branches.js';
import { formatCommit, isAncestor, log } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { findProgram } from '../system/process/shell.js';
import { listSome, plural } from '../system/text.js';
import { ghIn, isLoggedIn } from './gh.js';
import { type BranchWish, branchNameOf } from './placement.js';
import { openPullRequest } from './pull-request-open.js';
import { replyToReviewers } from './pull-request-replies.js';
import { hostedOrigin } from './pull-request-target.js';

export interface PullRequestContext extends BranchWish {
  state: JobState;
  recorder: Recorder;
  clock: Pick<Clock, 'now'>;
}

export async function requirePullRequestTools(run: PullRequestContext): Promise<void> {
  const repository = run.workspace.repository as Repository;
  if (!findProgram('gh'))
    throw new UserError(
      '--pr needs the GitHub CLI, gh, which is not on PATH.',
      'Install it, and run `gh auth login`.',
      3,
    );
  const host = (await hostedOrigin(repository, run.job.root))?.host;
  if (!(await isLoggedIn(ghIn(run.job.root), host)))
    throw new UserError(
      `--pr needs gh to be logged in${host ? ` to ${host}, where origin is` : ''}.`,
      `Run \`gh auth login${host ? ` --hostname ${host}` : ''}\`.`,
      3,
    );
  if (!(await originOf(repository)))
    throw new UserError(
      '--pr pushes to the remote "origin", and there is none.',
      'Add it with `git remote add origin URL`.',
      3,
    );
  const branch = await branchNameOf(run);
  if (!run.state.branch && (await currentBranch(repository)) === branch) {
    throw new UserError(
      `--pr needs a branch other than the one that it starts from (${branch}).`,
      'Give --branch another name.',
    );
  }
}

/**
 * Opens or updates the pull request at the end of a run. Its body is the report as it will read once the run has ended.
 */
export async function withPullRequest(
  run: PullRequestContext,
  ending: Ending,
  reportOf?: (overview: Overview) => Promise<string>,
): Promise<Ending> {
  if (!run.settings.pr || run.state.mergedInto || ending.reason === 'signal' || ending.reason === 'answered')
    return ending;
  const unsafe = await whyNotPushed(run);
  const state = JobState.read(run.job.dir);
  state.apply({
    type: 'run-end',
    ...ending,
    exitCode: exitCodeOf(ending),
    time: new Date(run.clock.now()).toISOString(),
    run: run.recorder.runId,
  });
  const overview = overviewOf(run.job, await stateToday(run.job, state));
  const fault = unsafe ?? (await publish(run, ending, (await reportOf?.(overview)) ?? ending.message));
  if (fault && ending.reason === 'done')
    return {
      reason: 'setup',
      message: `${ending.message} ${fault}`,
      fix: 'Fix that, and run again. That run will call no agent.',
      workDone: ending.message,
    };
  if (fault) run.recorder.report(fault);
  return ending;
}

/** The branch that has all of the job's work. A draft shows what has not landed too. */
async function sourceOf(repository: Repository, { branch, landing }: JobState): Promise<string> {
  const name = branch?.name ?? '';
  const isAhead =
    landing?.waiting && (await isAncestor(repository, `refs/heads/${name}`, `refs/heads/${landing.from}`));
  return isAhead ? landing.from : name;
}

/** Searches all that a push would send for secrets and the user's files. Resolves to the reason not to push, if any. */
async function whyNotPushed({ state, workspace, recorder }: PullRequestContext): Promise<string | undefined> {
  const { repository } = workspace;
  if (!state.branch || !repository) return undefined;
  const [branch, base] = [await sourceOf(repository, state), state.branch.base].map((name) => `refs/heads/${name}`) as [
    string,
    string,
  ];
  const known = [...state.exposed.values()].flatMap(({ files }) => files);
  const unpushed = ['--ignore-missing', branch, '--not', '--remotes=origin'];
  const files = await Screen.around(repository.top).exposedIn(repository, [...unpushed, base], known);
  for (const [name, earlier] of state.exposed)
    if (files.length === 0 && earlier.files.length > 0) recorder.emit({ type: 'exposed', workspace: name, files });
  if (files.length > 0) {
    const names = listSome([...new Set(files.map(({ path }) => path))]);
    return `Nothing was pushed, because commits on ${state.branch.name} hold a likely secret or an uncommitted file of yours: ${names}. Take that out of those commits, or push the branch yourself if it is harmless.`;
  }
  const hasHistory = await hasOriginBranches(repository);
  const yours = hasHistory ? (await log(repository, ...unpushed)).filter(({ sha }) => !state.hasMade(sha)) : [];
  if (yours.length > 0)
    recorder.report(
      `The push sends ${plural(yours.length, 'commit')} of yours that origin did not have: ${listSome(yours.map(formatCommit), 10)}.`,
    );
  return undefined;
}

/** Pushes the job's branch, and opens or updates its pull request. Resolves to what went wrong, if anything. */
async function publish(run: PullRequestContext, ending: Ending, report: string): Promise<string | undefined> {
  const { branch, phases } = run.state;
  if (!branch || ![...phases.values()].some(({ commits }) => commits.length > 0)) {
    return void run.recorder.notice('info', 'There are no commits, so there is no pull request.');
  }
  const repository = run.workspace.repository as Repository;
  const refusal = await push(repository, branch.name, await sourceOf(repository, run.state));
  if (refusal) return `The push was refused:\n${refusal}`;

  const fault = await openPullRequest(
    { job: run.job, recorder: run.recorder, repository, branch },
    ghIn(run.job.root),
    ending.reason !== 'done' || exitCodeOf(ending) !== 0,
    report,
  );
  return fault ?? replyToReviewers(run);
}

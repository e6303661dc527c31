// `--pr`: pushes the job's branch at the end of a run, with a pull request and a reply to each reviewer.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../job/job.js';
import { verdictsOf } from '../job/job-verdict.js';
import { type Ending, exitCodeOf } from '../job/journal/ending.js';
import type { Feedback } from '../job/journal/events.js';
import { JobState } from '../job/journal/state.js';
import { type Overview, overviewOf } from '../job/overview.js';
import { stateToday } from '../job/standing.js';
import { Screen } from '../screen/screen.js';
import { errorMessage, UserError } from '../system/errors.js';
import { currentBranch, hasOriginBranches, originOf, push } from '../system/git/branches.js';
import type { Refusal } from '../system/git/git.js';
import { formatCommit, isAncestor, log } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import { findProgram } from '../system/process/shell.js';
import { listSome, plural } from '../system/text.js';
import { type Gh, ghIn, PullRequestApi } from './github.js';
import { branchNameOf } from './placement.js';
import { hostedOrigin, openPullRequest } from './pull-request-open.js';
import type { WorktreeContext } from './worktrees.js';

/** GitHub asks for a second between two requests that write. */
const BETWEEN_REPLIES_MS = 1000;

export async function requirePullRequestTools(run: WorktreeContext): Promise<void> {
  const repository = run.workspace.repository as Repository;
  const needs = (what: string, fix: string): UserError => new UserError(`--pr ${what}.`, fix, 3);
  if (!findProgram('gh'))
    throw needs('needs the GitHub CLI, gh, which is not on PATH', 'Install it, and run `gh auth login`.');
  const host = (await hostedOrigin(repository))?.host;
  const [where, flag] = host ? [` to ${host}, where origin is`, ` --hostname ${host}`] : ['', ''];
  if (!(await isLoggedIn(ghIn(run.job.root), host)))
    throw needs(`needs gh to be logged in${where}`, `Run \`gh auth login${flag}\`.`);
  if (!(await originOf(repository)))
    throw needs('pushes to the remote "origin", and there is none', 'Add it with `git remote add origin URL`.');
  const branch = await branchNameOf(run);
  if (!run.state.branch && (await currentBranch(repository)) === branch)
    throw new UserError(
      `--pr needs a branch other than the one that it starts from (${branch}).`,
      'Give --branch another name.',
    );
}

/** Asks about one host where it is known, since gh otherwise fails for a stale login on any. */
async function isLoggedIn(gh: Gh, host: string | undefined): Promise<boolean> {
  const status = ['auth', 'status', ...(host ? ['--hostname', host] : [])];
  // A stale second account fails it too, unless gh is new enough to know --active.
  return (await gh(status)).exitCode === 0 || (await gh([...status, '--active'])).exitCode === 0;
}

/** Opens or updates the pull request. If that fails, the ending says so. */
export async function withPullRequest(
  run: WorktreeContext,
  ending: Ending,
  reportOf?: (overview: Overview) => Promise<string>,
): Promise<Ending> {
  const { job, recorder } = run;
  if (!run.settings.pr || run.state.mergedInto || ending.reason === 'signal' || ending.reason === 'answered')
    return ending;
  // The body is the report as it will read once the run has ended.
  const report = async (): Promise<string> => {
    const [state, time] = [JobState.read(job.dir), new Date(run.clock.now()).toISOString()];
    state.apply({ type: 'run-end', ...ending, exitCode: exitCodeOf(ending), time, run: recorder.runId });
    return (await reportOf?.(overviewOf(job, await stateToday(job, state)))) ?? ending.message;
  };
  try {
    await publish(run, ending.reason !== 'done' || exitCodeOf(ending) !== 0, report);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const fix = 'Fix that, and run again. That run will call no agent.';
    if (ending.reason === 'done')
      return { reason: 'setup', message: `${ending.message} ${error.message}`, fix, workDone: ending.message };
    recorder.report(error.message);
  }
  return ending;
}

async function publish(run: WorktreeContext, isDraft: boolean, reportOf: () => Promise<string>): Promise<void> {
  const { job, state, recorder } = run;
  const { branch, landing } = state;
  const repository = run.workspace.repository as Repository;
  if (!branch || ![...state.phases.values()].some(({ commits }) => commits.length > 0))
    return recorder.notice('info', 'There are no commits, so there is no pull request.');
  // A draft shows the work that has not landed too.
  const isAhead =
    landing?.waiting && (await isAncestor(repository, `refs/heads/${branch.name}`, `refs/heads/${landing.from}`));
  const source = isAhead ? landing.from : branch.name;
  const unpushed = ['--ignore-missing', `refs/heads/${source}`, '--not', '--remotes=origin'];
  const unsafe = await whyUnsafe(repository, [...unpushed, `refs/heads/${branch.base}`], state);
  if (unsafe)
    throw new UserError(
      `Nothing was pushed. ${unsafe} Take that out of those commits, or push the branch yourself if it is harmless.`,
    );
  for (const [workspace, { files }] of state.exposed)
    if (files.length > 0) recorder.emit({ type: 'exposed', workspace, files: [] });
  const sent = (await hasOriginBranches(repository)) ? await log(repository, ...unpushed) : [];
  const yours = sent.filter(({ sha }) => !state.hasMade(sha)).map(formatCommit);
  if (yours.length > 0)
    recorder.report(
      `The push sends ${plural(yours.length, 'commit')} of yours that origin did not have: ${listSome(yours, 10)}.`,
    );

  const report = await reportOf();
  const refusal = await push(repository, branch.name, source);
  if (refusal) throw new UserError(`The push was refused:\n${refusal}`);
  await openPullRequest(run, repository, { gh: ghIn(job.root), isDraft, report });
  // The replies come after the push, so that each commit that they name is on GitHub.
  for (const [at, due] of repliesDue(job, state).entries()) {
    if (at > 0) await sleep(BETWEEN_REPLIES_MS);
    await new PullRequestApi(ghIn(job.root), state.pullRequest?.url ?? '').replyOnce(due, due.reply).catch((error) => {
      throw new UserError(`The branch is pushed, but not every comment has its reply. ${errorMessage(error)}`);
    });
    recorder.emit({ type: 'feedback-answered', id: due.id });
  }
}

/** Searches a range of commits for secrets and the user's files. Resolves to the reason not to push them, if any. */
export async function whyUnsafe(repository: Repository, range: readonly string[], state: JobState): Promise<Refusal> {
  const known = [...state.exposed.values()].flatMap(({ files }) => files);
  const found = await Screen.around(repository.top).exposedIn(repository, range, known);
  const paths = listSome([...new Set(found.map(({ path }) => path))]);
  return paths ? `The job's commits hold a likely secret or an uncommitted file of yours: ${paths}.` : undefined;
}

/** The comments whose phase has ended, each with its reply. A reply has none of the agent's words, so it can hold no secret. */
export function repliesDue(job: Job, state: JobState): (Feedback & { reply: string })[] {
  const verdicts = verdictsOf(job, state);
  return [...state.dialogue.feedback.values()].flatMap((feedback) => {
    const { phase, task, thread, url, isAnswered } = feedback;
    const verdict = verdicts.find(({ name }) => name === phase)?.result;
    const work = state.ledger.done.filter((done) => done.phase === phase && done.tasks.includes(task));
    if (!url || isAnswered || !verdict || work.length === 0) return [];
    const commits = work.flatMap((done) => done.commits.map(({ sha }) => sha));
    const what =
      commits.length > 0
        ? `Addressed in ${commits.join(', ')} (${verdict}).`
        : 'The agent read this, and changed nothing.';
    return { ...feedback, reply: `${thread ? '' : `On ${url}: `}${what}` };
  });
}

// Takes up what has happened to a job's pull request, once or until it is merged or closed.

import { join } from 'node:path';
import { ghIn, PullRequestApi } from '../checkouts/github.js';
import { testCommands } from '../ecosystems/registry.js';
import { overBudget } from '../engine/loop/budget.js';
import { quotedDetails } from '../job/checklist-changes.js';
import { queuedMessages } from '../job/control/inbox.js';
import { readGateScript } from '../job/gate-script.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import type { Feedback, PullRequest } from '../job/journal/events.js';
import { JobState } from '../job/journal/state.js';
import { JOB_FILE, PHASES_DIR, phaseFiles } from '../job/layout.js';
import { stateToday } from '../job/standing.js';
import { templatesFor, tomlValue } from '../job/templates.js';
import { Screen } from '../screen/screen.js';
import { UserError } from '../system/errors.js';
import { readTextIfPresent } from '../system/files.js';
import { catchUpWithOrigin, tipOf } from '../system/git/branches.js';
import { clip, oneLine, plural, printable } from '../system/text.js';
import { changeJobFiles } from './changes/finish.js';
import type { Run } from './run.js';

/** The limit keeps a check that no change of code can fix from using up the budget. */
const MOST_TRIES_OF_A_CHECK = 3;
const LONGEST_BACK_OFF_MS = 3_600_000;
const STATUS_TIMEOUT_MS = 5000;

export const isOpen = (pullRequest?: PullRequest): pullRequest is PullRequest =>
  !!pullRequest && pullRequest.state !== 'merged' && pullRequest.state !== 'closed';

/**
 * Like `stateToday`, and also asks GitHub whether the pull request was merged. If GitHub fails, the journal is used.
 */
export async function stateOnGitHub(job: Job, state: JobState = JobState.read(job.dir)): Promise<JobState> {
  if (isOpen(state.pullRequest) && state.run?.end && !state.isReopened) {
    const api = new PullRequestApi(ghIn(job.root, {}, STATUS_TIMEOUT_MS), state.pullRequest.url);
    const now = await api.state().catch(() => undefined);
    if (now) state.apply({ type: 'pull-request', ...now, time: state.lastEventAt ?? '', run: state.run.id });
  }
  return stateToday(job, state);
}

async function newFeedback({ state, recorder }: Run, api: PullRequestApi, head?: string): Promise<NewFeedback[]> {
  const known = state.dialogue.feedback;
  const found: NewFeedback[] = [];
  for (const { name, summary, jobId } of head ? await api.failingChecks() : []) {
    const id = `${name}@${head}`;
    if (known.has(id) || found.some((one) => one.id === id)) continue;
    if ([...known.values()].filter(({ check }) => check === name).length >= MOST_TRIES_OF_A_CHECK) {
      recorder.report(`The check "${name}" still fails after ${MOST_TRIES_OF_A_CHECK} repairs, so it is left to you.`);
      continue;
    }
    const details = [summary, jobId && (await api.logOf(jobId))].filter(Boolean).join('\n') || 'It has no log.';
    found.push({ id, check: name, task: `Make the failing check "${name}" pass`, details });
  }
  for (const { id, url, thread, place, comments } of await api.requests()) {
    const details = comments.map(({ author, body }) => `${author}: ${body}`).join('\n\n');
    const task = place ? `Do what the review asks at ${place}` : 'Make the changes that the review asks for';
    if (!known.has(id)) found.push({ id, url, thread, task, details });
  }
  return found;
}

/** Records a merge or a close, and makes tasks of new feedback. It fails with a `UserError` if GitHub does not answer. */
async function takeUp(run: Run, { url }: PullRequest): Promise<void> {
  const { job, state, recorder } = run;
  const { repository } = run.workspace;
  const api = new PullRequestApi(ghIn(job.root), url);
  const { id: _, ...now } = await api.state();
  if (now.state === 'merged' || now.state === 'closed') return recorder.emit({ type: 'pull-request', ...now });
  const branch = state.branch?.name;
  if (!repository || !branch || job.phases.length === 0) return;
  // A reviewer may have committed a suggestion, and the next push would then be refused.
  if ((await tipOf(repository, branch)) !== now.head) await catchUpWithOrigin(repository, branch);
  // Checks that failed on an older commit of the branch may pass by now, so they are ignored.
  const isCurrent = (await tipOf(repository, branch)) === now.head || Boolean(state.landing?.waiting);
  const found = await newFeedback(run, api, isCurrent ? now.head : undefined);
  if (found.length === 0) return;
  await addFeedbackPhase(run, found);
  run.refresh();
}

/** Resolves to whether GitHub answered. The job can go on without that. */
export async function takeUpPullRequest(run: Run): Promise<boolean> {
  const { pullRequest } = run.state;
  try {
    if (run.settings.pr && isOpen(pullRequest) && run.state.openTurns.size === 0) await takeUp(run, pullRequest);
    return true;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    run.recorder.notice('warning', error.message);
    return false;
  }
}

export const isFollowing = ({ job, settings, state }: Run): boolean =>
  Boolean(settings.every && settings.pr) && job.phases.length > 0 && isOpen(state.pullRequest);

/** With `--every`, looks at the pull request that often, and calls `work` for each new phase or message. */
export async function followPullRequest(run: Run, first: Ending, work: () => Promise<Ending>): Promise<Ending> {
  let [ending, failures] = [first, 0];
  while (ending.reason === 'done' && isFollowing(run)) {
    const every = run.settings.every ?? 0;
    // GitHub's docs ask for longer and longer waits once a rate limit is met.
    const delay = Math.max(every, Math.min(every * 2 ** failures, LONGEST_BACK_OFF_MS));
    const spent = overBudget(run);
    if (spent) return { ...spent, workDone: ending.message };
    await run.availability.wait(run.clock.now() + delay, 'delay', 'The next look at the pull request is due then.');
    await run.steering.hold();
    if (run.interruption) break;
    const { lastUpdateId } = run.state;
    failures = (await takeUpPullRequest(run)) ? 0 : failures + 1;
    if (run.state.lastUpdateId !== lastUpdateId || queuedMessages(run.job.dir).length > 0) ending = await work();
  }
  return ending;
}

interface NewFeedback extends Omit<Feedback, 'phase'> {
  /** The log or the comments. */
  details: string;
}

const TITLE = 'Answer the pull request';
const LONGEST_DETAILS = 12_000;

/** Makes a new phase of a pull request's failing checks and review comments. */
async function addFeedbackPhase({ job, state, recorder }: Run, found: readonly NewFeedback[]): Promise<void> {
  const isTaken = (name: string): boolean => state.phases.has(name) || job.phases.some((one) => one.name === name);
  let round = 1;
  while (isTaken(`pr-${round}`)) round++;
  const name = `pr-${round}`;
  const details = await Screen.around(job.root).blankOutStrings(found.map((one) => one.details));
  // The journal knows a task by its text, so each gets a number.
  const tasks = found.map((one, at) => ({
    ...one,
    phase: name,
    task: `${clip(oneLine(printable(one.task)), 200)} (${at + 1} of ${found.length})`,
    details: quotedDetails(clip(details[at] ?? '', LONGEST_DETAILS)),
  }));
  const projectTest = (await testCommands(job.root)).slice(0, 1);
  const earlierGates = job.phases.flatMap(({ gate, recheck }) => (recheck ? readGateScript(gate).commands : []));
  const gate = projectTest.length > 0 ? projectTest : [...new Set(earlierGates)];
  const number = job.phases.length + 1;
  const text =
    'The work of the earlier phases is in a pull request. If a task needs no change any more, tick it and say why.';
  const data = { name, title: TITLE, planTitle: job.title, number, total: number, text, context: '', tasks, gate };
  const [render, paths] = [templatesFor(job.root), phaseFiles(`${PHASES_DIR}/${name}`)];
  const table = { name, title: TITLE, 'depends-on': job.phases.map((phase) => phase.name), 'from-plan': '' };
  const keys = Object.entries(table).map(([key, value]) => `${key} = ${tomlValue(value)}\n`);
  const files = {
    [paths.prompt]: render('job/PROMPT.md', data),
    [paths.checklist]: render('job/feedback-tasks.md', data),
    [paths.gate]: render('job/verify.sh', { ...data, isProjectTest: projectTest.length > 0, leftOut: [] }),
    [JOB_FILE]: `${readTextIfPresent(join(job.dir, JOB_FILE))?.trimEnd()}\n\n[[phases]]\n${keys.join('')}`,
  };
  changeJobFiles(job, recorder, files, {
    reopened: [name],
    changes: [`The pull request brings ${plural(tasks.length, 'new task')}, in the phase ${name}.`],
    feedback: tasks.map(({ details: _, ...feedback }) => feedback),
  });
  recorder.emit({ type: 'tasks', phase: name, open: tasks.length, done: 0 });
}

// Implements `ralphss ci`, in which a temporary machine runs part of a job and pushes the job back.

import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ghIn } from '../../checkouts/gh.js';
import { openPullRequest } from '../../checkouts/pull-request-open.js';
import { hostedOrigin } from '../../checkouts/pull-request-target.js';
import { workDirIn } from '../../checkouts/worktrees.js';
import { commitLeftovers, leftoversOf } from '../../engine/evidence/commits/commit-work.js';
import { CHECKOUT } from '../../engine/evidence/workspaces.js';
import type { Job, Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { WHOLE_JOB } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { type Overview, overviewOf } from '../../job/overview.js';
import { isPhaseDone, waitOf } from '../../job/phase-standing.js';
import { requirePhase } from '../../job/tasks.js';
import type { Mode } from '../../modes/mode.js';
import { errorMessage, UserError } from '../../system/errors.js';
import { isDirectory, statOf } from '../../system/files.js';
import { tipOf } from '../../system/git/branches.js';
import { hasObject } from '../../system/git/history.js';
import type { Remote } from '../../system/git/remote.js';
import { treeTop } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import { withIdleJob } from '../changes/idle-job.js';
import { type RunOptions, runJob } from '../run-job.js';
import { eventsOf, pullJob } from './pull.js';
import { BehindError, pushJob, uncommittedIn } from './push.js';
import { refKeyOf, shelvedRefs, spendRefs } from './refs.js';
import { RemoteMachines, whyUnsafe } from './remote-machines.js';

const MOST_RACES = 30;

export interface CiRun {
  remote: Remote;
  phase?: string;
  /** Runs only the final proof, and only if every phase is done. */
  finish?: boolean;
  /** Resolves to the exit code. */
  run(job: Job, options: Pick<RunOptions, 'part' | 'otherMachines'>): Promise<number>;
  say(message: string): void;
}

/** Resolves to 0 if the phases that depend on this work may begin. */
export async function runOnCi(job: Job, { remote, phase: wanted, finish, run, say }: CiRun): Promise<number> {
  if (job.phases.length === 0)
    throw new UserError(`${job.name} has no phases.`, 'Use `ralphss pull`, `run` and `push` for it.');
  const before = JobState.read(job.dir);
  const phase = wanted === undefined ? undefined : requirePhase(job, wanted);
  const holdsBack = (one: Phase, state: JobState): boolean =>
    !isPhaseDone(one, state) && waitOf(one, state) !== 'alone';
  const open = finish
    ? job.phases.filter((one) => !isPhaseDone(one, before))
    : job.phases.filter((one) => phase?.dependsOn.includes(one.name) && holdsBack(one, before));
  if (open.length > 0) {
    say(`Nothing was run, because ${listSome(open.map(({ name }) => name))} must be finished first.`);
    return overviewOf(job, before).questions.length > 0 ? 3 : 1;
  }
  if (phase && isPhaseDone(phase, before)) {
    say(`${phase.name} is already done.`);
    return 0;
  }
  const key = refKeyOf(job.name);
  const otherMachines = new RemoteMachines(remote, key, new Set(eventsOf(job.dir).map((event) => event.run)), before);
  const exitCode = await run(job, { part: { phase: phase?.name }, otherMachines });
  const mayGoOn = phase && exitCode < 128 && !holdsBack(phase, JobState.read(job.dir));
  const unsaved = await saveFromCi(remote, job);
  if (unsaved.length > 0) {
    say(
      `This work cannot be sent, and would be lost with this machine: ${listSome(unsaved, 20)}. The rest is saved. Have git ignore those files or Git LFS take them, or run the phase on a machine of your own.`,
    );
    return 3;
  }
  // Saving also pulls, so a person's changes to the job may have reopened the work.
  const [saved, after] = [loadJob(job), JobState.read(job.dir)];
  const isOpenAgain = phase
    ? mayGoOn && saved.phases.some((one) => one.name === phase.name && holdsBack(one, after))
    : exitCode === 0 && overviewOf(saved, after).status !== 'done';
  if (isOpenAgain) {
    say(
      `${phase?.name ?? job.name} is not done after all, since another machine changed it meanwhile. Run this again.`,
    );
    return 1;
  }
  const spent = [...(await remote.list()).refs.keys()].filter((ref) => ref.startsWith(spendRefs(key)));
  if (finish && overviewOf(saved, after).status === 'done' && spent.length > 0)
    await remote.push(Object.fromEntries(spent.map((ref) => [ref, ''])));
  return mayGoOn ? 0 : exitCode;
}

/** Commits uncommitted work, which would otherwise be lost with this machine. */
const committingLooseEnds = ({
  reason = 'stopped',
  message = 'Stopped.',
  fix,
  questions,
  signal,
  raisedBudget,
}: Partial<Ending> = {}): Mode => ({
  access: 'work',
  agents: () => [],
  async run(run) {
    for (const [name, { dir }] of run.state.worktrees)
      if (isDirectory(dir) && !run.state.rebases.has(dir))
        await commitLeftovers(await run.workerAt(workDirIn(dir, run.workspace)), leftoversOf(run.render, name));
    if (!run.state.worktrees.has(WHOLE_JOB)) await commitLeftovers(run, leftoversOf(run.render, FINAL));
    // The last run's ending is repeated, so that this extra run does not change the job's status.
    return { reason, message, fix, questions, signal, raisedBudget };
  },
});

/** Lists the held-back files that exist on this machine. */
function heldBackHere({ heldBack }: JobState, top: string): string[] {
  return [...heldBack.values()].flatMap(({ workspace, files }) =>
    files.flatMap(({ path, why }) => {
      const isWork = why !== 'by-product' && why !== 'packages';
      return isWork && statOf(join(workspace === CHECKOUT ? top : treeTop(workspace), path)) ? path : [];
    }),
  );
}

/** Pushes the shelved work of parked tasks, which is on no branch. Resolves to its files if the push fails. */
async function sendShelved(remote: Remote, job: Job, state: JobState): Promise<string[]> {
  const [updates, files]: [Record<string, string>, string[]] = [{}, []];
  for (const { commit, files: paths } of state.ledger.shelves) {
    if (!commit || !(await hasObject(remote.repository, commit))) continue;
    updates[shelvedRefs(refKeyOf(job.name)) + commit] = commit;
    files.push(...paths);
  }
  const commits = Object.values(updates);
  const refusal =
    commits.length > 0 && ((await whyUnsafe(remote, commits, state)) ?? (await remote.push(updates, commits)));
  return refusal ? files : [];
}

/** Pushes the job, pulling first if another machine has pushed. Resolves to the files that could not be sent. */
export async function saveFromCi(remote: Remote, job: Job): Promise<string[]> {
  const state = await withIdleJob(job, (idle) => idle.state);
  if ((await uncommittedIn(remote.repository, state)).length > 0)
    await runJob({
      job,
      mode: committingLooseEnds(state.run?.end),
      flags: state.run?.flags,
      passingFlags: { pr: false, commit: true },
    });
  const now = JobState.read(job.dir);
  const unsaved = [...heldBackHere(now, remote.repository.top), ...(await sendShelved(remote, job, now))];
  for (let races = 0; ; races++) {
    try {
      await pushJob(remote, job);
      return unsaved;
    } catch (error) {
      if (!(error instanceof BehindError) || races === MOST_RACES) throw error;
      await sleep(Math.random() * 200 * races);
      await pullJob(remote, job.name, { isWholeName: true }).catch((fault) => rescue(remote, state, fault));
    }
  }
}

/** When a person has pushed to the same branch, pushes this machine's commits to new branches for them to merge. */
async function rescue(remote: Remote, state: JobState, fault: unknown): Promise<never> {
  const updates: Record<string, string> = {};
  const prefix = `ralphss/rescued-${state.run?.id.slice(0, 8)}/`;
  const phaseBranches = [...state.worktrees.values()].map((worktree) => worktree.branch);
  for (const branch of [state.branch?.name ?? '', ...phaseBranches]) {
    const tip = await tipOf(remote.repository, branch);
    if (tip) updates[`refs/heads/${prefix}${basename(branch)}`] = tip;
  }
  if ((await whyUnsafe(remote, Object.values(updates), state)) ?? (await remote.push(updates))) throw fault;
  throw new UserError(errorMessage(fault), `This machine's commits are on the remote's branches under ${prefix}.`, 3);
}

/** Opens or updates the job's pull request, as a draft unless the job is done. Resolves to its address. */
export async function proposeJob(
  remote: Remote,
  job: Job,
  reportOf: (overview: Overview) => Promise<string>,
  token?: string,
): Promise<string | undefined> {
  const { repository } = remote;
  const url = await withIdleJob(job, async ({ state, recorder }) => {
    if (!state.lastCommit || !state.branch) return undefined;
    const overview = overviewOf(job, state);
    const gh = ghIn(job.root, token ? { GH_TOKEN: token, GH_ENTERPRISE_TOKEN: token } : {});
    const fault = await openPullRequest(
      { job, repository, branch: state.branch, recorder },
      gh,
      overview.status !== 'done' || overview.ending?.exitCode !== 0,
      await reportOf(overview),
    );
    // A remote that is only a folder has no pull requests.
    if (fault && (await hostedOrigin(repository, job.root)))
      throw new UserError(
        fault,
        "Allow Actions to create pull requests in the repository's settings, or open it yourself.",
        3,
      );
    return state.pullRequest?.url;
  });
  if (url) await saveFromCi(remote, job);
  return url;
}

// Implements `ralphss ci`, in which a temporary machine runs part of a job and pushes the job back.

import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { count, parseJsonObject } from '../../agents/json.js';
import { ghIn } from '../../checkouts/github.js';
import { hostedOrigin, openPullRequest } from '../../checkouts/pull-request-open.js';
import { workDirIn } from '../../checkouts/worktrees.js';
import { commitLeftovers, leftoversOf } from '../../engine/evidence/commits/commit-work.js';
import { CHECKOUT } from '../../engine/evidence/workspace.js';
import type { OtherMachines } from '../../engine/loop/other-machines.js';
import type { Job, Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { budgetUse } from '../../job/journal/usage.js';
import { WHOLE_JOB } from '../../job/layout.js';
import { loadJob } from '../../job/load.js';
import { type Overview, overviewOf } from '../../job/overview.js';
import { isPhaseDone, waitOf } from '../../job/phase-standing.js';
import { requirePhase } from '../../job/tasks.js';
import type { Mode } from '../../modes/mode.js';
import { errorMessage, UserError } from '../../system/errors.js';
import { isDirectory, statOf } from '../../system/files.js';
import { listRefs, tipOf } from '../../system/git/branches.js';
import { emptyTree } from '../../system/git/entries.js';
import type { Refusal } from '../../system/git/git.js';
import { hasObject } from '../../system/git/history.js';
import type { Remote } from '../../system/git/remote.js';
import { commitTree } from '../../system/git/revert.js';
import { treeTop } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import { withIdleJob } from '../changes/idle-job.js';
import type { RunOptions } from '../run.js';
import { runJob } from '../run-job.js';
import { eventsOf, refKeyOf, shelvedRefs, spendRefs } from './packed-job.js';
import { pullJob } from './pull.js';
import { BehindError, pushJob, uncommittedIn, whyUnsendable } from './push.js';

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
  const exitCode = await run(job, { part: { phase: phase?.name }, otherMachines: machinesOn(remote, job, before) });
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
  const spent = [...(await remote.list()).refs.keys()].filter((ref) => ref.startsWith(spendRefs(refKeyOf(job.name))));
  if (finish && overviewOf(saved, after).status === 'done' && spent.length > 0)
    await remote.push(Object.fromEntries(spent.map((ref) => [ref, ''])));
  return mayGoOn ? 0 : exitCode;
}

/** Each run publishes its spending in a separate ref, so that two machines never race to update the same ref. */
function machinesOn(remote: Remote, job: Job, { used: before }: JobState): OtherMachines {
  const { repository } = remote;
  const prefix = spendRefs(refKeyOf(job.name));
  const journaled = new Set(eventsOf(job.dir).map(({ run }) => prefix + run));
  let published: string | undefined;
  const shareSpend = async (state: JobState): Promise<void> => {
    const ref = prefix + state.run?.id;
    if (state.run?.turns) {
      const own = budgetUse((key) => state.used[key] - state.elsewhere[key] - before[key]);
      published = await commitTree(repository, await emptyTree(repository), [published], JSON.stringify(own));
      const refusal = await remote.push({ [ref]: published });
      if (refusal) throw new Error(refusal);
    }
    await remote.fetch(`${prefix}*`);
    const spends = await listRefs(repository, [remote.seen(prefix)], 'subject');
    for (const counted of [ref, ...journaled]) spends.delete(remote.seen(counted));
    const others = [...spends.values()].map((used) => parseJsonObject(used) ?? {});
    state.elsewhere = budgetUse((key) => others.reduce((total, used) => total + count(used[key]), 0));
  };
  return {
    shareSpend: ({ state, recorder }) =>
      shareSpend(state).catch((error) =>
        recorder.notice('warning', `The budget could not be compared with the other machines: ${errorMessage(error)}`),
      ),
    async tipOf(branch) {
      const tip = await remote.fetch(`refs/heads/${branch}`);
      if (tip) await remote.fetchLargeFiles([tip]);
      return tip;
    },
    land: (branch, commit, state) => pushSafely(remote, { [`refs/heads/${branch}`]: commit }, state),
  };
}

async function pushSafely(remote: Remote, updates: Record<string, string>, state: JobState): Promise<Refusal> {
  const commits = Object.values(updates);
  return (await whyUnsendable(remote, commits, state)) ?? remote.push(updates, commits);
}

/** Commits uncommitted work, which would otherwise be lost with this machine. */
const committingLooseEnds = (lastEnding: Ending = { reason: 'stopped', message: 'Stopped.' }): Mode => ({
  access: 'work',
  agents: () => [],
  async run(run) {
    for (const [name, { dir }] of run.state.worktrees)
      if (isDirectory(dir) && !run.state.rebases.has(dir))
        await commitLeftovers(await run.workerAt(workDirIn(dir, run.workspace)), leftoversOf(run.render, name));
    if (!run.state.worktrees.has(WHOLE_JOB)) await commitLeftovers(run, leftoversOf(run.render, FINAL));
    // The last run's ending is repeated, so that this extra run does not change the job's status.
    return lastEnding;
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
  return Object.keys(updates).length > 0 && (await pushSafely(remote, updates, state)) ? files : [];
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
  if (await pushSafely(remote, updates, state)) throw fault;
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
  const url = await withIdleJob(job, async (idle) => {
    if (!idle.state.lastCommit || !idle.state.branch) return undefined;
    const overview = overviewOf(job, idle.state);
    const gh = ghIn(job.root, token ? { GH_TOKEN: token, GH_ENTERPRISE_TOKEN: token } : {});
    const isDraft = overview.status !== 'done' || overview.ending?.exitCode !== 0;
    await openPullRequest(idle, repository, { gh, isDraft, report: await reportOf(overview) }).catch(async (error) => {
      const fix = "Allow Actions to create pull requests in the repository's settings, or open it yourself.";
      // A remote that is only a folder has no pull requests.
      if (await hostedOrigin(repository)) throw new UserError(errorMessage(error), fix, 3);
    });
    return idle.state.pullRequest?.url;
  });
  if (url) await saveFromCi(remote, job);
  return url;
}

// Keeps the job's branch on top of the user's, and lands what is verified or approved.

import { abandonRebase, beginRebase, finishRebase } from '../../checkouts/rebasing.js';
import {
  acceptedAmong,
  landAccepted,
  movingBranches,
  usersNewTip,
  waitingCommits,
} from '../../checkouts/users-branch.js';
import type { Red } from '../../engine/loop/goal.js';
import { phaseVerdict } from '../../job/job-verdict.js';
import { FINAL, type LandingState } from '../../job/journal/events.js';
import { WHOLE_JOB } from '../../job/layout.js';
import { commitPhase } from '../../proof/commit-first.js';
import { beginPhase } from '../../proof/prove-work.js';
import { changesBetween } from '../../system/git/entries.js';
import type { Repository } from '../../system/git/repository.js';
import { inDependencyOrder } from '../../system/order.js';
import { listSome } from '../../system/text.js';
import type { ModeContext } from '../mode.js';
import { endPhase, provePhase } from './phase-end.js';

/** Undefined unless the run is in the separate checkout of a job whose work lands on the user's branch. */
const landingOf = ({ state: { landing }, workspace }: ModeContext): LandingState | undefined =>
  landing && workspace.isOwn && workspace.ownBranch === landing.from ? landing : undefined;

export async function landWork(run: ModeContext): Promise<void> {
  if (landingOf(run)) await landAccepted(run, run.workspaces.checkout.repository as Repository);
}

/**
 * Rebases on the user's branch between two pieces of work. A conflict is left until a phase's proof, when an agent can
 * resolve it.
 */
export async function followUser(run: ModeContext, phase: string = WHOLE_JOB): Promise<void> {
  if (!landingOf(run)) return;
  const open = run.state.rebases.get(run.workspace.top);
  if (open?.stage === 'begun') await finishRebase(run);
  else if (open && phase !== WHOLE_JOB && phase !== open.phase) await abandonRebase(run);
  else if (open) return;
  if (await rebaseOnUser(run, phase)) await abandonRebase(run);
  await proveMoved(run);
  await landWork(run);
}

/**
 * Rebases before a phase's proof, so that the proof is of what will land. Resolves to a failure if there is a conflict.
 */
export async function rebaseForProof(run: ModeContext, phase: string): Promise<Red | undefined> {
  const landing = landingOf(run);
  if (!landing) return undefined;
  const hasNews = await usersNewTip(run.workspaces.checkout.repository as Repository, landing);
  const red = hasNews ? ((await commitPhase(run, phase)) ?? (await rebaseOnUser(run, phase))) : undefined;
  if (!red) await proveMoved(run);
  return red;
}

/**
 * At the end of a run, rebases accepted work that the user's new commits keep from landing. If true, there is more to
 * prove.
 */
export async function rebaseToLand(run: ModeContext): Promise<boolean> {
  const repository = run.workspaces.checkout.repository as Repository;
  const isStuck = async (): Promise<boolean> => {
    const landing = landingOf(run);
    if (!landing || !(await usersNewTip(repository, landing))) return false;
    return acceptedAmong(run, await waitingCommits(repository, landing), true).length > 0;
  };
  if (!(await isStuck())) return false;
  const shared = run.state.landing?.shared;
  await followUser(run, FINAL);
  const last = inDependencyOrder(run.job.phases).findLast(({ name }) => run.state.phase(name).commits.length > 0);
  // The rebase met a conflict. The last phase opens again, so that its agent resolves that.
  if (last && run.state.landing?.shared === shared) await beginPhase(run, last.name, last.title);
  return true;
}

function rebaseOnUser(run: ModeContext, phase: string): Promise<Red | undefined> {
  return movingBranches(async () => {
    const [landing, repository] = [run.state.landing as LandingState, run.workspace.repository as Repository];
    const onto = await usersNewTip(run.workspaces.checkout.repository as Repository, landing);
    if (!onto) return undefined;
    const { files, operation } = await run.workspace.current();
    const incoming = await changesBetween(repository, landing.shared, onto);
    const yours = incoming.flatMap(({ path }) => (files.get(path)?.owner === 'user' ? path : []));
    if (yours.length > 0)
      return void run.recorder.report(
        `The work cannot be rebased on ${landing.onto} until you commit or undo your changes in ${run.workspace.top}: ${listSome(yours)}.`,
      );
    // Uncommitted work in the same files would conflict. The rebase before the proof comes after that work is
    // committed.
    if (operation || incoming.some(({ path }) => files.get(path)?.owner === 'agent')) return undefined;
    return beginRebase(run, phase, onto, landing.shared);
  });
}

/** A proof is of a commit, so each finished phase that a rebase gave new commits is proven again on those. */
export async function proveMoved(run: ModeContext): Promise<void> {
  const { state } = run;
  for (const phase of inDependencyOrder(run.job.phases)) {
    const { name } = phase;
    const [verdict, { proof }] = [phaseVerdict(phase, state), state.proofs.of(name)];
    const commit = state.rebasedTo.get(proof?.commit ?? '');
    if (!verdict || !commit || state.phase(name).end?.result === 'skipped') continue;
    const red = await provePhase(run, phase, {
      commit,
      isOfCommit: true,
      mayBeRed: proof?.passes?.result === 'failed',
    });
    const needsReview = verdict.result === 'verified' && state.proofs.of(name).proof?.followsPlan?.awaitsReview;
    if (red || needsReview) await beginPhase(run, name, phase.title);
    else endPhase(run, phase);
    // The user has already accepted this same flaw, so the approval carries over.
    if (verdict.result === 'approved' && phaseVerdict(phase, state)?.why === verdict.why)
      run.recorder.emit({ type: 'approved', phase: name });
  }
}

// Proves a finished job again on today's HEAD, with no agent.

import type { Job, Phase } from '../../job/job.js';
import { unverifiedParts } from '../../job/job-verdict.js';
import type { Ending } from '../../job/journal/ending.js';
import { MAIN } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { isAllOptional, isPhaseDone } from '../../job/phase-standing.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { settingsWhere } from '../../job/settings/settings.js';
import { isVerified } from '../../job/verdict.js';
import { isBehind } from '../../system/git/history.js';
import type { Mode, ModeContext } from '../mode.js';
import { proveLoopWork } from '../prompt/loop-check.js';
import { passHeldOut, proveFinalTree } from './final-check.js';
import { DONE, endPhase, provePhase, refusedAsUnverified, whyNoCheck, withdrawGone } from './phase-end.js';

const failed = (why: string | undefined, fix?: string): Ending => ({
  reason: 'gate',
  message: `The proof does not hold: ${why}`,
  fix,
});

/** Proves a finished job whose branch has new commits. Those commits are the user's, so no turn is spent on repairs. */
export async function recheckFinished(run: ModeContext): Promise<Ending> {
  await proveFinalTree(run, { mayAsk: false, isOfCommit: true });
  return refusedAsUnverified(run, true) ?? DONE;
}

async function verify(run: ModeContext): Promise<Ending> {
  const { job, state } = run;
  await withdrawGone(run);
  for (const phase of job.phases) await proveAgain(run, phase);
  const red =
    job.phases.length === 0
      ? await proveLoopWork(run, { isOfCommit: true })
      : (await proveFinalTree(run, { mayAsk: false, isOfCommit: true }))?.red;
  if (red) return failed(red.summary);
  const refusal = await passHeldOut(run);
  const [unproven] = unverifiedParts(job, state);
  if (refusal || !unproven)
    return refusal ?? (job.phases.length > 0 ? DONE : { ...DONE, message: 'Done: the proof holds.' });
  const what = unproven.name === MAIN ? '' : `${unproven.name} is unverified, since `;
  return { ...failed(`${what}${unproven.why}.`, unproven.fix), reason: 'unverified' };
}

/** Gives a phase a new proof, unless it was verified. What was verified about its own commits cannot have changed. */
async function proveAgain(run: ModeContext, phase: Phase): Promise<void> {
  const { state, workspace } = run;
  const { base, end } = state.phase(phase.name);
  const { proof, isApproved } = state.proofs.of(phase.name);
  const isSettled =
    isVerified(proof && { ...proof, stillPasses: undefined }) &&
    (proof?.level === 'full' || run.settings.proof !== 'full');
  if (isSettled || isApproved || !base || end?.result === 'skipped' || isAllOptional(phase) || whyNoCheck(phase))
    return;
  // A phase that others followed is proven on its own commit, because HEAD has their work too.
  const isFollowed = [...state.phases].some(
    ([name, later]) =>
      name !== phase.name && later.commits.length > 0 && later.base && later.base.head === proof?.commit,
  );
  const { head } = await workspace.current();
  const isOnBranch =
    !!proof?.commit && !!workspace.repository && (await isBehind(workspace.repository, proof.commit, head));
  if (isFollowed && !isOnBranch && !isVerified(proof)) return;
  await provePhase(run, phase, { commit: isFollowed && isOnBranch ? proof?.commit : undefined, isOfCommit: true });
  endPhase(run, phase);
}

const PROOF_FLAGS = ['verify', 'setup', 'tests', 'proof', 'gate-timeout', 'sandbox', 'wrap'];

type Verification = { mode: Mode } & Record<'flags' | 'passingFlags', WrittenSettings>;

/** How to run a job so that it is only proven again, or why it has no proof to repeat. */
export function verification(job: Job, given: WrittenSettings = {}): Verification | string {
  const state = JobState.read(job.dir);
  const open = job.phases.find((phase) => !isPhaseDone(phase, state));
  if (open || (job.phases.length === 0 && !state.proofs.of(MAIN).proof))
    return `${job.name} has no proof to repeat: ${open ? `${open.name} is not finished. Run the job first` : 'it has no check that has passed'}.`;
  // The last run's flags that shaped the proof apply again. Flags for a branch, a pull request or notifications do not.
  const earlier = settingsWhere(state.run?.flags ?? {}, (key) => PROOF_FLAGS.includes(key));
  return {
    mode: { access: 'work', agents: () => [], run: verify },
    flags: { ...earlier, ...given },
    passingFlags: { pr: false },
  };
}

// Still passes: on a later commit, a finished phase's gate is green, and the tests that proved the phase still run.

import type { Red } from '../../engine/loop/goal.js';
import type { Phase } from '../../job/job.js';
import type { Finding } from '../../job/journal/proof.js';
import { failed, held } from '../../job/journal/proof.js';
import { NO_REVIEW } from '../../job/journal/review.js';
import { formatCommit, isBehind } from '../../system/git/history.js';
import { gateOf } from '../gate.js';
import { firstIds, nameSome, statusesOf, type TestRun } from '../lab/test-run.js';
import { redOf } from '../red.js';
import type { Outcome, ProofContext, Subject } from '../subject.js';
import { runSuite } from '../suite.js';
import { isTakenBack } from '../taken-back.js';
import { usersCommitsThatFail } from '../users-break.js';
import { Work } from '../work.js';
import { passes, passesInWorkTree, whyNoLab } from './passes.js';
import { retest, reviewGate } from './review-tests.js';

const FIX = 'Fix the code. If a later change made this gate obsolete, set `recheck = false` for the phase in job.toml.';

const DO_AGAIN = 'To have it done again, untick its tasks in fix_plan.md and run again.';

/** If a later phase changed a test, that phase's verdict covers the change. */
const wasChangedLater = ({ job, state }: ProofContext, id: string): boolean =>
  job.phases.some(({ name }) => state.proofs.of(name).proof?.breaksNothing?.tests?.includes(id));

export async function stillPasses(
  run: ProofContext,
  phase: Phase,
  { isOfCommit, commit: earlier }: Pick<Subject, 'isOfCommit' | 'commit'>,
): Promise<Outcome> {
  const commit = earlier ?? (await run.workspace.current()).head;
  const where = commit ? `on ${commit.slice(0, 7)}` : 'on the final tree';
  const gate = gateOf(phase);
  const subject: Subject = {
    gate,
    purpose: earlier ? undefined : 'final',
    commit,
    work: new Work(),
    isOfCommit,
    isFromNothing: true,
  };
  const check = whyNoLab(run, gate, !!run.workspace.repository) ? passesInWorkTree : passes;
  const { finding, red, onCommit } = await check(run, subject);
  const { log, fix = FIX } = finding;
  if (finding.result !== 'held')
    return { red, finding: { ...finding, why: `${where}, ${finding.why}`, fix, request: undefined, commit } };

  const lapsed = await lapsedReviewTest(run, phase, commit, onCommit);
  if (lapsed) return { red: lapsed, finding: failed(`${where}, a test of its review fails`, { fix, commit }) };

  const { proof } = run.state.proofs.of(phase.name);
  const lastPart = (id: string): string | undefined => id.split(/ > |::/).at(-1);
  const names = new Set(onCommit.passed.map(lastPart));
  const missing = proof?.needsWork?.tests?.filter((id) => !names.has(lastPart(id)) && !wasChangedLater(run, id)) ?? [];
  const why = `${where}, the tests that proved the work no longer pass: ${nameSome(missing)}`;
  if (missing.length > 0) return { finding: failed(why, { log, fix, commit, tests: firstIds(missing) }) };
  if (await isTakenBack(run, phase, commit))
    return { finding: failed(`${where}, some of its work has been taken back`, { commit, fix: DO_AGAIN }) };
  return { finding: held(`its gate passes ${where} too`, { log, commit }) };
}

/** For a phase that fails on HEAD, finds what the user did to cause that. No agent is asked to undo it. */
export async function usersBreakOf(run: ProofContext, phase: Phase): Promise<Pick<Finding, 'why' | 'fix'> | undefined> {
  const { repository } = run.workspace;
  const proven = run.state.proofs.of(phase.name).proof?.commit;
  if (!proven || !repository) return undefined;
  const { head } = await run.workspace.current();
  // The phase's list no longer has the commits that an agent took off the branch.
  const isDropped = run.state.phase(phase.name).commits.length > 0 && !(await isBehind(repository, proven, head));
  if (isDropped && (await isTakenBack(run, phase, head)))
    return { why: 'You have taken its work off the branch', fix: DO_AGAIN };
  if (whyNoLab(run, gateOf(phase), true)) return undefined;
  const failsOn = async (commit: string): Promise<boolean> =>
    !!(await stillPasses(run, phase, { isOfCommit: true, commit })).red;
  const culprit = (await usersCommitsThatFail(run, proven, failsOn))?.last;
  return culprit && { why: `It already fails on your own commit ${formatCommit(culprit)}` };
}

/** Runs the review's tests again, except tests that the gate or the whole suite has already run. */
async function lapsedReviewTest(
  run: ProofContext,
  phase: Phase,
  commit: string | undefined,
  ofGate: TestRun,
): Promise<Red | undefined> {
  const { requirements = [] } = run.state.proofs.of(phase.name).proof ?? {};
  const { review = NO_REVIEW } = run.state.reviews.of(phase.name);
  const request = { commit, isFromNothing: true, what: 'on the final tree' };
  for (const one of requirements) {
    if (one.verdict !== 'tested' || !one.command) continue;
    const ran = statusesOf([ofGate, ...(await runSuite(run, request))]);
    if (one.tests.some((id) => ran.has(id) || wasChangedLater(run, id))) continue;
    const { isMet, result } = await retest(run, request, review, one);
    if (!isMet) return redOf(run, reviewGate(one.command), result);
  }
  return undefined;
}

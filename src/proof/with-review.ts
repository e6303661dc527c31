// Adds the review's results to a phase's proof.

import type { Phase } from '../job/job.js';
import { type Finding, held, notRun, type Proof, waived } from '../job/journal/proof.js';
import { unmetIn } from '../job/journal/review.js';
import { isReviewOn, tasksToReview } from '../job/review-scope.js';
import { clip, listSome } from '../system/text.js';
import { followsPlan, reviewOn, withFailedTestsUnmet } from './experiments/follows-plan.js';
import { firstIds, idsThat, nameSome, type TestRun } from './lab/test-run.js';
import type { ProofContext, Subject } from './subject.js';
import { runPart, suiteAt } from './suite.js';

/** Returns a waiver if the phase is to have no review. */
function whyNoReview(
  { settings, state }: ProofContext,
  phase: Phase,
  { isOfCommit }: Partial<Subject>,
): Finding | undefined {
  const { proof } = state.proofs.of(phase.name);
  // A run that calls no agent cannot review, so a phase that was built with the review off stays waived.
  if (isOfCommit && proof && (!proof.followsPlan || proof.followsPlan.isWaived)) return waived('the review was off');
  // An objection that a test has confirmed still counts after the review is switched off.
  if (isReviewOn(settings) || unmetIn(state.reviews.of(phase.name).review).length > 0) return undefined;
  return waived('the review is off');
}

/** Adds the claim that the work does what the plan says. `work` is missing if git cannot tell what changed. */
export async function withReview(
  run: ProofContext,
  { phase, work, ...subject }: Omit<Subject, 'work'> & Partial<Pick<Subject, 'work'>>,
  proof: Proof,
  onCommit?: TestRun,
): Promise<Proof> {
  if (!phase) return proof;
  const withFinding = (followsPlan: Finding): Proof => ({ ...proof, followsPlan });
  const none = whyNoReview(run, phase, subject);
  if (none || !work || !subject.commit) return withFinding(none ?? waived('git has no commit to review'));
  if (proof.passes?.result === 'failed') return withFinding(notRun('the gate must pass first'));
  if (work.versions.size === 0) return withFinding(notRun('no commit has any work', { fix: proof.needsWork?.fix }));

  const { review: known, refusals } = run.state.reviews.of(phase.name);
  const runs = onCommit ? [onCommit] : [];
  const inGate = new Set(idsThat('passed', onCommit));
  if (known?.requirements.some(({ command, tests }) => !command && !tests.every((id) => inGate.has(id))))
    for (const part of await suiteAt(run, subject.commit))
      runs.push(await runPart(run, part, { commit: subject.commit, occasion: { what: 'with the work' } }));
  const review = known && withFailedTestsUnmet(await reviewOn(run, { ...subject, work }, known), runs);
  const finding = await followsPlan(run, { ...subject, work }, review, tasksToReview(phase, run.state));
  const faults = refusals.at(-1)?.faults;
  if (finding.result === 'not-run' && faults) {
    finding.why = `the reviewer's answer could not be used: ${clip(listSome(faults, 2), 300).replace(/\.$/, '')}`;
    finding.fix = 'Run again to have it reviewed, perhaps with another --review agent.';
  }
  if (!review?.requirements.length) return withFinding(finding);
  const failing = new Set(unmetIn(review).flatMap(({ files }) => files));
  const failingTests = Object.entries(review.sealed).filter(([path]) => failing.has(path));
  const tested = review.requirements.filter(({ verdict }) => verdict === 'tested');
  const names = tested.flatMap(({ tests, command }) => (tests.length > 0 ? tests : `\`${command}\``));
  const needsWork =
    tested.length === 0
      ? waived('the review found nothing that a test can tell')
      : held(`${nameSome([...new Set(names)])} cannot pass without it`, {
          tests: firstIds(idsThat('passed', onCommit).filter((id) => names.includes(id))),
        });
  return {
    ...withFinding(finding),
    ...(proof.needsWork?.result === 'failed' && { needsWork }),
    requirements: review.requirements,
    failingTests: failingTests.length > 0 ? Object.fromEntries(failingTests) : undefined,
  };
}

// Does what the plan says: a review has covered all of the work, and the review's tests pass on the commit.

import type { Phase } from '../../job/job.js';
import { type Finding, failed, held, notRun, type Proof, waived } from '../../job/journal/proof.js';
import { type Requirement, type Review, unmetIn } from '../../job/journal/review.js';
import { isReviewOn, tasksToReview } from '../../job/review-scope.js';
import { clip, listSome, plural } from '../../system/text.js';
import { firstIds, idsThat, nameSome, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';
import { runSuite } from '../suite.js';
import { asCommitted, type Change, reviewOn, unreviewedFiles } from './review-tests.js';

/** Returns a waiver if the phase is to have no review. */
function whyNoReview({ settings, state }: ProofContext, phase: Phase, isOfCommit?: boolean): Finding | undefined {
  const { proof } = state.proofs.of(phase.name);
  // A run that calls no agent cannot review, so a phase that was built with the review off stays waived.
  if (isOfCommit && proof && (!proof.followsPlan || proof.followsPlan.isWaived)) return waived('the review was off');
  // An objection that a test has confirmed still counts after the review is switched off.
  if (isReviewOn(settings) || unmetIn(state.reviews.of(phase.name).review).length > 0) return undefined;
  return waived('the review is off');
}

/** Returns what a phase's review adds to the findings of the other experiments. */
export async function followsPlan(
  run: ProofContext,
  { phase, work, base, commit, isOfCommit }: Partial<Subject>,
  proof: Partial<Proof>,
  onCommit: TestRun,
): Promise<Partial<Proof>> {
  if (!phase) return {};
  const none = whyNoReview(run, phase, isOfCommit);
  if ((none || !work || !commit) && run.state.ledger.reworded.has(phase.name)) {
    const fix = `Run again with --review, or have the work changed with \`ralphss redo ${phase.name} --note "TEXT"\`.`;
    const awaitsReview = (!!work && !!commit) || undefined;
    return { followsPlan: notRun("no review has seen the plan's new words", { awaitsReview, fix }) };
  }
  if (none || !work || !commit) return { followsPlan: none ?? waived('git has no commit to review') };
  if (proof.passes?.result === 'failed') return { followsPlan: notRun('the gate must pass first') };
  if (work.versions.size === 0) return { followsPlan: notRun('no commit has any work', { fix: proof.needsWork?.fix }) };
  const { review: known } = run.state.reviews.of(phase.name);
  if (!known?.requirements.length) return { followsPlan: unreviewed(run, phase, 'it has not been reviewed') };

  const change = { base, commit, work };
  const isInGate = ({ command, tests }: Requirement): boolean =>
    !!command || tests.every((id) => onCommit.statuses.get(id) === 'passed');
  const ofSuite = known.requirements.every(isInGate) ? [] : await runSuite(run, { commit, what: 'with the work' });
  const passing = new Set(idsThat('passed', [onCommit, ...ofSuite]));
  const review = asCommitted(change, await reviewOn(run, change, known));
  const requirements = review.requirements.map((one): Requirement => {
    const gone = one.verdict === 'tested' && !one.command ? one.tests.filter((id) => !passing.has(id)) : [];
    const why = `${listSome(gone, 2)} no longer passes`;
    return gone.length > 0 ? { ...one, verdict: 'not-met', why, isLapsed: true } : one;
  });
  const failing = unmetIn({ requirements }).flatMap(({ files }) => files);
  const failingTests = Object.entries(known.sealed).filter(([path]) => failing.includes(path));
  return {
    followsPlan: await findingOf(run, phase, change, { ...review, requirements }),
    ...(proof.needsWork?.result === 'failed' && { needsWork: needsWorkByReview(requirements, onCommit) }),
    requirements,
    failingTests: failingTests.length > 0 ? Object.fromEntries(failingTests) : undefined,
  };
}

function unreviewed({ state }: ProofContext, phase: Phase, why: string): Finding {
  const faults = state.reviews.of(phase.name).refusals.at(-1)?.faults;
  if (!faults) return notRun(why, { awaitsReview: true, fix: 'Run again, to have it reviewed.' });
  return notRun(`the reviewer's answer could not be used: ${clip(listSome(faults, 2), 300).replace(/\.$/, '')}`, {
    awaitsReview: true,
    fix: 'Run again to have it reviewed, perhaps with another --review agent.',
  });
}

async function findingOf(run: ProofContext, phase: Phase, change: Change, review: Review): Promise<Finding> {
  const tasks = tasksToReview(phase, run.state);
  const newTasks = tasks.flatMap(({ text }) => (review.tasks.includes(text) ? [] : `"${clip(text, 80)}"`));
  const unmet = unmetIn(review);
  if (unmet.length > 0) {
    const named = unmet.map(({ quote, why = '' }) => `"${clip(quote, 120)}" is not met: ${why.replace(/\.$/, '')}`);
    return failed(listSome(named, 3), {
      log: unmet[0]?.log,
      fix: 'Make its failing test pass, and run `ralphss verify`.',
      ...((newTasks.length > 0 || unmet.some(({ isLapsed }) => isLapsed)) && { awaitsReview: true }),
    });
  }
  const unseen = [...newTasks, ...(await unreviewedFiles(run, change, review))];
  if (unseen.length > 0) return unreviewed(run, phase, `no review has seen the last changes: ${listSome(unseen)}`);
  const count = (wanted: Requirement['verdict']): number =>
    review.requirements.filter(({ verdict }) => verdict === wanted).length;
  const parts = [count('tested') > 0 && `${count('tested')} tested`, count('read') > 0 && `${count('read')} only read`];
  return held(`${plural(review.requirements.length, 'requirement')}: ${parts.filter(Boolean).join(', ')}`);
}

/** A review may find or write tests that need the work, where the gate has none. */
function needsWorkByReview(requirements: readonly Requirement[], onCommit: TestRun): Finding {
  const tested = requirements.filter(({ verdict }) => verdict === 'tested');
  if (tested.length === 0) return waived('the review found nothing that a test can tell');
  const names = new Set(tested.flatMap(({ tests, command }) => (tests.length > 0 ? tests : `\`${command}\``)));
  const tests = firstIds(onCommit.passed.filter((id) => names.has(id)));
  return held(`${nameSome([...names])} cannot pass without it`, { tests });
}

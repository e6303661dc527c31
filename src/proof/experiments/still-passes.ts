// Still passes: on a later commit, a finished phase's gate is green, and the tests that proved the phase still run.

import type { Red } from '../../engine/loop/goal.js';
import type { Phase } from '../../job/job.js';
import { type Finding, failed, held, type Proof } from '../../job/journal/proof.js';
import { sealedFor } from '../../job/journal/review.js';
import { changesBetween } from '../../system/git/entries.js';
import { hasObject } from '../../system/git/history.js';
import { gateOf } from '../gate.js';
import { firstIds, idsThat, nameSome, statusesOf, type TestRun } from '../lab/test-run.js';
import { checkGate } from '../prove.js';
import { redOf } from '../red.js';
import type { ProofContext, Subject } from '../subject.js';
import { runPart, suiteAt } from '../suite.js';
import { reviewGate, showsMet } from './follows-plan.js';

/** If a later phase changed a test, that phase's verdict covers the change. */
const wasChangedLater = ({ job, state }: ProofContext, id: string): boolean =>
  job.phases.some(({ name }) => state.proofs.of(name).proof?.breaksNothing?.tests?.includes(id));

export async function stillPasses(
  run: ProofContext,
  phase: Phase,
  { isOfCommit }: Pick<Subject, 'isOfCommit'>,
): Promise<{ finding: Finding; red?: Red }> {
  const { head: commit } = await run.workspace.current();
  const where = commit ? `on ${commit.slice(0, 7)}` : 'on the final tree';
  const { finding, red, onCommit } = await checkGate(run, {
    gate: gateOf(phase),
    purpose: 'final',
    commit,
    isOfCommit,
    isFromNothing: true,
  });
  const { log } = finding;
  const fix =
    'Fix the code. If a later change made this gate obsolete, set `recheck = false` for the phase in job.toml.';
  if (finding.result !== 'held')
    return {
      red,
      finding: { ...finding, why: `${where}, ${finding.why}`, fix: finding.fix ?? fix, request: undefined, commit },
    };

  const lapsed = await lapsedReviewTest(run, phase, commit, onCommit);
  if (lapsed) return { red: lapsed, finding: failed(`${where}, a test of its review fails`, { fix, commit }) };

  const passing = idsThat('passed', onCommit);
  const lastPart = (id: string): string | undefined => id.split(/ > |::/).at(-1);
  const names = new Set(passing.map(lastPart));
  const proving = run.state.proofs.of(phase.name).proof?.needsWork?.tests ?? [];
  const missing = proving.filter((id) => !names.has(lastPart(id)) && !wasChangedLater(run, id));
  if (missing.length === 0 && isOfCommit && (await isTakenBack(run, run.state.proofs.of(phase.name).proof, commit)))
    return {
      finding: failed(`${where}, its work has been taken back`, {
        commit,
        fix: 'To have it done again, untick its tasks and run again.',
      }),
    };
  const why = `${where}, the tests that proved the work no longer pass: ${nameSome(missing)}`;
  return {
    finding:
      missing.length > 0
        ? failed(why, { log, fix, commit, tests: firstIds(missing) })
        : held(`its gate passes ${where} too`, { log, commit }),
  };
}

/** Detects that a phase's changes were all reverted. No test would notice if the work was only reviewed by reading. */
async function isTakenBack(
  { workspace: { repository } }: ProofContext,
  proof: Proof | undefined,
  commit?: string,
): Promise<boolean> {
  if (!repository || !proof?.base || !proof.commit || proof.commit === commit) return false;
  for (const id of [proof.base, proof.commit]) if (!(await hasObject(repository, id))) return false;
  const own = await changesBetween(repository, proof.base, proof.commit);
  const left = new Set((await changesBetween(repository, proof.base, commit)).map(({ path }) => path));
  return own.length > 0 && own.every(({ path }) => !left.has(path));
}

/** Runs the review's tests again, except tests that the gate or the whole suite has already run. */
async function lapsedReviewTest(
  run: ProofContext,
  phase: Phase,
  commit: string | undefined,
  ofGate: TestRun,
): Promise<Red | undefined> {
  const brought =
    run.state.proofs
      .of(phase.name)
      .proof?.requirements?.filter(({ verdict, command }) => verdict === 'tested' && command) ?? [];
  const runs = [ofGate];
  const request = { commit, isFromNothing: true, occasion: { what: 'on the final tree' } };
  for (const part of brought.length > 0 ? await suiteAt(run, commit) : []) runs.push(await runPart(run, part, request));
  for (const one of brought) {
    if (!one.command || one.tests.some((id) => statusesOf(...runs).has(id) || wasChangedLater(run, id))) continue;
    const gate = reviewGate(one.command);
    const overlay = sealedFor(run.state.reviews.of(phase.name).review?.sealed ?? {}, one);
    if (showsMet(await run.lab.run(run, { ...request, gate, overlay }), one)) continue;
    const again = await run.lab.run(run, { ...request, gate, overlay, attempt: 2 });
    if (!showsMet(again, one)) return redOf(run, gate, again);
  }
  return undefined;
}

// Runs the experiments for one piece of work: a phase, the final tree, a prompt loop, a queue's task or a landing.

import type { Red } from '../engine/loop/goal.js';
import { failed, notRun, type Proof, waived } from '../job/journal/proof.js';
import { clip } from '../system/text.js';
import { breaksNothing } from './experiments/breaks-nothing.js';
import { followsPlan } from './experiments/follows-plan.js';
import { firstToTry, needsWork, runWithoutWork } from './experiments/needs-work.js';
import { type Passing, passes, passesInWorkTree, whyNoLab } from './experiments/passes.js';
import { isGeneral } from './gate.js';
import type { ProofContext, Subject } from './subject.js';
import { baselinesAt, partThatIs, suiteAt } from './suite.js';
import { isDocument } from './test-files.js';
import { uncommittedFiles, workBetween } from './work.js';

export interface ProofRequest extends Omit<Subject, 'work'> {
  /** `red` means that the gate must fail without the work. `green` needs only some work, and `any` needs none. */
  expect: 'red' | 'green' | 'any';
  /** The gate may depend on a parked or skipped task, so the other experiments run even if the gate fails. */
  mayBeRed?: boolean;
  /** Whether a turn changed a file. This is used when git cannot tell. */
  hasChanged?: boolean;
  /** ralphss does not commit what the agent leaves uncommitted. */
  mayBeUncommitted?: boolean;
}

const UNMADE = notRun('the gate must pass first');
const IDLE = failed("its only check is the project's test command, and nothing changed", {
  fix: 'Give the work a check that fails without it, and run again.',
});

/** `red` is a failure that the building agent has to repair. */
export async function prove(run: ProofContext, request: ProofRequest): Promise<{ proof: Proof; red?: Red }> {
  const { gate, base, commit, expect } = request;
  const work = await workBetween(run, request);
  const conclude = async (passing: Passing, claims: Partial<Proof>): Promise<{ proof: Proof; red?: Red }> => {
    const { finding, onCommit, red } = passing;
    const testFiles = work?.tests.slice(0, 100) ?? [];
    const proof: Proof = {
      level: 'full',
      base,
      commit,
      testFiles,
      counts: onCommit.counts,
      passes: finding,
      ...claims,
    };
    return { red, proof: { ...proof, ...(await followsPlan(run, { ...request, work }, proof, onCommit)) } };
  };

  const noLab = whyNoLab(run, gate, !!work);
  if (noLab || !work) {
    const passing = await passesInWorkTree(run, request);
    const hasChanged = work && run.settings.commit ? !work.isEmpty : request.hasChanged;
    const isIdle = expect !== 'any' && hasChanged === false && (await isGeneral(run, gate));
    return conclude(passing, { level: 'gate', breaksNothing: noLab, needsWork: isIdle ? IDLE : noLab });
  }
  // A passing commit must not hide uncommitted work that has since made the gate fail.
  if (request.mayBeUncommitted && !request.isOfCommit && (await uncommittedFiles(run)).agents.length > 0) {
    const passing = await passesInWorkTree(run, request);
    if (passing.red) return conclude(passing, { breaksNothing: UNMADE, needsWork: UNMADE });
  }

  const subject: Subject = { ...request, work };
  const isEmpty = work.sources.every(isDocument) && work.tests.length === 0;
  const mustBeRed = expect === 'red' || (expect === 'green' && isEmpty);
  // The old code runs first, so that builds go forward and the user's services are left as the new code wants them.
  const baselines = await baselinesAt(run, base);
  if (mustBeRed && work.sources.length > 0) await runWithoutWork(run, subject, await firstToTry(run, subject));

  const { onCommit, finding, red } = await passes(run, subject);
  // If the gate is the whole suite, an old test that fails is a break, and the builder should learn its commit too.
  const failsOldTest = baselines.some(({ statuses }) => onCommit.failed.some((id) => statuses.get(id) === 'passed'));
  const isBreak = failsOldTest && !!partThatIs(await suiteAt(run, base), gate);
  const goesOn = finding.result === 'held' || (!!red && (!!request.mayBeRed || !!finding.request || isBreak));
  const breaking = goesOn ? await breaksNothing(run, subject, onCommit) : { finding: UNMADE };
  const proof: Partial<Proof> = { breaksNothing: breaking.finding, needsWork: UNMADE };
  if (!mustBeRed) proof.needsWork = waived('the gate is expected to stay green');
  else if (finding.result === 'held') proof.needsWork = await needsWork(run, subject, onCommit);
  const changedTests = breaking.finding.files?.slice(0, 50) ?? [];
  if (changedTests.length > 0)
    proof.testDiff = clip((await run.workspace.repository?.diff(`${base}..${commit}`, [], changedTests)) ?? '', 20_000);
  const proven = await conclude({ onCommit, finding, red: breaking.red ?? red }, proof);
  if (!(await run.lab.hasEndedOn(run, commit)))
    await run.lab.run(run, { gate, commit, isFresh: true, what: 'once more, so that the new code runs last' });
  return proven;
}

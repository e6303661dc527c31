// Runs the experiments for one piece of work: a phase, the final tree, a prompt loop, a queue's task or a landing.

import type { Red } from '../engine/loop/goal.js';
import { findsProjectByPath } from '../job/gate-script.js';
import { type Finding, failed, held, notRun, type Proof, waived } from '../job/journal/proof.js';
import { clip } from '../system/text.js';
import { breaksNothing, runBeforeWork } from './experiments/breaks-nothing.js';
import { firstToTry, needsWork, runWithoutWork } from './experiments/needs-work.js';
import { type Passing, passes } from './experiments/passes.js';
import { isGeneral, textOf } from './gate.js';
import { countsOf, isGreen } from './lab/test-run.js';
import { howItFailed, redOf } from './red.js';
import { type ProofContext, type Subject, workBetween } from './subject.js';
import { isDocument } from './test-files.js';
import { withReview } from './with-review.js';
import { NO_WORK, type Work } from './work.js';
import { runInWorkTree, uncommittedFiles } from './work-tree.js';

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

export interface Proven {
  proof: Proof;
  /** A failure that the building agent has to repair. */
  red?: Red;
}

const UNMADE = notRun('the gate must pass first');
const PATH_FIX = 'Have the gate find the project by $RALPHSS_WORKDIR, and run `ralphss verify`.';

/** If the lab cannot be used, returns the finding to record for each experiment that needs the lab. */
function whyNoLab(
  { settings, lab }: ProofContext,
  { gate }: Pick<Subject, 'gate'>,
  work: Work | undefined,
): Finding | undefined {
  if (settings.proof === 'gate') return waived('--proof gate leaves it out');
  if (!work) return waived('git has no commit to compare with');
  return findsProjectByPath(textOf(gate), lab.original)
    ? notRun('the gate finds the project by a path of its own', { fix: PATH_FIX })
    : undefined;
}

async function passesInWorkTree(
  run: ProofContext,
  { gate, purpose }: Pick<Subject, 'gate' | 'purpose'>,
): Promise<Passing> {
  const onCommit = await runInWorkTree(run, gate, { purpose });
  const { log } = onCommit;
  return isGreen(onCommit)
    ? { onCommit, finding: held('the gate exits 0 in the work tree', { log }) }
    : { onCommit, finding: failed(`its gate ${howItFailed(run, onCommit)}`, { log }), red: redOf(run, gate, onCommit) };
}

/** Runs only the "Passes" experiment, to check a gate again on a later commit. */
export async function checkGate(run: ProofContext, request: Omit<Subject, 'work'>): Promise<Passing> {
  if (whyNoLab(run, request, run.workspace.repository && NO_WORK)) return passesInWorkTree(run, request);
  const passing = await passes(run, { ...request, work: NO_WORK });
  return passing === 'again' ? checkGate(run, request) : passing;
}

export async function prove(run: ProofContext, request: ProofRequest): Promise<Proven> {
  const { gate, base, commit, expect } = request;
  const work = await workBetween(run, request);
  const known = { base, commit, testFiles: work?.tests.slice(0, 100) ?? [] };
  const noLab = whyNoLab(run, request, work);
  if (noLab || !work) {
    const { finding, red, onCommit } = await passesInWorkTree(run, request);
    const hasChanged = work && run.settings.commit ? work.sources.length + work.tests.length > 0 : request.hasChanged;
    const isIdle = expect !== 'any' && hasChanged === false && (await isGeneral(run, gate));
    const idle = failed("its only check is the project's test command, and nothing changed", {
      fix: 'Give the work a check that fails without it, and run again.',
    });
    const proof: Proof = {
      ...known,
      level: 'gate',
      counts: countsOf(onCommit),
      passes: finding,
      breaksNothing: noLab,
      needsWork: isIdle ? idle : noLab,
    };
    return { proof: await withReview(run, { ...request, work }, proof, onCommit), red };
  }

  const subject: Subject = { ...request, work };
  // A passing commit must not hide uncommitted work that has since made the gate fail.
  if (request.mayBeUncommitted && !request.isOfCommit && (await uncommittedFiles(run)).agents.length > 0) {
    const { finding, red } = await passesInWorkTree(run, request);
    const proof: Proof = { ...known, level: 'full', passes: finding, breaksNothing: UNMADE, needsWork: UNMADE };
    if (red) return { red, proof: await withReview(run, subject, proof) };
  }
  const isEmpty = work.sources.every(isDocument) && work.tests.length === 0;
  const mustBeRed = expect === 'red' || (expect === 'green' && isEmpty);
  // The old code runs first, so that builds go forward and the user's services are left as the new code wants them.
  await runBeforeWork(run, base);
  if (mustBeRed && work.sources.length > 0) await runWithoutWork(run, subject, await firstToTry(run, subject));

  const passing = await passes(run, subject);
  if (passing === 'again') return prove(run, request);
  const { onCommit, finding } = passing;
  const proof: Proof = { ...known, level: 'full', counts: countsOf(onCommit), passes: finding };
  const goesOn = finding.result === 'held' || (!!passing.red && (!!request.mayBeRed || !!finding.request));
  const ordered = (request.phase && run.state.reviews.of(request.phase.name).review?.changedTests) ?? [];
  const breaking = goesOn ? await breaksNothing(run, subject, onCommit, ordered) : { finding: UNMADE };
  proof.breaksNothing = breaking.finding;
  proof.needsWork = !mustBeRed
    ? waived('the gate is expected to stay green')
    : finding.result === 'held'
      ? await needsWork(run, subject, onCommit)
      : UNMADE;
  const changedTests = breaking.finding.files ?? [];
  if (changedTests.length > 0)
    proof.testDiff = clip(
      (await run.workspace.repository?.diff(`${base}..${commit}`, [], changedTests.slice(0, 50))) ?? '',
      20_000,
    );
  const reviewed = await withReview(run, subject, proof, onCommit);
  if (!(await run.lab.hasEndedOn(run, commit)))
    await run.lab.run(run, { gate, commit, isFresh: true, occasion: { what: 'last of all, on the new code' } });
  return { proof: reviewed, red: breaking.red ?? passing.red };
}

// The second half of "Breaks nothing": an old test that the work changed is run in its old form too.

import { type Finding, failed, held } from '../../job/journal/proof.js';
import type { Review } from '../../job/journal/review.js';
import type { Overlay } from '../../system/git/separate-checkout.js';
import { clip, listSome } from '../../system/text.js';
import { type Gate, namesFile } from '../gate.js';
import type { LabRequest } from '../lab/lab.js';
import { failuresOf, firstIds, idsThat, isGreen, lostTests, nameSome, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';
import { gatesForFiles, partWithin, runPart, type SuitePart } from '../suite.js';

export interface OldForm {
  /** Tests that fail in their old form, but not in the form that the commit has. */
  failing: string[];
  /** Tests that pass in their old form, and that the commit no longer runs. */
  lost: string[];
  log?: string;
}

interface Known {
  /** The gate's result on the commit. */
  onCommit: TestRun;
  suite: readonly { part: SuitePart; before?: TestRun; now: TestRun }[];
}

/** A command that can run the old tests, and the same command's result with the commit's tests. */
interface Trial {
  start(request: Omit<LabRequest, 'gate'>): Promise<TestRun>;
  onCommit(): Promise<TestRun> | TestRun;
}

export async function inOldForm(run: ProofContext, subject: Subject, known: Known): Promise<OldForm> {
  const { gate, base, commit, work } = subject;
  const found: OldForm = { failing: [], lost: [] };
  // New tests are removed unless the gate names them, because they may need the new form of a helper.
  const added = work.addedTests.filter((path) => !namesFile(gate, path));
  const overlay: Overlay = new Map([...added.map((path) => [path, undefined] as const), ...work.oldTests]);
  for (const trial of work.oldTests.size > 0 ? await trialsFor(run, subject, known) : []) {
    const request = { commit, overlay, occasion: { what: 'with the old tests' } };
    const first = await trial.start(request);
    const now = await trial.onCommit();
    found.lost.push(...lostTests(first, now));
    const suspects = failuresOf(first).filter((name) => !failuresOf(now).includes(name));
    if (suspects.length === 0) continue;
    const second = first.timedOut ? first : await trial.start({ ...request, attempt: 2 });
    const failing = suspects.filter((name) => failuresOf(second).includes(name));
    // A narrow gate also fails when the new test that it names is removed. In that case it fails on the base too.
    const isNamed = failing.some((name) => idsThat('failed', first).includes(name));
    const mayBeMissing =
      !isNamed && (first.tests !== undefined || known.suite.length > 0) && work.changedSetUp.length === 0;
    const control = mayBeMissing
      ? await trial.start({ commit: base, occasion: { what: 'before the work' } })
      : undefined;
    found.failing.push(...failing.filter((name) => !control || !failuresOf(control).includes(name)));
    found.log ??= first.log;
  }
  return { ...found, failing: [...new Set(found.failing)] };
}

/** Picks the cheapest commands that together run every changed test. */
async function trialsFor(
  run: ProofContext,
  { gate, commit, work }: Subject,
  { onCommit, suite }: Known,
): Promise<Trial[]> {
  const trialOf = (one: Gate, result: Trial['onCommit']): Trial => ({
    start: (request) => run.lab.run(run, { ...request, gate: one }),
    onCommit: result,
  });
  const changed = [...work.oldTests.keys()];
  const parts = suite.map(({ part }) => part);
  const inSuite = new Set(suite.flatMap(({ before }) => before?.tests?.map(({ file }) => file) ?? []));
  const inGate = new Set(onCommit.tests?.map(({ file }) => file));
  const isGateNarrow = !partWithin(parts, gate);
  if (isGateNarrow && changed.every((path) => inGate.has(path))) return [trialOf(gate, () => onCommit)];

  const kept = changed.filter((path) => !work.deletedTests.includes(path));
  const narrow =
    changed.every((path) => inSuite.has(path)) &&
    (kept.length === changed.length ? gatesForFiles(run, parts, changed) : undefined);
  const narrowTrials: Trial[] = [];
  for (const one of narrow || []) {
    const control = await run.lab.run(run, { gate: one, commit, occasion: { what: 'as the commit has them' } });
    if (isGreen(control) || (control.errors.length === 0 && control.tests?.length))
      narrowTrials.push(trialOf(one, () => control));
  }
  if (narrow && narrowTrials.length === narrow.length) return narrowTrials;

  const wholeSuite = suite.flatMap(({ part, before, now }): Trial[] =>
    before && !before.timedOut ? [{ start: (request) => runPart(run, part, request), onCommit: () => now }] : [],
  );
  if (!isGateNarrow) return wholeSuite;
  return [trialOf(gate, () => onCommit), ...(work.rewrittenTests.length > 0 ? wholeSuite : [])];
}

/** Lists the changed test files that may explain why those tests fail or are gone. */
function suspectsOf({ work }: Subject, ids: readonly string[], runs: readonly TestRun[]): string[] {
  const files = new Set(
    runs.flatMap(({ tests = [] }) => tests.flatMap(({ id, file }) => (ids.includes(id) && file) || [])),
  );
  const changed = [...work.oldTests.keys()];
  const suspects = changed.filter((path) => files.has(path) || work.rewrittenTests.includes(path));
  return suspects.length > 0 ? suspects : changed;
}

/** The claim holds only if a review found, for each changed file, words in the plan that order the change. */
export function changedTestsFinding(
  subject: Subject,
  { failing, lost, log }: OldForm,
  { before, ordered }: { before: readonly TestRun[]; ordered: Review['changedTests'] },
): Finding {
  const files = suspectsOf(subject, [...failing, ...lost], before);
  const evidence = { tests: firstIds([...failing, ...lost]), files, log };
  const isOrdered = (path: string): boolean => ordered.some(({ file }) => path === file || path.startsWith(`${file}/`));
  if (ordered.length > 0 && files.every(isOrdered)) {
    const orders = ordered.map(({ file, quote }) => `${file} ("${clip(quote, 80)}")`);
    return held(`old tests changed as the plan orders: ${listSome(orders, 3)}`, evidence);
  }
  const seen = [
    failing.length > 0 && `${nameSome(failing)} ${failing.length === 1 ? 'fails in its' : 'fail in their'} old form`,
    lost.length > 0 && `${nameSome(lost)} no longer ${lost.length === 1 ? 'runs' : 'run'}`,
  ];
  return failed(`${seen.filter(Boolean).join(', and ')}${files.length > 0 ? `. It changed ${listSome(files)}` : ''}`, {
    ...evidence,
    fix: 'Read what was changed in those tests.',
    request: 'restore-tests',
  });
}

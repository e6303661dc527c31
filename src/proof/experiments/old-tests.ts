// The second half of "Breaks nothing": an old test that the work changed is run in its old form too.

import { type Finding, failed, held } from '../../job/journal/proof.js';
import { clip, listSome } from '../../system/text.js';
import { type Gate, namesFile } from '../gate.js';
import { filesOf, firstIds, lostTests, nameSome, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';
import { gatesForFiles, partWithin, type SuitePart } from '../suite.js';

export interface Comparison {
  part: SuitePart;
  /** Missing for a suite that the work added. */
  before?: TestRun;
  now: TestRun;
  /** The tests and steps that fail now and did not fail before. */
  broken: string[];
  /** Tests that passed before, and are skipped or gone now. */
  lost: string[];
  /** Tests that seemed broken, but fail on the base too when it is run again. */
  unsteady: string[];
}

/** A command that can run the old tests, and the same command's result with the commit's tests. */
interface Trial {
  gate: Gate;
  now: TestRun;
}

/** Returns undefined if every old test still runs, and still passes in its old form. */
export async function changedOldTests(
  run: ProofContext,
  subject: Subject,
  onCommit: TestRun,
  suite: readonly Comparison[],
): Promise<Finding | undefined> {
  const { base, commit, work, phase } = subject;
  const [failing, lost] = [new Set<string>(), new Set(suite.flatMap((one) => one.lost))];
  let log: string | undefined;
  for (const { gate, now } of work.oldTests.size > 0 ? await trialsFor(run, subject, onCommit, suite) : []) {
    // New tests may need the new form of a helper. They are removed, or disregarded if the command names them.
    const overlay = work.asTestedBefore(work.addedTests.filter((path) => !namesFile(gate, path)));
    const request = { gate, commit, overlay, what: 'with the old tests' };
    const first = await run.lab.run(run, request);
    for (const id of lostTests(first, now)) lost.add(id);
    const isNew = (name: string): boolean =>
      work.addedTests.some((path) => name.includes(path) || filesOf(first, [name]).includes(path));
    const suspects = first.failures.filter((name) => !now.failures.includes(name) && !isNew(name));
    if (suspects.length === 0) continue;
    const second = first.timedOut ? first : await run.lab.repeat(run, request);
    const seenTwice = suspects.filter((name) => second.failures.includes(name));
    // A narrow gate also fails when the new test that it names is removed. In that case it fails on the base too.
    const isNamed = seenTwice.some((name) => first.failed.includes(name));
    const mayBeMissing = !isNamed && (!!first.counts || suite.length > 0) && work.changedSetUp.length === 0;
    const control = mayBeMissing ? await run.lab.run(run, { gate, commit: base, what: 'before the work' }) : undefined;
    for (const name of seenTwice) if (!control?.failures.includes(name)) failing.add(name);
    log ??= first.log;
  }
  const ids = [...failing, ...lost];
  if (ids.length === 0) return undefined;

  const holders = suite.flatMap(({ before }) => (before ? filesOf(before, ids) : []));
  const changed = [...work.oldTests.keys()];
  const likely = changed.filter((path) => holders.includes(path) || work.rewrittenTests.includes(path));
  const files = likely.length > 0 ? likely : changed;
  const evidence = { tests: firstIds(ids), files, log };
  // The claim holds only if a review found, for each changed file, words in the plan that order the change.
  const ordered = (phase && run.state.reviews.of(phase.name).review?.changedTests) ?? [];
  const isOrdered = (path: string): boolean => ordered.some(({ file }) => path === file || path.startsWith(`${file}/`));
  if (ordered.length > 0 && files.every(isOrdered)) {
    const orders = ordered.map(({ file, quote }) => `${file} ("${clip(quote, 80)}")`);
    return held(`old tests changed as the plan orders: ${listSome(orders, 3)}`, evidence);
  }
  const seen = [
    failing.size > 0 && `${nameSome([...failing], 'fail')} in ${failing.size === 1 ? 'its' : 'their'} old form`,
    lost.size > 0 && nameSome([...lost], 'no longer run'),
  ];
  const why = `${seen.filter(Boolean).join(', and ')}${files.length > 0 ? `. It changed ${listSome(files)}` : ''}`;
  return failed(why, { ...evidence, fix: 'Read what was changed in those tests.', request: 'restore-tests' });
}

/** Picks the cheapest commands that together run every changed test. */
async function trialsFor(
  run: ProofContext,
  { gate, commit, work }: Subject,
  onCommit: TestRun,
  suite: readonly Comparison[],
): Promise<Trial[]> {
  const changed = [...work.oldTests.keys()];
  const parts = suite.map(({ part }) => part);
  const runsAll = (results: TestRun[]): boolean =>
    changed.every((path) => results.some(({ tests }) => tests.some(({ file }) => file === path)));
  const ownGate = partWithin(parts, gate) ? undefined : { gate, now: onCommit };
  if (ownGate && runsAll([onCommit])) return [ownGate];

  const isDeleted = (path: string): boolean => work.newTests.has(path) && !work.newTests.get(path);
  const canNarrow = runsAll(suite.flatMap(({ before }) => before ?? [])) && !changed.some(isDeleted);
  const narrow: Trial[] = [];
  for (const one of canNarrow ? gatesForFiles(parts, changed) : [])
    narrow.push({ gate: one, now: await run.lab.run(run, { gate: one, commit, what: 'as the commit has them' }) });
  const isSound = ({ now }: Trial): boolean => now.isGreen || (now.errors.length === 0 && now.tests.length > 0);
  if (narrow.length > 0 && narrow.every(isSound)) return narrow;

  const wholeSuite = suite.flatMap(({ part, before, now }) => (before && !before.timedOut ? { gate: part, now } : []));
  if (!ownGate) return wholeSuite;
  return work.rewrittenTests.length > 0 ? [ownGate, ...wholeSuite] : [ownGate];
}

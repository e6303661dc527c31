// Needs the work: named tests fail on the base when the commit's tests are copied in, and pass on the commit.

import { type Finding, failed, held, notRun } from '../../job/journal/proof.js';
import { listSome, plural } from '../../system/text.js';
import type { Gate } from '../gate.js';
import { firstIds, idsThat, isGreen, nameSome, statusesOf, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';
import { baselineOf, gatesForFiles, partWithin, suiteAt } from '../suite.js';
import { hasTestsInside, isSuiteFile } from '../test-files.js';
import { whyNoCode } from '../work.js';
import { uncommittedFiles } from '../work-tree.js';
import { runBeforeWork } from './breaks-nothing.js';

const NO_TEST_FIX = 'Add a test that fails without the work. For a refactoring, set `expect = "green"` in job.toml.';
const ONLY_TESTS_FIX =
  'If that is its job, set `expect = "green"` in job.toml. If those are not all tests, see --tests.';

/** Runs the gate on the base with the new tests. A failing run is repeated, and both results are returned. */
export async function runWithoutWork(run: ProofContext, { base, work }: Subject, gate: Gate): Promise<TestRun[]> {
  const request = { gate, commit: base, overlay: work.newTests };
  const first = await run.lab.run(run, { ...request, occasion: { what: 'without the work' } });
  if (isGreen(first) || first.timedOut || first.obstacle) return [first];
  return [first, await run.lab.run(run, { ...request, attempt: 2, occasion: { what: 'without the work, once more' } })];
}

/** If the gate is the whole suite, returns a faster gate that runs only the changed and the failing tests. */
export async function firstToTry(run: ProofContext, { gate, base, work }: Subject): Promise<Gate> {
  const part = partWithin(await suiteAt(run, base), gate);
  if (!part) return gate;
  const failing = (await baselineOf(run, part, base)).tests?.flatMap(
    ({ status, file }) => (status === 'failed' && file) || [],
  );
  const changed = work.tests.filter((path) => work.newTests.get(path) && isSuiteFile(path));
  const [narrow] = gatesForFiles(run, [part], [...new Set([...changed, ...(failing ?? [])])]) ?? [];
  return narrow ? { ...narrow, name: gate.name } : gate;
}

export async function needsWork(run: ProofContext, subject: Subject, onCommit: TestRun): Promise<Finding> {
  const { gate, commit, work } = subject;
  const noCode = whyNoCode(work);
  const uncommitted = work.sources.length === 0 && !subject.isOfCommit ? (await uncommittedFiles(run)).agents : [];
  if (uncommitted.length > 0)
    return failed(`its work is not committed: ${listSome(uncommitted)}`, {
      fix: 'Commit it, and run `ralphss verify`.',
    });
  if (work.sources.length === 0)
    return failed(noCode ?? '', { fix: work.tests.length > 0 ? ONLY_TESTS_FIX : NO_TEST_FIX });

  const before = statusesOf(...(await runBeforeWork(run, subject.base)));
  const narrow = await firstToTry(run, subject);
  if (narrow !== gate) {
    const without = await runWithoutWork(run, subject, narrow);
    // The narrow command must pass with the work, or its failure could just be a mistake in the command.
    const control =
      without.length > 1 && (await run.lab.run(run, { gate: narrow, commit, occasion: { what: 'with the work' } }));
    const shown = control && evidence(without, control, before);
    const isInGate =
      shown && (shown.tests ?? idsThat('passed', control)).some((id) => statusesOf(onCommit).get(id) === 'passed');
    if (isInGate) return shown;
  }
  const without = await runWithoutWork(run, subject, gate);
  const [first] = without as [TestRun];
  const { log, obstacle } = first;
  if (obstacle)
    return notRun(`the commit from before the work cannot be prepared: ${obstacle.why}`, {
      log,
      fix: 'Check --setup.',
    });
  const shown = evidence(without, onCommit, before) ?? insideSources(subject, first, onCommit);
  if (shown) return shown;
  const isFlaky = without.length > 1 && without.some(isGreen);
  const what = isFlaky
    ? 'is flaky without the work: red once, and then green'
    : isGreen(first)
      ? 'is green without the work'
      : 'fails in the same way without the work';
  return failed(`${noCode ? `${noCode}, and ` : ''}the gate ${what}`, {
    log,
    fix: NO_TEST_FIX,
    ...(!noCode && { request: 'add-test' }),
  });
}

function evidence(
  without: readonly TestRun[],
  withWork: TestRun,
  before: ReadonlyMap<string, unknown>,
): Finding | undefined {
  const log = without[0]?.log;
  const passing = idsThat('passed', withWork);
  const statuses = without.map((result) => statusesOf(result));
  const turned = passing.filter((id) => statuses.every((known) => known.get(id) === 'failed'));
  // A test whose file does not load or compile without the work has no result in that run.
  const hasNewError = without.every(({ errors }) => errors.some((error) => !withWork.errors.includes(error)));
  const isOnlyRedWithout = isGreen(withWork) && !without.some(isGreen);
  const isStopped = hasNewError || (isOnlyRedWithout && turned.length === 0);
  const stopped = isStopped ? passing.filter((id) => statuses.every((known) => !known.has(id))) : [];
  // A new test that does not compile also stops the old tests in its package. Those old tests prove nothing.
  const unrun = stopped.filter((id) => before.get(id) !== 'passed');
  if (turned.length > 0)
    return held(`${nameSome(turned)} ${turned.length === 1 ? 'fails' : 'fail'} without it`, {
      log,
      tests: firstIds([...turned, ...unrun]),
    });
  if (unrun.length > 0) return held(`${nameSome(unrun)} cannot run without it`, { log, tests: firstIds(unrun) });
  if (stopped.length > 0) return held('its changed tests do not load or compile without it', { log });
  const isNamed = without.some((result) => idsThat('failed', result).length > 0);
  return isOnlyRedWithout && !isNamed ? held('the gate is red without it', { log }) : undefined;
}

/** Handles tests inside new source files or doc comments, which cannot be copied onto the base without the work. */
function insideSources({ work }: Subject, without: TestRun, onCommit: TestRun): Finding | undefined {
  const known = statusesOf(without);
  const added = idsThat('passed', onCommit).filter((id) => !known.has(id));
  if (!work.sources.some(hasTestsInside) || !without.tests || added.length === 0) return undefined;
  const why = `${plural(added.length, 'test')} inside its source files ${added.length === 1 ? 'does' : 'do'} not exist without it: ${nameSome(added)}`;
  return held(why, { log: without.log, tests: firstIds(added) });
}

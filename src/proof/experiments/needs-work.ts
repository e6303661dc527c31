// Needs the work: named tests fail on the base when the commit's tests are copied in, and pass on the commit.

import { type Finding, failed, held, notRun } from '../../job/journal/proof.js';
import { listSome, plural } from '../../system/text.js';
import type { Gate } from '../gate.js';
import { filesOf, firstIds, idsThat, nameSome, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';
import { baselineOf, baselinesAt, gatesForFiles, partWithin, suiteAt } from '../suite.js';
import { hasTestsInside, isDocument, isSuiteFile } from '../test-files.js';
import { uncommittedFiles } from '../work.js';

const NO_TEST_FIX = 'Add a test that fails without the work. For a refactoring, set `expect = "green"` in job.toml.';
const ONLY_TESTS_FIX =
  'If that is its job, set `expect = "green"` in job.toml. If those are not all tests, see --tests.';

/** Runs the gate on the base with the new tests. A failing run is repeated, and both results are returned. */
export async function runWithoutWork(run: ProofContext, { base, work }: Subject, gate: Gate): Promise<TestRun[]> {
  const request = { gate, commit: base, overlay: work.newTests, what: 'without the work' };
  const first = await run.lab.run(run, request);
  return first.isGreen || first.timedOut || first.obstacle ? [first] : [first, await run.lab.repeat(run, request)];
}

/** If the gate is the whole suite, returns a faster gate that runs only the changed and the failing tests. */
export async function firstToTry(run: ProofContext, { gate, base, work }: Subject): Promise<Gate> {
  const part = partWithin(await suiteAt(run, base), gate);
  if (!part) return gate;
  const before = await baselineOf(run, part, base);
  const changed = work.tests.filter((path) => work.newTests.get(path) && isSuiteFile(path));
  const [narrow] = gatesForFiles([part], [...changed, ...filesOf(before, before.failed)]);
  return narrow ? { ...narrow, name: gate.name } : gate;
}

export async function needsWork(run: ProofContext, subject: Subject, onCommit: TestRun): Promise<Finding> {
  const { gate, commit, work } = subject;
  if (work.sources.length === 0) {
    const uncommitted = subject.isOfCommit ? [] : (await uncommittedFiles(run)).agents;
    const fix = 'Commit it, and run `ralphss verify`.';
    if (uncommitted.length > 0) return failed(`its work is not committed: ${listSome(uncommitted)}`, { fix });
    return work.isEmpty
      ? failed('nothing changed', { fix: 'See whether its tasks needed any work, or were done earlier.' })
      : failed('it changed only tests', { fix: ONLY_TESTS_FIX });
  }

  const passedBefore = new Set(idsThat('passed', await baselinesAt(run, subject.base)));
  const narrow = await firstToTry(run, subject);
  const narrowly = narrow === gate ? [] : await runWithoutWork(run, subject, narrow);
  if (narrowly.length > 1) {
    // The narrow command must pass with the work, or its failure could just be a mistake in the command.
    const control = await run.lab.run(run, { gate: narrow, commit, what: 'with the work' });
    const shown = evidence(narrowly, control, passedBefore);
    if (shown && (shown.tests ?? control.passed).some((id) => onCommit.statuses.get(id) === 'passed')) return shown;
  }
  const without = await runWithoutWork(run, subject, gate);
  const [first, second] = without as [TestRun, TestRun?];
  const { log, obstacle } = first;
  const fix = obstacle ? 'Check --setup.' : NO_TEST_FIX;
  if (obstacle) return notRun(`the commit from before the work cannot be prepared: ${obstacle.why}`, { log, fix });
  const shown = evidence(without, onCommit, passedBefore) ?? insideSources(subject, first, onCommit);
  if (shown) return shown;
  let why = `the gate ${first.isGreen ? 'is green' : 'fails in the same way'} without the work`;
  if (second?.isGreen) why = 'the gate is flaky without the work: red once, and then green';
  // No test can need documents, so the agent is not asked for one.
  if (!work.sources.every(isDocument)) return failed(why, { log, fix, request: 'add-test' });
  return failed(`it changed only ${work.tests.length > 0 ? 'tests' : 'documents'}, and ${why}`, { log, fix });
}

function evidence(without: readonly TestRun[], withWork: TestRun, passedBefore: Set<string>): Finding | undefined {
  const log = without[0]?.log;
  const turned = withWork.passed.filter((id) => without.every(({ statuses }) => statuses.get(id) === 'failed'));
  // A test whose file does not load or compile without the work has no result in that run.
  const hasNewError = without.every(({ errors }) => errors.some((error) => !withWork.errors.includes(error)));
  const isOnlyRedWithout = withWork.isGreen && !without.some(({ isGreen }) => isGreen);
  const isStopped = hasNewError || (isOnlyRedWithout && turned.length === 0);
  const stopped = isStopped ? withWork.passed.filter((id) => without.every(({ statuses }) => !statuses.has(id))) : [];
  // A new test that does not compile also stops the old tests in its package. Those old tests prove nothing.
  const unrun = stopped.filter((id) => !passedBefore.has(id));
  const tests = firstIds([...turned, ...unrun]);
  if (turned.length > 0) return held(`${nameSome(turned, 'fail')} without it`, { log, tests });
  if (unrun.length > 0) return held(`${nameSome(unrun)} cannot run without it`, { log, tests });
  if (stopped.length > 0) return held('its changed tests do not load or compile without it', { log });
  const isNamed = without.some((result) => result.failed.length > 0);
  return isOnlyRedWithout && !isNamed ? held('the gate is red without it', { log }) : undefined;
}

/** Handles tests inside new source files or doc comments, which cannot be copied onto the base without the work. */
function insideSources({ work }: Subject, without: TestRun, onCommit: TestRun): Finding | undefined {
  const added = onCommit.passed.filter((id) => !without.statuses.has(id));
  if (!work.sources.some(hasTestsInside) || !without.counts || added.length === 0) return undefined;
  const why = `${plural(added.length, 'test')} inside its source files ${added.length === 1 ? 'does' : 'do'} not exist without it: ${nameSome(added)}`;
  return held(why, { log: without.log, tests: firstIds(added) });
}

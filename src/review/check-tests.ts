// Runs the evidence that a reviewer gives for one requirement.

import { sameOutput } from '../engine/loop/same-output.js';
import type { Requirement } from '../job/journal/review.js';
import { runBeforeWork } from '../proof/experiments/breaks-nothing.js';
import { reviewGate, showsMet } from '../proof/experiments/follows-plan.js';
import type { Gate } from '../proof/gate.js';
import { cannotStart, firstIds, idsThat, isGreen, nameSome, statusesOf, type TestRun } from '../proof/lab/test-run.js';
import { outputOf } from '../proof/red.js';
import type { ProofContext } from '../proof/subject.js';
import { gatesForFiles, runPart, suiteAt } from '../proof/suite.js';
import { clip, lastLines, oneLine } from '../system/text.js';
import type { StatedRequirement } from './answer.js';
import type { Assignment } from './assignment.js';

/** Test files to copy onto every commit that is tested, keyed by path. */
type Sealed = ReadonlyMap<string, string>;

/** Resolves to the requirement with its checked result, or to a sentence on what is wrong with the evidence. */
export async function checkEvidence(
  run: ProofContext,
  assignment: Assignment,
  stated: StatedRequirement,
  sealed: Sealed,
): Promise<Requirement | string> {
  const { task, quote, code, files } = stated;
  const common = { task, quote: clip(oneLine(quote), 300), code, files, why: stated.why ?? undefined };
  if (stated.verdict === 'read') return { ...common, verdict: 'read', tests: [] };
  const check = stated.verdict === 'met' ? checkMet : checkUnmet;
  const seen = await check(run, assignment, stated, sealed);
  return typeof seen === 'string' ? seen : { ...common, command: stated.command || undefined, ...seen };
}

type Seen = Pick<Requirement, 'verdict' | 'tests' | 'log' | 'why'> | string;

const endOf = (run: ProofContext, result: TestRun): string =>
  clip(oneLine(lastLines(outputOf(run, result).tail, 8)), 500);

function failsAlike(one: TestRun, other: TestRun): boolean {
  const failing = idsThat('failed', one);
  return failing.length > 0
    ? failing.every((id) => statusesOf(other).get(id) === 'failed')
    : sameOutput(one.tail, other.tail);
}

async function checkUnmet(
  run: ProofContext,
  { commit }: Assignment,
  stated: StatedRequirement,
  overlay: Sealed,
): Promise<Seen> {
  const request = { gate: reviewGate(stated.command ?? ''), commit, overlay, occasion: { what: 'with the work' } };
  const first = await run.lab.run(run, request);
  if (first.timedOut || first.obstacle || cannotStart(first))
    return `its command did not run to an end: ${endOf(run, first)}`;
  if (isGreen(first)) return 'its command passes on the work, so it shows no fault.';
  const second = await run.lab.run(run, { ...request, attempt: 2 });
  if (isGreen(second)) return 'its command failed once and then passed.';
  const failing = idsThat('failed', first).filter((id) => statusesOf(second).get(id) === 'failed');
  const control =
    stated.files.length > 0 &&
    (await run.lab.run(run, { ...request, overlay: undefined, occasion: { what: 'without its files' } }));
  if (control && !isGreen(control) && failsAlike(first, control))
    return `its command fails in the same way without its \`files\`: ${endOf(run, first)}`;
  const own = first.tests?.flatMap(({ id, file }) =>
    file && stated.files.includes(file) && failing.includes(id) ? id : [],
  );
  return { verdict: 'not-met', tests: firstIds(own?.length ? own : failing), log: first.log };
}

/** Finds the test ids that match a name. A runner may print a test's path with different separators. */
function idsNamed(name: string, ids: readonly string[]): string[] {
  const loose = (text: string): string => text.replace(/\s*(::|[>›])\s*|\s+/g, ' ');
  const matches = ids.filter((id) => loose(id).includes(loose(name)));
  const whole = matches.filter((id) => ` ${loose(id)}`.endsWith(` ${loose(name)}`));
  return whole.length > 0 ? whole : matches;
}

async function checkMet(
  run: ProofContext,
  assignment: Assignment,
  stated: StatedRequirement,
  sealed: Sealed,
): Promise<Seen> {
  const { commit, work, proof } = assignment;
  // Work outside the phases may have been done in any of them.
  const base = stated.task === 0 ? run.state.start?.head : assignment.base;
  const without = (gate: Gate): Promise<TestRun> =>
    run.lab.run(run, {
      gate,
      commit: base,
      overlay: new Map([...work.newTests, ...sealed]),
      occasion: { what: 'without the work' },
    });
  const onCommit = {
    commit,
    overlay: stated.files.length > 0 || stated.command ? sealed : undefined,
    occasion: { what: 'with the work' },
  };
  const gate = stated.command ? reviewGate(stated.command) : assignment.gate;
  const runs = [{ gate, result: await run.lab.run(run, { ...onCommit, gate }) }];
  const known = (): Map<string, string> => statusesOf(...runs.map(({ result }) => result));
  const unknown = (): string[] => stated.tests.filter((name) => idsNamed(name, [...known().keys()]).length === 0);
  const suite = await suiteAt(run, commit);
  for (const part of suite)
    if (!stated.command && unknown().length > 0)
      runs.push({ gate: part.gate, result: await runPart(run, part, onCommit) });

  const { result } = runs[0] as (typeof runs)[number];
  // A runner that names no tests has only its exit code, and the command is then the test.
  const isUnnamed = runs.every((one) => !one.result.tests);
  if (!isUnnamed && unknown().length > 0) return `no test that ran has the name ${nameSome(unknown())}.`;
  if (isUnnamed && !stated.command && proof.needsWork?.result !== 'held')
    return 'the runner names no tests, so give a `command` that fails without the work.';
  const named = stated.tests.flatMap((name) => idsNamed(name, [...known().keys()]));
  const tests = named.filter((id) => known().get(id) !== 'skipped');
  const notPassing = (tests.length > 0 ? tests : named).filter((id) => known().get(id) !== 'passed');
  if (notPassing.length > 0) return `${nameSome(notPassing)} did not pass on the work.`;
  if (stated.command && !showsMet(result, { tests }))
    return `its command does not pass a test on the work: ${endOf(run, result)}`;

  const met = (ids: readonly string[]): Seen => ({
    verdict: 'tested',
    tests: firstIds([...new Set(ids)]),
    why: undefined,
  });
  const proven = proof.needsWork?.result === 'held' ? (proof.needsWork.tests ?? []) : [];
  const shown = tests.filter((id) => proven.includes(id));
  if (shown.length > 0) return met(shown);
  for (const one of runs) {
    const own = tests.length > 0 ? tests.filter((id) => statusesOf(one.result).has(id)) : idsThat('passed', one.result);
    if (own.length === 0 && !isUnnamed) continue;
    const files = [...new Set(one.result.tests?.flatMap(({ id, file }) => (own.includes(id) && file) || []))];
    const [narrow] = (one.gate !== gate && gatesForFiles(run, suite, files)) || [];
    const isSound = narrow && showsMet(await run.lab.run(run, { ...onCommit, gate: narrow }), { tests: own });
    const before = await without(isSound ? narrow : one.gate);
    if (before.obstacle) continue;
    const statuses = statusesOf(before);
    // A new test that does not compile on the base also stops old tests. The baseline run identifies those.
    const untouched = own.every((id) => statuses.has(id))
      ? undefined
      : statusesOf(
          ...(suite.length > 0
            ? await runBeforeWork(run, base)
            : [await run.lab.run(run, { gate: one.gate, commit: base, occasion: { what: 'before the work' } })]),
        );
    const needing = own.filter((id) => (statuses.get(id) ?? untouched?.get(id)) !== 'passed');
    if (isUnnamed ? !isGreen(before) : needing.length > 0) return met(needing);
  }
  return 'its evidence passes without the work too. Write a test that needs the work, or say `read` if none can.';
}

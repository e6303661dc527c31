// Runs the evidence that a reviewer gives for one requirement.

import { sameOutput } from '../engine/loop/same-output.js';
import type { Requirement } from '../job/journal/review.js';
import { reviewGate, showsMet } from '../proof/experiments/review-tests.js';
import type { Gate } from '../proof/gate.js';
import {
  cannotStart,
  filesOf,
  firstIds,
  nameSome,
  preferringFiles,
  statusesOf,
  type TestRun,
} from '../proof/lab/test-run.js';
import { outputOf } from '../proof/red.js';
import type { ProofContext } from '../proof/subject.js';
import { baselinesAt, gatesForFiles, suiteAt } from '../proof/suite.js';
import { clip, lastLines, oneLine } from '../system/text.js';
import type { StatedRequirement } from './answer.js';
import type { Assignment } from './assignment.js';

interface Evidence extends StatedRequirement {
  /** Test files to copy onto every commit that is tested, keyed by path. */
  sealed: ReadonlyMap<string, string>;
}

/** Resolves to the requirement with its checked result, or to a sentence on what is wrong with the evidence. */
export async function checkEvidence(
  run: ProofContext,
  assignment: Assignment,
  stated: Evidence,
): Promise<Requirement | string> {
  const { task, quote, code, files, verdict } = stated;
  const common = { task, quote: clip(oneLine(quote), 300), code, files, why: stated.why ?? undefined };
  if (verdict === 'read') return { ...common, verdict, tests: [] };
  const seen = await (verdict === 'met' ? checkMet : checkUnmet)(run, assignment, stated);
  return typeof seen === 'string' ? seen : { ...common, command: stated.command || undefined, ...seen };
}

type Seen = Pick<Requirement, 'verdict' | 'tests' | 'log' | 'why'> | string;

const endOf = (run: ProofContext, result: TestRun): string =>
  clip(oneLine(lastLines(outputOf(run, result).tail, 8)), 500);

const failsAlike = (one: TestRun, other: TestRun): boolean =>
  one.failed.length > 0 ? one.failed.every((id) => other.failed.includes(id)) : sameOutput(one.tail, other.tail);

async function checkUnmet(run: ProofContext, { commit }: Assignment, stated: Evidence): Promise<Seen> {
  const gate = reviewGate(stated.command ?? '');
  const request = { gate, commit, overlay: stated.sealed, what: 'with the work' };
  const first = await run.lab.run(run, request);
  if (first.timedOut || first.obstacle || cannotStart(first))
    return `its command did not run to an end: ${endOf(run, first)}`;
  if (first.isGreen) return 'its command passes on the work, so it shows no fault.';
  const second = await run.lab.repeat(run, request);
  if (second.isGreen) return 'its command failed once and then passed.';
  const control = stated.files.length > 0 && (await run.lab.run(run, { gate, commit, what: 'without its files' }));
  if (control && !control.isGreen && failsAlike(first, control))
    return `its command fails in the same way without its \`files\`: ${endOf(run, first)}`;
  const failing = first.failed.filter((id) => second.failed.includes(id));
  return { verdict: 'not-met', tests: preferringFiles(first, failing, stated.files), log: first.log };
}

/** Finds the test ids that match a name. A runner may print a test's path with different separators. */
function idsNamed(name: string, ids: readonly string[]): string[] {
  const loose = (text: string): string => text.replace(/\s*(::|[>›])\s*|\s+/g, ' ');
  const matches = ids.filter((id) => loose(id).includes(loose(name)));
  const whole = matches.filter((id) => ` ${loose(id)}`.endsWith(` ${loose(name)}`));
  return whole.length > 0 ? whole : matches;
}

async function checkMet(run: ProofContext, assignment: Assignment, stated: Evidence): Promise<Seen> {
  const { commit, work, proof } = assignment;
  const { command, sealed } = stated;
  const withWork = (gate: Gate): Promise<TestRun> =>
    run.lab.run(run, { gate, commit, overlay: sealed, what: 'with the work' });
  const ownGate = command ? reviewGate(command) : assignment.gate;
  const own = await withWork(ownGate);
  const runs = new Map([[ownGate, own]]);
  const known = (): Map<string, string> => statusesOf([...runs.values()]);
  const unknown = (): string[] => stated.tests.filter((name) => idsNamed(name, [...known().keys()]).length === 0);
  const suite = await suiteAt(run, commit);
  for (const part of suite) if (!command && unknown().length > 0) runs.set(part, await withWork(part));

  // A runner that names no tests has only its exit code, and the command is then the test.
  const isUnnamed = [...runs.values()].every(({ counts }) => !counts);
  if (!isUnnamed && unknown().length > 0) return `no test that ran has the name ${nameSome(unknown())}.`;
  if (isUnnamed && !command && proof.needsWork?.result !== 'held')
    return 'the runner names no tests, so give a `command` that fails without the work.';
  const statuses = known();
  const named = [...new Set(stated.tests.flatMap((name) => idsNamed(name, [...statuses.keys()])))];
  const tests = named.filter((id) => statuses.get(id) !== 'skipped');
  const notPassing = (tests.length > 0 ? tests : named).filter((id) => statuses.get(id) !== 'passed');
  if (notPassing.length > 0) return `${nameSome(notPassing)} did not pass on the work.`;
  if (command && !showsMet(own, tests)) return `its command does not pass a test on the work: ${endOf(run, own)}`;

  const met = (ids: readonly string[]): Seen => ({ verdict: 'tested', tests: firstIds(ids), why: undefined });
  const shown = tests.filter((id) => proof.needsWork?.result === 'held' && proof.needsWork.tests?.includes(id));
  if (shown.length > 0) return met(shown);
  // Work outside the phases may have been done in any of them.
  const base = stated.task === 0 ? run.state.start?.head : assignment.base;
  const withoutWork = { commit: base, overlay: new Map([...work.newTests, ...sealed]), what: 'without the work' };
  for (const [gate, result] of runs) {
    const ids = tests.length > 0 ? tests.filter((id) => result.statuses.has(id)) : result.passed;
    if (ids.length === 0 && !isUnnamed) continue;
    const [narrow] = gate === ownGate ? [] : gatesForFiles(suite, filesOf(result, ids));
    const isSound = narrow && showsMet(await withWork(narrow), ids);
    const without = await run.lab.run(run, { ...withoutWork, gate: isSound ? narrow : gate });
    if (without.obstacle) continue;
    // A new test that does not compile on the base also stops old tests. The baseline run identifies those.
    const isStopped = ids.some((id) => !without.statuses.has(id));
    const baselines = isStopped ? await baselinesAt(run, base) : [];
    if (isStopped && suite.length === 0)
      baselines.push(await run.lab.run(run, { gate, commit: base, what: 'before the work' }));
    const before = statusesOf(baselines);
    const needing = ids.filter((id) => (without.statuses.get(id) ?? before.get(id)) !== 'passed');
    if (isUnnamed ? !without.isGreen : needing.length > 0) return met(needing);
  }
  return 'its evidence passes without the work too. Write a test that needs the work, or say `read` if none can.';
}

// Does what the plan says: a review has covered all of the work, and the review's tests pass on the commit.

import { type Finding, failed, held, notRun } from '../../job/journal/proof.js';
import { fileOf, type Requirement, type Review, sealedFor, unmetIn } from '../../job/journal/review.js';
import type { ReviewedTask } from '../../job/review-scope.js';
import type { Repository } from '../../system/git/repository.js';
import { clip, listSome, plural } from '../../system/text.js';
import { changeHashes } from '../change-hashes.js';
import { checksGate, type Gate } from '../gate.js';
import { countsOf, firstIds, idsThat, isGreen, statusesOf, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';

type Change = Pick<Subject, 'base' | 'commit' | 'work'>;

export const reviewGate = (command: string): Gate => ({
  ...checksGate([command]),
  name: 'review',
  label: `The review's \`${clip(command, 60)}\``,
});

/** Whether a run shows that a requirement is met. Named tests decide, since the command may run old failures too. */
export function showsMet(result: TestRun, { tests }: Pick<Requirement, 'tests'>): boolean {
  const statuses = statusesOf(result);
  const own = tests.filter((id) => statuses.has(id));
  if (own.length === 0) return isGreen(result) && countsOf(result)?.passed !== 0;
  return result.errors.length === 0 && own.every((id) => statuses.get(id) === 'passed');
}

async function retested(
  run: ProofContext,
  commit: string | undefined,
  review: Review,
  old: Requirement,
): Promise<Requirement> {
  if (!old.command) return old;
  const overlay = sealedFor(review.sealed, old);
  const request = { gate: reviewGate(old.command), commit, overlay, occasion: { what: 'with the work' } };
  const first = await run.lab.run(run, request);
  const isNewRed = !showsMet(first, old) && old.verdict !== 'not-met' && !first.timedOut;
  const result = isNewRed ? await run.lab.run(run, { ...request, attempt: 2 }) : first;
  if (!showsMet(result, old))
    return { ...old, verdict: 'not-met', why: old.why ?? 'its test fails now', log: result.log };
  const tests = old.tests.length > 0 ? old.tests : firstIds(testsIn(result, old.files));
  return { ...old, verdict: 'tested', tests, why: undefined, log: undefined };
}

function testsIn(result: TestRun, files: readonly string[]): string[] {
  const own = result.tests?.filter(({ file, status }) => status === 'passed' && file && files.includes(file)) ?? [];
  return own.length > 0 ? own.map(({ id }) => id) : idsThat('passed', result);
}

/** Runs the review's tests on a commit. A test that now passes settles its finding, and its fix counts as reviewed. */
export async function reviewOn(run: ProofContext, change: Change, review: Review): Promise<Review> {
  const requirements: Requirement[] = [];
  for (const old of review.requirements) requirements.push(await retested(run, change.commit, review, old));
  const settled = review.requirements.filter(
    ({ verdict }, at) => verdict === 'not-met' && requirements[at]?.verdict === 'tested',
  );
  if (settled.length === 0) return { ...review, requirements };
  const now = await changeHashes(run.workspace.repository as Repository, change);
  const reviewed = change.work.sources.filter((path) => path in review.seen);
  // Code that was only read must be reviewed again, because no test would notice if the fix broke that code.
  const onlyRead = requirements.flatMap(({ verdict, code }) => (verdict === 'read' ? code.map(fileOf) : []));
  const fixed = settled
    .flatMap(({ code }) => (code.length > 0 ? code.map(fileOf) : reviewed))
    .flatMap((path) => (now[path] && !onlyRead.includes(path) ? [[path, now[path]]] : []));
  return { ...review, requirements, seen: { ...review.seen, ...Object.fromEntries(fixed) } };
}

/** Marks a requirement as not met if its tests no longer pass in `runs`, the results of the gate and the suite. */
export function withFailedTestsUnmet(review: Review, runs: readonly TestRun[]): Review {
  const passing = new Set(idsThat('passed', ...runs));
  const requirements = review.requirements.map((one): Requirement => {
    const gone = one.verdict === 'tested' && !one.command ? one.tests.filter((id) => !passing.has(id)) : [];
    return gone.length > 0
      ? { ...one, verdict: 'not-met', why: `${listSome(gone, 2)} no longer passes`, isLapsed: true }
      : one;
  });
  return { ...review, requirements };
}

/** Lists changed files that no review has seen. New test files and the reviewer's files need no review. */
export async function unreviewedFiles(
  run: ProofContext,
  change: Change,
  { seen, requirements }: Review,
): Promise<string[]> {
  const now = await changeHashes(run.workspace.repository as Repository, change);
  const { addedTests, oldTests } = change.work;
  const isMoreTest = (path: string): boolean =>
    requirements.some(({ files }) => files.includes(path)) ||
    (!(path in seen) && addedTests.includes(path) && !oldTests.has(path));
  return Object.keys({ ...seen, ...now }).filter((path) => seen[path] !== now[path] && !isMoreTest(path));
}

export async function followsPlan(
  run: ProofContext,
  change: Change,
  review: Review | undefined,
  tasks: readonly ReviewedTask[],
): Promise<Finding> {
  const awaiting = { awaitsReview: true, fix: 'Run again, to have it reviewed.' } as const;
  if (!review?.requirements.length) return notRun('it has not been reviewed', awaiting);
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
  if (unseen.length > 0) return notRun(`no review has seen the last changes: ${listSome(unseen)}`, awaiting);
  const count = (wanted: Requirement['verdict']): number =>
    review.requirements.filter(({ verdict }) => verdict === wanted).length;
  const parts = [count('tested') > 0 && `${count('tested')} tested`, count('read') > 0 && `${count('read')} only read`];
  return held(`${plural(review.requirements.length, 'requirement')}: ${parts.filter(Boolean).join(', ')}`);
}

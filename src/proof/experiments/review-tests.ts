// Runs the tests of a review on later commits, and keeps track of which changes the review has seen.

import { fileOf, type Requirement, type Review, sealedFor } from '../../job/journal/review.js';
import { clip, hashOf } from '../../system/text.js';
import { checksGate, type Gate } from '../gate.js';
import type { LabRequest } from '../lab/lab.js';
import { preferringFiles, type TestRun } from '../lab/test-run.js';
import type { ProofContext, Subject } from '../subject.js';
import { linesChanged, workBetween } from '../work.js';

export type Change = Pick<Subject, 'base' | 'commit' | 'work'>;

export const reviewGate = (command: string): Gate => ({
  ...checksGate([command]),
  name: 'review',
  label: `The review's \`${clip(command, 60)}\``,
});

/** Strips the characters that a formatter changes, so that formatting does not count as an edit. */
export const unformatted = (text: string | undefined): string | undefined => text?.replace(/[\s'";,()]/g, '');

/** Whether a run shows that a requirement is met. Named tests decide, since the command may run old failures too. */
export function showsMet({ statuses, isGreen, counts, errors }: TestRun, tests: readonly string[]): boolean {
  const own = tests.filter((id) => statuses.has(id));
  if (own.length === 0) return isGreen && counts?.passed !== 0;
  return errors.length === 0 && own.every((id) => statuses.get(id) === 'passed');
}

/**
 * Runs a requirement's command with the reviewer's own copy of its files. If the builder has moved the test, that copy
 * may not compile beside the moved one, as in Go. It then runs among the test files as the reviewer saw them.
 */
export async function retest(
  run: ProofContext,
  where: Omit<LabRequest, 'gate'>,
  review: Review,
  requirement: Requirement,
): Promise<{ isMet: boolean; result: TestRun; movedSince?: string }> {
  const sealed = sealedFor(review.sealed, requirement);
  let request: LabRequest = { ...where, gate: reviewGate(requirement.command ?? ''), overlay: sealed };
  let result = await run.lab.run(run, request);
  let movedSince: string | undefined;
  const base = requirement.movedSince ?? review.commit;
  const mayClash = sealed.size > 0 && result.errors.length > 0;
  const since = mayClash ? await workBetween(run, { base, commit: where.commit }) : undefined;
  if (since?.tests.some((path) => !sealed.has(path))) {
    const overlay = new Map([...since.asTestedBefore(since.addedTests), ...sealed]);
    const apart = { ...request, overlay, what: 'among the reviewed tests' };
    const other = await run.lab.run(run, apart);
    if (other.errors.length === 0) [request, result, movedSince] = [apart, other, base];
  }
  const isNewRed = !showsMet(result, requirement.tests) && requirement.verdict !== 'not-met' && !result.timedOut;
  if (isNewRed) result = await run.lab.repeat(run, request);
  return { isMet: showsMet(result, requirement.tests), result, movedSince };
}

async function retested(run: ProofContext, { commit }: Change, review: Review, old: Requirement): Promise<Requirement> {
  if (!old.command) return old;
  const { isMet, result, movedSince } = await retest(run, { commit, what: 'with the work' }, review, old);
  if (!isMet) return { ...old, movedSince, verdict: 'not-met', why: old.why ?? 'its test fails now', log: result.log };
  const tests = old.tests.length > 0 ? old.tests : preferringFiles(result, result.passed, old.files);
  return { ...old, movedSince, verdict: 'tested', tests, why: undefined, log: undefined };
}

/** Runs the review's tests on a commit. A test that now passes settles its finding, and its fix counts as reviewed. */
export async function reviewOn(run: ProofContext, change: Change, review: Review): Promise<Review> {
  const requirements: Requirement[] = [];
  for (const old of review.requirements) requirements.push(await retested(run, change, review, old));
  const settled = review.requirements.filter(
    ({ verdict }, at) => verdict === 'not-met' && requirements[at]?.verdict === 'tested',
  );
  if (settled.length === 0) return { ...review, requirements };
  const now = await changeHashes(run, change);
  const reviewed = change.work.sources.filter((path) => path in review.seen);
  // Code that was only read must be reviewed again, because no test would notice if the fix broke that code.
  const onlyRead = requirements.flatMap(({ verdict, code }) => (verdict === 'read' ? code.map(fileOf) : []));
  const paths = settled.flatMap(({ code }) => (code.length > 0 ? code.map(fileOf) : reviewed));
  if (requirements.some(({ movedSince }) => movedSince)) paths.push(...(await filesMovedInto(run, change, review)));
  const fixed = paths.flatMap((path) => (now[path] && !onlyRead.includes(path) ? [[path, now[path]]] : []));
  return { ...review, requirements, seen: { ...review.seen, ...Object.fromEntries(fixed) } };
}

/** A test that is in no commit cannot be run by anybody else, so a receipt counts its requirement as only read. */
export function asCommitted({ work }: Change, review: Review): Review {
  const requirements = review.requirements.map((one): Requirement => {
    const missing = one.files.filter((path) => path in review.sealed && !work.versions.has(path));
    if (one.verdict !== 'tested' || one.movedSince || missing.length === 0) return one;
    const why = "The review's test passed, but is in no commit";
    return { ...one, verdict: 'read', why, tests: [], files: [], command: undefined };
  });
  return { ...review, requirements };
}

/** Lists the test files that have gained nothing but the reviewer's own lines since the review. */
async function filesMovedInto(run: ProofContext, { commit, work }: Change, review: Review): Promise<string[]> {
  const changes = await linesChanged(run, { base: review.commit, commit });
  const own = new Set(Object.values(review.sealed).flatMap((text) => text.split('\n').map(unformatted)));
  return work.tests.filter((path) => {
    const lines = changes.get(path) ?? [];
    return (
      lines.length > 0 && lines.every(({ type, content }) => type === 'add' && own.has(unformatted(content.slice(1))))
    );
  });
}

/** Hashes the added and removed lines of each changed file. The hashes survive a rebase onto other commits. */
export async function changeHashes(run: ProofContext, change: Change): Promise<Record<string, string>> {
  const changes = await linesChanged(run, change);
  const hashes = [...change.work.versions].map(([path, ids]) => {
    const lines = changes.get(path)?.map(({ content }) => content);
    // A file that has no parsed lines is known by its two object ids.
    return [path, hashOf(lines?.join('\n') || ids).slice(0, 12)];
  });
  return Object.fromEntries(hashes);
}

/** Lists changed files that no review has seen. New test files and the reviewer's files need no review. */
export async function unreviewedFiles(run: ProofContext, change: Change, review: Review): Promise<string[]> {
  const { seen, requirements } = review;
  const now = await changeHashes(run, change);
  const { addedTests, oldTests } = change.work;
  const isMoreTest = (path: string): boolean =>
    requirements.some(({ files }) => files.includes(path)) ||
    (!(path in seen) && addedTests.includes(path) && !oldTests.has(path));
  return Object.keys({ ...seen, ...now }).filter((path) => seen[path] !== now[path] && !isMoreTest(path));
}

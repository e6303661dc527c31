// Sorts the changes between a base and a commit into tests and source files.
import { posix } from 'node:path';
import { type Change, changesBetween, type Entry, isBlob, readBlobs } from '../system/git/entries.js';
import type { Repository } from '../system/git/repository.js';
import { hasTestsInside, isDocument, TestFiles, type TestGuess } from './test-files.js';

type Overlay = Map<string, Entry | string | undefined>;

export interface Work {
  /** Files with changes outside their tests. */
  sources: string[];
  tests: string[];
  /** Git's ids of the old and the new version of each changed file. */
  versions: Map<string, string>;
  /** The commit's tests, to be copied onto the base. */
  newTests: Overlay;
  /** The base's tests, to be copied onto the commit. Empty when no old test can have been affected. */
  oldTests: Overlay;
  /** Old tests in which a line was changed or removed, and not only added. */
  rewrittenTests: string[];
  addedTests: string[];
  deletedTests: string[];
  /** Changed files that existed before the work and that decide which tests run. */
  changedSetUp: string[];
}

export interface WorkRequest extends Omit<TestGuess, 'manifests'> {
  base?: string;
  commit?: string;
  /** Excludes files such as the plan itself, whose boxes an agent may tick. */
  isNoWork(path: string): boolean;
}

const noWork = (): Work => ({
  sources: [],
  tests: [],
  versions: new Map(),
  newTests: new Map(),
  oldTests: new Map(),
  rewrittenTests: [],
  addedTests: [],
  deletedTests: [],
  changedSetUp: [],
});

export const NO_WORK: Work = noWork();

function keepsEveryLine(before: string, after: string): boolean {
  const lines = after.split('\n').values();
  return before.split('\n').every((wanted) => {
    for (let line = lines.next(); !line.done; line = lines.next()) if (line.value === wanted) return true;
    return wanted === '';
  });
}

export async function readWork(repository: Repository, request: WorkRequest): Promise<Work> {
  const { base, commit, folder, commands, isNoWork } = request;
  const changes = (await changesBetween(repository, base, commit)).filter(({ path }) => !isNoWork(path));
  const work = noWork();
  if (changes.length === 0) return work;
  const manifests = [base, commit].flatMap((id) => (id ? `${id}:${posix.join(folder, 'package.json')}` : []));
  const files = new TestFiles({
    ...request,
    manifests: [...(await readBlobs(repository, manifests)).values()].map(String),
  });
  const isMixed = ({ path, from, to }: Change): boolean =>
    isBlob(from) && isBlob(to) && !files.isTest(path) && !!files.graftFor(path);
  const blobs = await readBlobs(
    repository,
    changes
      .filter((change) => isMixed(change) || (isBlob(change.from) && isBlob(change.to) && files.isTest(change.path)))
      .flatMap(({ from, to }) => [from?.id ?? '', to?.id ?? '']),
  );

  for (const change of changes) {
    const { path, from, to } = change;
    work.versions.set(path, `${from?.id}..${to?.id}`);
    const [before = '', after = ''] = [from, to].map((entry) => blobs.get(entry?.id ?? '')?.toString());
    if (files.isTest(path)) {
      work.tests.push(path);
      work.newTests.set(path, to);
      if (!from) work.addedTests.push(path);
      if (!to) work.deletedTests.push(path);
      if (from && files.isSetUp(path)) work.changedSetUp.push(path);
      const isNamed = commands.some((command) => command.includes(posix.relative(folder, path)));
      if (from || (base && files.isSetUp(path) && !isNamed)) work.oldTests.set(path, from);
      const isRewritten = from ? !to || !keepsEveryLine(before, after) : work.oldTests.has(path);
      if (isRewritten) work.rewrittenTests.push(path);
      continue;
    }
    const graft = isMixed(change) && files.graftFor(path);
    const [withNew, withOld] = graft ? [graft(before, after), graft(after, before)] : [before, after];
    if (withNew !== before) work.newTests.set(path, withNew);
    const isRewritten = !keepsEveryLine(withOld, after);
    // Lines that are added to a build file register new tests. Lines that are added inside a test can disarm it.
    if (isRewritten || (withOld !== after && hasTestsInside(path))) work.oldTests.set(path, withOld);
    if (isRewritten) work.rewrittenTests.push(path);
    if (isRewritten && !hasTestsInside(path)) work.changedSetUp.push(path);
    if (withNew !== before || withOld !== after) work.tests.push(path);
    if (!graft || withNew.trim() !== after.trim()) work.sources.push(path);
  }
  return work;
}

/** If the work changed no code, so that no test could need the work, says what changed instead. */
export function whyNoCode({ sources, tests }: Work): string | undefined {
  if (!sources.every(isDocument)) return undefined;
  return tests.length > 0
    ? 'it changed only tests'
    : sources.length > 0
      ? 'it changed only documents'
      : 'nothing changed';
}

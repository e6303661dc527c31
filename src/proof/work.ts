// Sorts the changes between a base and a commit into tests and source files.

import { join, posix } from 'node:path';
import parseDiff from 'parse-diff';
import { testCommands } from '../ecosystems/registry.js';
import type { StepContext } from '../engine/context.js';
import { filesWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import { isPlanPath } from '../engine/evidence/commits/exposure.js';
import { parseGateScript } from '../job/gate-script.js';
import { isByProduct, isRebuildable } from '../system/file-kinds.js';
import { statOf } from '../system/files.js';
import { type Change, changesBetween, type Entry, emptyTree, isBlob, readBlobs } from '../system/git/entries.js';
import { hasObject } from '../system/git/history.js';
import type { Repository } from '../system/git/repository.js';
import type { Overlay } from '../system/git/separate-checkout.js';
import { posixRelative } from '../system/paths.js';
import { type Gate, textOf } from './gate.js';
import { hasTestsInside, TestFiles } from './test-files.js';

export class Work {
  /** Files with changes outside their tests. */
  readonly sources: string[] = [];
  readonly tests: string[] = [];
  /** Git's ids of the old and the new version of each changed file. */
  readonly versions = new Map<string, string>();
  /** The commit's tests, to be copied onto the base. */
  readonly newTests = new Map<string, Entry | string | undefined>();
  /** The base's tests, to be copied onto the commit. Empty when no old test can have been affected. */
  readonly oldTests = new Map<string, Entry | string | undefined>();
  /** Old tests in which a line was changed or removed, and not only added. */
  readonly rewrittenTests: string[] = [];
  readonly addedTests: string[] = [];
  /** Changed files that existed before the work and that decide which tests run. */
  readonly changedSetUp: string[] = [];

  get isEmpty(): boolean {
    return this.sources.length + this.tests.length === 0;
  }

  /** Returns an overlay for the commit that brings the old tests back, and deletes those new test files. */
  asTestedBefore(deleted: readonly string[]): Overlay {
    return new Map([...deleted.map((path) => [path, undefined] as const), ...this.oldTests]);
  }
}

interface Range {
  base?: string;
  commit?: string;
}

function keepsEveryLine(before: string, after: string): boolean {
  const lines = after.split('\n').values();
  return before.split('\n').every((wanted) => {
    for (let line = lines.next(); !line.done; line = lines.next()) if (line.value === wanted) return true;
    return wanted === '';
  });
}

/** Returns undefined if there is no repository, or if git no longer has the base. */
export async function workBetween(
  { workspace, job, settings }: StepContext,
  { base, commit, gate }: Range & { gate?: Gate },
): Promise<Work | undefined> {
  const { repository, top, dir, scope } = workspace;
  if (!repository || (base && !(await hasObject(repository, base)))) return undefined;
  // The plan is no work, though an agent may tick its boxes.

  const isWork = ({ path }: Change): boolean => !scope.excludes(path) && !isPlanPath(job, workspace, path);
  const changes = (await changesBetween(repository, base, commit)).filter(isWork);
  const folder = posixRelative(top, dir);
  const commands = [...(gate ? [parseGateScript(textOf(gate)).code.join('\n')] : []), ...(await testCommands(dir))];
  const manifestIds = [base, commit].flatMap((id) => (id ? `${id}:${posix.join(folder, 'package.json')}` : []));
  const manifests = [...(await readBlobs(repository, manifestIds)).values()].map(String);
  const files = new TestFiles({ commands, manifests, patterns: settings.tests });
  const mayHoldTests = ({ path, from, to }: Change): boolean =>
    isBlob(from) && isBlob(to) && (files.isTest(path) || !!files.graftFor(path));
  const blobIds = changes.filter(mayHoldTests).flatMap(({ from, to }) => [from?.id ?? '', to?.id ?? '']);
  const blobs = await readBlobs(repository, blobIds);

  const work = new Work();
  for (const change of changes) {
    const { path, from, to } = change;
    work.versions.set(path, `${from?.id}..${to?.id}`);
    const [before = '', after = ''] = [from, to].map((entry) => blobs.get(entry?.id ?? '')?.toString());
    if (files.isTest(path)) {
      work.tests.push(path);
      work.newTests.set(path, to);
      if (!from) work.addedTests.push(path);
      if (from && files.isSetUp(path)) work.changedSetUp.push(path);
      const isNamed = commands.some((command) => command.includes(posix.relative(folder, path)));
      if (from || (base && files.isSetUp(path) && !isNamed)) work.oldTests.set(path, from);
      const isRewritten = from ? !to || !keepsEveryLine(before, after) : work.oldTests.has(path);
      if (isRewritten) work.rewrittenTests.push(path);
      continue;
    }
    // Such a helper may be the phase's work too, so it stays among the sources.
    if (from && to && files.mayBeCheck(path)) {
      work.oldTests.set(path, from);
      for (const list of [work.rewrittenTests, work.changedSetUp]) list.push(path);
    }
    const graft = mayHoldTests(change) && files.graftFor(path);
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

/** Maps each changed file to its added and removed lines. A binary file or a file with a quoted name has none. */
export async function linesChanged(
  { workspace }: StepContext,
  { base, commit }: Range,
  paths?: string[],
): Promise<Map<string | undefined, parseDiff.Change[]>> {
  if (paths?.length === 0) return new Map();
  const repository = workspace.repository as Repository;
  const flags = ['--unified=0', '--no-renames', '--full-index', '--src-prefix=a/', '--dst-prefix=b/'];
  const files = parseDiff(await repository.diff(`${base ?? (await emptyTree(repository))}..${commit}`, flags, paths));
  return new Map(files.map((file) => [file.deleted ? file.from : file.to, file.chunks.flatMap((one) => one.changes)]));
}

/** Lists the files that the work tree has and the commit lacks, split by whether an agent made them. */
export async function uncommittedFiles({
  workspace,
  state,
}: StepContext): Promise<Record<'agents' | 'others', string[]>> {
  // A new checkpoint is needed, since the one that ended the turn did not look for assume-unchanged files.
  const checkpoint = await workspace.checkpoint();
  const isFromTurn = (path: string): boolean => {
    const time = Number(statOf(join(workspace.top, path))?.mtimeMs);
    return state.turnTimes.some(({ from, to }) => from <= time && time <= to + 1);
  };
  const extras = filesWhere(
    checkpoint,
    (file, path) => !workspace.scope.excludes(path) && !(isByProduct(path) && !file.base && file.owner !== 'agent'),
  );
  const isAgents = ([path, { owner, base, isHidden }]: (typeof extras)[number]): boolean =>
    (owner === 'agent' && (!!base || !isRebuildable(workspace.top, path))) ||
    (!!isHidden && isFromTurn(path)) ||
    (owner === 'by-product' && !!base);
  return {
    agents: extras.filter(isAgents).map(([path]) => path),
    others: extras.filter((extra) => !isAgents(extra)).map(([path]) => path),
  };
}

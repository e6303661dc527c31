import { resolve } from 'node:path';
import fs from 'fs-extra';
import parseDiff from 'parse-diff';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { PhaseState } from '../job/journal/state.js';
import { isFile } from '../system/files.js';
import { hasObject } from '../system/git/history.js';
import { detectToolchains } from '../system/project.js';
import { hashOf, oneLine, plural } from '../system/text.js';

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|e2e)\/|[._-](test|spec)s?\.\w+$|(^|\/)test[_.-][^/]*$|(Test|Tests|Spec|IT)\.\w+$/;
const SOURCE_FILE = /\.([cm]?[jt]sx?|py|go|rs|rb|java|kts?|scala|cs|fs|swift|php|exs?|c|cc|cpp|dart|lua|sh|bats)$/;
const TEST_CASE =
  /^\s*((x?it|x?test)(\.\w+)*[ (]+['"`[]|(async )?def test|func Test|#\[(\w+::)?test|@Test|\[(Fact|Theory|Test|TestMethod)\b|@test )/;
const SKIP_MARK =
  /\b(it|test|describe|suite|context|t|this)\.(skip|skipIf|only|todo|fixme|Skip\w*)\b|\bx(it|test|describe)\(|\bskip: *(true|['"])|pytest\.(mark\.)?(skip|xfail)|unittest\.skip|\.skipTest\(|#\[ignore|@(Disabled|Ignore)\b|\[Ignore\b|\bSkip *= *"/;

/** A script that a gate runs directly, such as `./check.sh` or `node scripts/verify.mjs`. */
const CHECK_SCRIPT =
  /(?:^|[(&;|] *)(?:(?:(?:ba)?sh|node|python3?) +)?([\w./-]*\.sh|(?:[\w./-]*\/)?(?:check|verify)[\w.-]*)(?= |$)/g;

/** What the project's test commands, and the scripts that a gate names, run: lines to compare later. */
export async function testDefinitionOf(root: string, gateCommands: readonly string[]): Promise<string> {
  const toolchains = await detectToolchains(root);
  const words = new Set(gateCommands.flatMap((command) => command.split(/\s+/)));
  const named = toolchains
    .flatMap(({ scripts = {} }) => Object.entries(scripts))
    .filter(([name]) => name !== 'test' && words.has(name));
  const files = gateCommands.flatMap((command) => [...command.matchAll(CHECK_SCRIPT)].map(([, path = '']) => path));
  return [
    ...toolchains.flatMap(({ test, testDefinition }) => (test ? [`${test}: ${oneLine(testDefinition ?? '')}`] : [])),
    ...named.map(([name, script]) => `the script ${name}: ${oneLine(String(script))}`),
    ...files
      .filter((path) => isFile(resolve(root, path)))
      .map((path) => `${path}: ${hashOf(fs.readFileSync(resolve(root, path)))}`),
  ].join('\n');
}

/** The ways in which the tests have become easier to pass since a phase began. */
export async function findWeakening(
  workspace: Pick<Workspace, 'dir' | 'repository'>,
  base: NonNullable<PhaseState['base']>,
  gateCommands: readonly string[],
): Promise<string[]> {
  const now = new Set((await testDefinitionOf(workspace.dir, gateCommands)).split('\n'));
  const nameOf = (line: string): string | undefined => line.split(': ')[0];
  const named = new Set([...now].map(nameOf));
  // What is new weakens nothing, and a script that the gate no longer names is the user's change.
  const isDropped = (line: string): boolean => /^the script |: [0-9a-f]{24}$/.test(line) && !named.has(nameOf(line));
  const changed = base.testDefinition.split('\n').filter((line) => line && !now.has(line) && !isDropped(line));
  const findings = changed.map((line) => `the test command changed (${nameOf(line)})`);
  const { repository } = workspace;
  if (!repository || !base.head || !(await hasObject(repository, base.head))) return findings;

  const fields = (await repository.diff(base.head, ['--name-only', '--no-renames', '-z'])).split('\0');
  // Rust keeps tests beside the code.
  const paths = fields.filter((path) => SOURCE_FILE.test(path) && (TEST_FILE.test(path) || path.endsWith('.rs')));
  if (paths.length === 0) return findings;
  const patch = await repository.diff(
    base.head,
    ['--unified=0', '--find-renames', '--src-prefix=a/', '--dst-prefix=b/'],
    paths.slice(0, 1000),
  );
  return [...findings, ...readPatch(patch)];
}

function readPatch(patch: string): string[] {
  const files = parseDiff(patch).map(({ from, to, deleted, chunks }) => {
    const changes = chunks.flatMap((chunk) => chunk.changes);
    const count = (type: string, pattern: RegExp): number =>
      changes.filter((change) => change.type === type && pattern.test(change.content.slice(1))).length;
    const gained = (pattern: RegExp): number => count('add', pattern) - count('del', pattern);
    return { name: (deleted ? from : to) ?? '', deleted, cases: gained(TEST_CASE), skips: gained(SKIP_MARK) };
  });
  // Tests that only moved to another file leave the total as it was.
  const fewerInAll = files.reduce((sum, { cases }) => sum + cases, 0) < 0;
  return files.flatMap(({ name, deleted, cases, skips }) => {
    if (deleted && TEST_FILE.test(name)) return [`${name} was deleted`];
    return [
      ...(cases < 0 && fewerInAll ? [`${plural(-cases, 'test')} removed from ${name}`] : []),
      ...(skips > 0 ? [`${plural(skips, 'test')} newly skipped in ${name}`] : []),
    ];
  });
}

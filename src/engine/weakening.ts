import type { PhaseState } from '../job/state.js';
import { detectToolchains } from '../system/project.js';
import { clip, oneLine, plural } from '../system/text.js';
import type { Workspace } from '../system/workspace.js';

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|e2e)\/|[._-](test|spec)s?\.\w+$|(^|\/)test[_.-][^/]*$|(Test|Tests|Spec|IT)\.\w+$/;
const SOURCE_FILE = /\.([cm]?[jt]sx?|py|go|rs|rb|java|kts?|scala|cs|fs|swift|php|exs?|c|cc|cpp|dart|lua|sh|bats)$/;
const TEST_CASE =
  /^\s*((x?it|x?test)(\.\w+)*[ (]+['"`[]|(async )?def test|func Test|#\[(\w+::)?test|@Test|\[(Fact|Theory|Test|TestMethod)\b|@test )/;
const SKIP_MARK =
  /\b(it|test|describe|suite|context|t|this)\.(skip|skipIf|only|todo|fixme|Skip\w*)\b|\bx(it|test|describe)\(|\bskip: *(true|['"])|pytest\.(mark\.)?(skip|xfail)|unittest\.skip|\.skipTest\(|#\[ignore|@(Disabled|Ignore)\b|\[Ignore\b|\bSkip *= *"/;

/** What the project's test commands run, as text to compare later. */
export function testDefinitionOf(root: string): string {
  return detectToolchains(root)
    .flatMap(({ test, testDefinition }) => (test ? [`${testDefinition ?? test}`] : []))
    .join('\n');
}

/** The ways in which the tests have become easier to pass since a phase began. */
export async function findWeakening(workspace: Workspace, base: NonNullable<PhaseState['base']>): Promise<string[]> {
  const definition = testDefinitionOf(workspace.dir);
  const show = (text: string): string => `"${clip(oneLine(text), 80)}"`;
  // A new toolchain beside the old one weakens nothing.
  const kept = base.testDefinition.split('\n').every((line) => !line || definition.split('\n').includes(line));
  const findings = kept ? [] : [`the test command changed from ${show(base.testDefinition)} to ${show(definition)}`];
  const { repository } = workspace;
  if (!repository || !base.head) return findings;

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
  const files = patch
    .split(/^diff --git /m)
    .slice(1)
    .map((section) => {
      const lines = section.split('\n');
      const gained = (pattern: RegExp): number =>
        lines.reduce(
          (sum, line) => sum + (/^[+-]/.test(line) && pattern.test(line.slice(1)) ? (line[0] === '+' ? 1 : -1) : 0),
          0,
        );
      const name = /^(?:--- a|\+\+\+ b)\/(.*?)\t?$/m.exec(section)?.[1] ?? lines[0]?.split(' b/').at(-1) ?? '';
      return {
        name,
        deleted: lines[1]?.startsWith('deleted file'),
        cases: gained(TEST_CASE),
        skips: gained(SKIP_MARK),
      };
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

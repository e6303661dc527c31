import { dirname, join } from 'node:path';
import fs from 'fs-extra';
import ignore from 'ignore';
import { quote } from 'shlex';
import { globSync } from 'tinyglobby';
import { NEVER_WALKED } from '../system/files.js';
import { posixRelative, treeTop } from '../system/paths.js';
import type { Ecosystem, ProjectFiles, Toolchain } from './ecosystem.js';
import { listenToCtest } from './results/ctest.js';

const ENABLES_TESTING = /^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))/im;
const TEST_OPTION = /(^|_)(BUILD_?)?(UNIT_?)?TEST(S|ING)?$/i;
const TEST_NAME = /(^|[^a-zA-Z])([gGcC]|google|doc|unit)?(test|Test|TEST)|[a-z]Test|Catch2/;
/** A comment, a quoted or bracketed argument, an escape, a parenthesis or a word. */
const TOKEN = /#?\[(=*)\[[\s\S]*?\]\1\]|#.*|"(?:\\[\s\S]|[^"\\])*"|\\.|[()]|[^\s()#"\\]+/g;

interface Command {
  name: string;
  args: string[];
}

/** One command at the top level of a file, or a whole block such as `if` to `endif`. */
interface Statement {
  /** The statement's source, with the comments and white space before it. */
  text: string;
  commands: Command[];
}

function parse(text: string): Statement[] {
  const statements: Statement[] = [];
  let commands: Command[] = [];
  let [start, parentheses, blocks] = [0, 0, 0];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token.startsWith('#')) continue;
    if (token === '(') parentheses++;
    else if (token === ')') parentheses--;
    else if (parentheses > 0) commands.at(-1)?.args.push(token);
    else {
      commands.push({ name: token.toLowerCase(), args: [] });
      const block = /^(end)?(if|foreach|while|function|macro|block)$/i.exec(token);
      if (block) blocks += block[1] ? -1 : 1;
    }
    if (token !== ')' || parentheses > 0 || blocks > 0) continue;
    statements.push({ text: text.slice(start, index + 1), commands });
    [start, commands] = [index + 1, []];
  }
  return [...statements, { text: text.slice(start), commands }];
}

/** The statements that register tests or build test programs. A program that a test merely runs does not count. */
function testStatements(statements: Statement[]): Statement[] {
  const isProgram = ({ name, args }: Command): boolean =>
    name === 'add_executable' && args.some((word) => TEST_NAME.test(word));
  const programs = statements.flatMap(({ commands }) => commands.filter(isProgram)).map(({ args }) => args[0]);
  const isForTests = ({ name, args: [subject = ''] }: Command): boolean =>
    name !== 'project' && (TEST_NAME.test(`${name} ${subject}`) || programs.includes(subject));
  const buildsProduct = (command: Command): boolean =>
    /^add_(library|executable|subdirectory)$/.test(command.name) && !isForTests(command);
  return statements.filter(
    ({ commands }) =>
      commands.slice(0, 1).some(isForTests) || (commands.some(isForTests) && !commands.some(buildsProduct)),
  );
}

/** Order matters to CMake. Shared statements stay in place, and each new statement goes before the next of those. */
function graftTests(into: string, from: string): string {
  const [own, other] = [parse(into), parse(from)];
  const [ownTests, otherTests] = [testStatements(own), testStatements(other)];
  const keyOf = ({ commands }: Statement): string => JSON.stringify(commands);
  const otherKeys = new Set(other.map(keyOf));
  const result = own.filter((statement) => !ownTests.includes(statement) || otherKeys.has(keyOf(statement)));
  const ownKeys = result.map(keyOf);
  let place = result.length;
  for (const statement of other.reverse()) {
    const shared = ownKeys.lastIndexOf(keyOf(statement));
    if (shared >= 0) place = Math.min(place, shared);
    else if (otherTests.includes(statement)) result.splice(place, 0, { ...statement, text: `\n${statement.text}` });
  }
  return result.map(({ text }) => text).join('');
}

/** The default value of each `option()`, by name. */
function optionsOf(lists: string): Map<string, string> {
  const options = parse(lists).flatMap(({ commands }) => commands.filter(({ name }) => name === 'option'));
  return new Map(options.map(({ args: [name = '', , value = 'OFF'] }) => [name, value]));
}

/** Chooses the build folder. A folder that git ignores is preferred, so that a build leaves no files to commit. */
function buildFolder({ dir, read }: ProjectFiles): string {
  const rules = [read('.gitignore'), read(`${posixRelative(dir, treeTop(dir))}/.gitignore`)].join('\n');
  const named = rules.replaceAll('*', '').match(/(?<=^\/?)[\w.-]*build[\w-]*(?=\/?\r?$)/gim) ?? [];
  const ignored = ignore({ ignorecase: false }).add(rules);
  const isFree = (folder: string): boolean =>
    !fs.existsSync(join(dir, folder)) || fs.statSync(join(dir, folder)).isDirectory();
  const usable = ['build', '_build', 'cmake-build-debug', 'out/build', ...named, 'cmake-build'].filter(isFree);
  return (
    usable.find((folder) => ignored.ignores(`${folder}/CMakeFiles/file`) && ignored.ignores(`${folder}/file`)) ??
    usable[0] ??
    'build'
  );
}

/** A command that configures each build folder again, with the user's choices as they appear in its CMakeCache.txt. */
function reconfigure({ dir, read }: ProjectFiles, options: Map<string, string>): string | undefined {
  const caches = globSync('**/CMakeCache.txt', { cwd: dir, deep: 3, dot: true, ignore: NEVER_WALKED });
  const commands = caches.sort().flatMap((path) => {
    const entries = [...read(path).matchAll(/^(\/\/No help.*\r?\n)?([\w.-]+):(\w+)=(.+)/gm)];
    const cached = (key: string): string => entries.find(([, , name]) => name === key)?.[4] ?? '';
    const source = cached('CMAKE_HOME_DIRECTORY');
    if (!fs.existsSync(source) || fs.realpathSync(source) !== fs.realpathSync(dir)) return [];
    const chosen = entries.filter(
      ([, isFromCommandLine, name = '', type, value]) =>
        isFromCommandLine ||
        (options.has(name) && options.get(name) !== value) ||
        /^CMAKE_(BUILD_TYPE|TOOLCHAIN_FILE|(C|CXX)_FLAGS)$/.test(name) ||
        // A compiler that CMake found by itself has the type FILEPATH.
        (/^CMAKE_\w+_COMPILER$/.test(name) && type === 'STRING'),
    );
    const inThisCheckout = (word: string): string => word.split(source).map(quote).join('"$PWD"');
    const flags = chosen.map(([, , name, , value]) => ` ${inThisCheckout(`-D${name}=${value}`)}`).join('');
    return `cmake -S . -B ${quote(dirname(path))} -G ${quote(cached('CMAKE_GENERATOR'))}${flags}`;
  });
  return commands.join(' && ') || undefined;
}

function recognise(files: ProjectFiles): Toolchain | undefined {
  if (!files.has('CMakeLists.txt')) return undefined;
  const options = optionsOf(files.read('CMakeLists.txt'));
  // Of FOO_TESTS and FOO_CUDA_TESTS, the shorter name is the switch for the suite.
  const [testOption = ''] = [...options.keys()]
    .filter((name) => TEST_OPTION.test(name))
    .sort((a, b) => a.length - b.length);
  const switchOn = /^(off|false|no|0)$/i.test(options.get(testOption) ?? '') ? ` -D${testOption}=ON` : '';
  const folder = buildFolder(files);
  const build = `cmake -S . -B ${folder}${switchOn} && cmake --build ${folder} -j 4`;
  // CTest finds tests only from the folder that enables testing.
  const root = ['.', 'test', 'tests'].find((name) => ENABLES_TESTING.test(files.read(`${name}/CMakeLists.txt`)));
  return {
    name: 'CMake',
    isScript: true,
    build,
    test: root && `${build} && ctest --test-dir ${join(folder, root)} --output-on-failure`,
    prepare: reconfigure(files, options),
  };
}

export const cmake: Ecosystem = {
  recognise,
  manifestPaths: /(^|\/)(conanfile\.(txt|py)|vcpkg\.json)$/,
  testPaths: /_unittest\.(c|cc|cpp|cxx)$|Tests?\.(c|cc|cpp|cxx)$/,
  setUpPaths: /(^|\/)CTest(Config|Custom)\.cmake(\.in)?$/,
  graftFor: (path) => (/(^|\/)CMakeLists\.txt$/.test(path) ? graftTests : undefined),
  localSettings: /(^|\/)CMakeUserPresets\.json$/,
  // Only the object files stay. The rest of a build folder would keep old option values and programs that are gone.
  keptBuilds: ['CMakeFiles/'],
  listen: listenToCtest,
};

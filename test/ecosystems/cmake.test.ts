import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { cmake } from '../../src/ecosystems/cmake.ts';
import { sample } from '../support/probe.ts';

const lists = (body, language = 'NONE') => `cmake_minimum_required(VERSION 3.20)\nproject(a ${language})\n${body}\n`;
const CONFIGURE = 'cmake -S . -B build >/dev/null';
const EVERY_RESULT = lists(`enable_testing()
add_test(NAME "adds up" COMMAND true)
add_test(NAME fails COMMAND false)
add_test(NAME unbuilt COMMAND no-such-program)
add_test(NAME disabled COMMAND true)
add_test(NAME skips COMMAND false)
set_tests_properties(disabled PROPERTIES DISABLED 1)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)`);

test.each([
  ['ctest --test-dir build', 8],
  ['make -s quiet', 2],
  ['cmake --build build --target test', 2],
  ['ctest --test-dir build --output-junit own.xml; test -s build/own.xml', 0],
])('reads each result of `%s`', (command, exitCode) => {
  const project = sample({ 'CMakeLists.txt': EVERY_RESULT, Makefile: 'quiet:\n\tcd build && ctest -Q\n' });
  const run = project.run(`${CONFIGURE}; ${command}`);
  expect(run.statuses).toEqual({
    'adds up': 'passed',
    fails: 'failed',
    unbuilt: 'failed',
    disabled: 'skipped',
    skips: 'skipped',
  });
  expect(run.errors).toEqual([expect.stringContaining('could not start unbuilt')]);
  expect(run.exitCode).toBe(exitCode);
});

test.each([
  ['ctest --test-dir build -R nothing', { tests: [], errors: [] }],
  ['ctest --test-dir build', { tests: [], errors: ['CTest ended before its tests did'] }],
  ['ctest --test-dir build -N; ctest --version; cmake --build build', undefined],
])('tells what `%s` ran', (command, report) => {
  const body = 'enable_testing()\nadd_test(NAME kills COMMAND sh -c "kill -9 $PPID")';
  expect(sample({ 'CMakeLists.txt': lists(body) }).run(`${CONFIGURE}; ${command}`).report).toEqual(report);
});

test.each([
  ['', 'include(CTest)', /^cmake -S . -B build && .* --test-dir build /],
  ['/cmake-build-*/\n', 'enable_testing()', /-B cmake-build-debug /],
  ['*.o\n/Build\n', 'enable_testing()', /-B Build /],
  ['', 'option(A_CUDA_TESTS "" OFF)\noption(A_TESTS "Tests (slow)")\nenable_testing()', /-B build -DA_TESTS=ON &&/],
  ['', '# enable_testing()', /^none$/],
])('finds the test command with the ignore rules %j and %j', async (rules, body, command) => {
  const toolchain = await sample({ '.gitignore': rules, 'CMakeLists.txt': lists(body) }).toolchain();
  expect(toolchain?.test ?? 'none').toMatch(command);
});

test("configures another checkout with the user's options", async () => {
  const body =
    'option(FAST "" OFF)\nenable_testing()\nmessage("got $CACHE{FAST} $CACHE{DATA} $CACHE{CMAKE_BUILD_TYPE}")';
  const [own, other] = [sample({ 'CMakeLists.txt': lists(body) }), sample({ 'CMakeLists.txt': lists(body) })];
  own.run('cmake -S . -B out/debug -DFAST=ON -DDATA="$PWD/my data" -DCMAKE_BUILD_TYPE=Debug');
  expect(other.run((await own.toolchain()).prepare).output).toContain(`got ON ${other.dir}/my data Debug`);
  expect(fs.existsSync(join(other.dir, 'out/debug/CMakeCache.txt'))).toBe(true);
});

test('a new test fails over the old code, and passes with the new code', async () => {
  const program = (name) =>
    `\nadd_executable(${name} tests/${name}.c) # (\ntarget_link_libraries(${name} calc)\nadd_test(NAME ${name} COMMAND ${name})`;
  const old = lists(`add_library(calc one.c)\nenable_testing()${program('one')}`, 'C');
  const next = lists(
    `add_library(calc one.c two.c)\nenable_testing()${program('one')}\nif(UNIX)${program('two')}\nendif()`,
    'C',
  );
  const graft = cmake.graftFor('CMakeLists.txt', new Set());
  const project = sample({
    'CMakeLists.txt': graft(old, next),
    'one.c': 'int one(void) { return 1; }',
    'tests/one.c': 'int one(void); int main(void) { return one() != 1; }',
    'tests/two.c': 'int two(void); int main(void) { return two() != 2; }',
  });
  const command = (await project.toolchain()).test;
  const red = project.run(command);
  expect(red.output).toMatch(/undefined.*two/is);
  expect(red.report).toEqual({ tests: [], errors: ['CMake could not configure or build the project'] });

  project.write({ 'CMakeLists.txt': next, 'two.c': 'int two(void) { return 2; }' });
  const green = project.run(`find build -type f ! -path '*/CMakeFiles/*' -delete; ${command}`);
  expect([green.exitCode, green.statuses]).toEqual([0, { one: 'passed', two: 'passed' }]);
  expect(green.output).not.toMatch(/Building.*one\.c/);

  expect(graft(next, old)).toBe(old.replace('one.c', 'one.c two.c'));
  expect(graft(old, old.replace('one.c', 'other.c'))).toBe(old);
});

import { expect, test } from 'vitest';
import { readTap } from '../../src/ecosystems/results/tap.ts';
import { isTickedAsSkipped } from '../../src/job/checklist.ts';
import { cannotFail } from '../../src/plan/commands/shell.ts';
import { TestFiles } from '../../src/proof/test-files.ts';
import { draftPlanJob } from '../../src/scaffold/plan-draft.ts';
import { planOf, scratchDir } from '../support/project.ts';

test("a Rust file's tests and a manifest's test script are moved without the rest", () => {
  const files = new TestFiles({
    commands: ['npm test'],
    manifests: ['{"scripts":{"test":"node run.js"}}'],
    patterns: ['qa/', '!fixtures/'],
  });
  const rust = (code, check) => `fn ${code}() {}\n\n#[cfg(test)]\nmod tests {\n    fn ${check}() {}\n}\n`;
  expect(files.graftFor('src/lib.rs')(rust('a', 'b'), rust('c', 'd'))).toBe(rust('a', 'd'));
  const manifest = (main, test) => ({ main, scripts: { test } });
  const grafted = files.graftFor('package.json')(
    JSON.stringify(manifest('a', 'b')),
    JSON.stringify(manifest('c', 'd')),
  );
  expect(JSON.parse(grafted)).toEqual(manifest('a', 'd'));
  expect(['run.js', 'qa/a', 'fixtures/a', 'src/latest.js', 'a_test.go'].filter((path) => files.isTest(path))).toEqual([
    'run.js',
    'qa/a',
    'a_test.go',
  ]);
});

test.for([
  ['NODE_ENV=test timeout 60 node --no-warnings smoke.js', ['smoke.js']],
  ['node --env-file test.env "$PWD/smoke.js"', ['smoke.js']],
  ['( cd api && bash e2e )\nif ! bin/check; then exit 1; fi', ['api/e2e', 'bin/check']],
  ['grep -q ok smoke.js && node src/validate.js && node cli.js', []],
])('%j starts the checks %j', ([command, started]) => {
  const files = new TestFiles({ commands: [command], manifests: [], patterns: [] });
  const paths = ['smoke.js', 'api/e2e', 'bin/check', 'src/validate.js', 'cli.js'];
  expect(paths.filter((path) => files.isSetUp(path))).toEqual(started);
});

test.for([
  ['test -f a && echo OK || echo FAIL', true],
  ['npm test || true', true],
  ['npm test || { echo "it failed" >&2; }', true],
  ['if test -f a; then echo yes; else echo no; fi', true],
  ['npm test || { echo failed; exit 1; }', false],
  ['npm test || npm test', false],
  ['grep -q "|| true" a', false],
  ['echo a | grep -q b', false],
])('`%s` cannot fail: %s', ([command, expected]) => {
  expect(cannotFail(command)).toBe(expected);
});

test('scaffold warns of a check that cannot fail, from the plan or from --verify', async () => {
  const source = { name: 'plan.md', text: planOf(['a'], 'test -f a || echo FAIL') };
  const { warnings } = await draftPlanJob(source, { cwd: scratchDir(), settings: { verify: ['make || true'] } });
  expect(warnings.filter((warning) => warning.includes('cannot fail'))).toHaveLength(2);
});

test.for([
  ['~~Add a~~', true],
  ['Add a (skipped, not possible)', true],
  ['SKIPPED: Add a', true],
  ["Add a - won't do", true],
  ['List the skipped tests', false],
  ['Read the file (skip blank lines)', false],
])('a tick on "%s" is a skip: %s', ([text, expected]) => {
  expect(isTickedAsSkipped({ text, done: true })).toBe(expected);
});

test("each of tape's assertions has an id of its own, under its test's name", () => {
  const output =
    'TAP version 13\n# adds\nok 1 equal\nnot ok 2 equal\n# halves\nok 3 equal\n\n1..3\n# tests 3\n# pass  2\n# fail  1\n';
  expect(readTap(output).tests).toEqual([
    { id: 'adds > equal', status: 'passed' },
    { id: 'adds > equal #2', status: 'failed' },
    { id: 'halves > equal', status: 'passed' },
  ]);
});

test.for([
  ['c8 node scripts/smoke.js', true],
  ['grep -q retry scripts/smoke.js', false],
])('under %j, the old form of scripts/smoke.js is run: %s', ([command, isRun]) => {
  const files = new TestFiles({ commands: [command], manifests: [], patterns: [] });
  expect(files.mayBeCheck('scripts/smoke.js')).toBe(isRun);
});

import { expect, test } from 'vitest';
import { php } from '../../src/ecosystems/php.ts';
import { sample } from '../support/probe.ts';

const ENV = { COMPOSER_ALLOW_SUPERUSER: '1', COMPOSER_DISABLE_NETWORK: '1' };
const testClass = (name, body) => `<?php\nclass ${name} extends PHPUnit\\Framework\\TestCase {\n${body}\n}\n`;
const configuration = (more = '') =>
  `<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites>${more}</phpunit>`;
const manifest = (more) => JSON.stringify({ repositories: [{ 'packagist.org': false }], ...more });
const PASSES = 'function testOne() { $this->assertTrue(true); }';
const PROJECT = {
  'composer.json': manifest({ scripts: { test: '@php vendor/bin/phpunit' } }),
  'vendor/bin/phpunit': "<?php require 'PHPUnit/Autoload.php'; PHPUnit\\TextUI\\Command::main();",
  'phpunit.xml.dist': configuration(),
  'logging/phpunit.xml': configuration('<logging><junit outputFile="own.xml"/></logging>').replace(
    '>tests',
    '>../tests',
  ),
  'tests/PriceTest.php': testClass(
    'PriceTest',
    `/** @dataProvider rows */ function testRow($n) { $this->assertSame(1, $n); }
     static function rows() { return ['one' => [1], 'two' => [2]]; }
     function testThrows() { throw new Exception(); }
     function testSkips() { $this->markTestSkipped(); }
     function testNothing() {}`,
  ),
};

test.each([
  ['phpunit', 2],
  ['composer test', 2],
  ['phpunit --log-junit own.xml; test -s own.xml', 0],
  ['cd logging; phpunit; test -s own.xml', 0],
])('reads each result of `%s`', (command, exitCode) => {
  const run = sample(PROJECT, ENV).run(command);
  expect(run.statuses).toEqual({
    'PriceTest::testRow with data set "one"': 'passed',
    'PriceTest::testRow with data set "two"': 'failed',
    'PriceTest::testThrows': 'failed',
    'PriceTest::testSkips': 'skipped',
    'PriceTest::testNothing': 'skipped',
  });
  expect([run.exitCode, run.errors, run.report.tests[0].file]).toEqual([exitCode, [], 'tests/PriceTest.php']);
});

const DIED = { tests: [], errors: ['PHPUnit ended before its tests did'] };
test.each([
  ['a filter that matches nothing', PASSES, 'phpunit --filter nothing', { tests: [], errors: [] }],
  ['a syntax error', 'function (', 'phpunit', DIED],
  ['exit(0) in a test', 'function testOne() { exit(0); }', 'phpunit', DIED],
  ['an old report', 'function (', 'echo "<testsuites/>" > own.xml; phpunit --log-junit=own.xml', DIED],
  ['no run', PASSES, 'phpunit --version; phpunit --list-tests; php -l tests/ATest.php', undefined],
])('tells of %s', (_name, body, command, report) => {
  const project = sample({ 'phpunit.xml': configuration(), 'tests/ATest.php': testClass('ATest', body) });
  expect(project.run(command).report).toEqual(report);
});

test('runs only the given files', async () => {
  const files = ['ATest', 'BTest', 'NotATest'].map((name) => [`tests/${name}.php`, testClass(name, PASSES)]);
  const project = sample({ 'phpunit.xml': configuration(), ...Object.fromEntries(files) });
  const { testOnly } = await project.toolchain();
  const idsOf = (paths) => Object.keys(project.run(testOnly(paths)).statuses);
  expect(idsOf(['tests/ATest.php'])).toEqual(['ATest::testOne']);
  expect(idsOf(['tests/ATest.php', 'tests/BTest.php'])).toEqual(['ATest::testOne', 'BTest::testOne']);
  expect(testOnly(['tests/bootstrap.php'])).toBeUndefined();
});

test.each([
  [{ 'require-dev': { 'phpunit/phpunit': '^9' } }, 'vendor/bin/phpunit'],
  [{ 'require-dev': { 'phpunit/phpunit': '^9' }, config: { 'bin-dir': 'bin' } }, 'bin/phpunit'],
  [{ 'require-dev': { 'phpunit/phpunit': '^11', 'pestphp/pest': '^3' } }, 'vendor/bin/pest'],
  [{ scripts: { test: ['@lint', 'phpunit'] } }, 'composer test'],
])('finds the test command of %j', async (json, command) => {
  const project = sample({ 'composer.json': JSON.stringify(json), 'phpunit.xml.dist': '<phpunit/>' });
  expect((await project.toolchain()).test).toBe(command);
});

test('installs packages, and refuses a stale lock file', async () => {
  const scripts = { test: 'phpunit' };
  const project = sample({ 'composer.json': manifest({ scripts }) }, ENV);
  const packages = async () => (await project.toolchain()).packages;
  expect(project.run((await packages()).install).exitCode).toBe(0);
  expect([php.isPackageFolder(project.dir, 'vendor'), php.isPackageFolder(project.dir, '.git')]).toEqual([true, false]);
  const locked = await packages();
  project.write({ 'composer.json': manifest({ scripts: { test: 'pest' } }) });
  expect([await packages(), project.run(locked.install).exitCode]).toEqual([locked, 0]);
  project.write({ 'composer.json': manifest({ scripts, require: { php: '>=7' } }) });
  expect((await packages()).declared).not.toBe(locked.declared);
  expect(project.run(locked.install).exitCode).not.toBe(0);
});

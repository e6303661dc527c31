import { beforeAll, describe, expect, test } from 'vitest';
import { installRunners, project, workspace } from './runners/project.ts';

beforeAll(installRunners);

const NODE_TEST = "const { describe, it } = require('node:test');\n";
const PLAYWRIGHT = "const { test: it } = require('@playwright/test'); const { describe } = it;\n";
const OUTSIDE = 'an error was thrown outside any test';
const FILE = 'test/a.test.js';

const SUITE = `describe('sum', () => {
  it('adds', () => {});
  it('carries', () => { throw new Error('no'); });
  it.skip('rounds', () => {});
});
it('starts a runner', () => {
  require('node:child_process').execSync('node --test inner.js', { env: { ...process.env, NODE_TEST_CONTEXT: undefined } });
});
`;
const STATUSES = {
  [`${FILE} > sum > adds`]: 'passed',
  [`${FILE} > sum > carries`]: 'failed',
  [`${FILE} > sum > rounds`]: 'skipped',
  [`${FILE} > starts a runner`]: 'passed',
};
const INNER = { 'inner.js': `${NODE_TEST}it('inner', () => {});` };
const PASSES = "it('passes', () => {});\n";
const LATE_ERROR = `it('fails', () => { throw new Error('old'); });
it('rejects', () => { setTimeout(() => Promise.reject(new Error('late')), 20); });
setTimeout(() => {}, 300);`;

describe.each([
  { command: 'node --test', head: NODE_TEST, exits: `${FILE}: node:test ended before its tests did` },
  { command: 'jest', head: '', exits: 'Jest ended before its tests did' },
  { command: 'mocha', head: '', exits: 'Mocha ended before its tests did' },
  { command: 'vitest run --globals', head: '' },
  { command: 'playwright test', head: PLAYWRIGHT },
  { command: 'bun test', head: '', exits: 'bun test ended before its tests did', unloaded: OUTSIDE },
])('$command', ({ command, head, exits, unloaded = 'does not load' }) => {
  test('gives each status, in colour too, and none from a runner that a test starts', () => {
    const { report, statuses, exitCode, output } = project(
      { ...INNER, [FILE]: head + SUITE },
      { FORCE_COLOR: '1' },
    ).run(command);
    expect({ statuses, errors: report.errors, exitCode }, output).toEqual({
      statuses: STATUSES,
      errors: [],
      exitCode: 1,
    });
    expect(report.tests.map(({ file }) => file)).toEqual(Array(4).fill(FILE));
  });

  test('names a file that does not load', () => {
    const { errors } = project({
      [FILE]: `${head}require('./missing.js');\n${PASSES}`,
      'test/b.test.js': head + PASSES,
    }).run(command);
    expect(errors).toEqual([`${FILE}: ${unloaded}`]);
  });

  test('finds no test', () => {
    expect(project({}).run(command).report).toEqual({ tests: [], errors: [] });
  });

  test('does not take process.exit(0) for a pass', () => {
    const { errors, statuses } = project({ [FILE]: `${head}it('exits', () => process.exit(0));` }).run(command);
    expect({ errors, statuses }).toEqual(
      exits ? { errors: [exits], statuses: {} } : { errors: [], statuses: { [`${FILE} > exits`]: 'failed' } },
    );
  });
});

const flow = (what, command, files, statuses, errors = []) => ({ what, command, files, statuses, errors });
const PASSED = { [`${FILE} > passes`]: 'passed' };
const TWINS = "it('twin', () => {}); it('twin', () => { throw new Error('no'); });";
const HALF_COVERED = { 'half.js': 'exports.unused = () => {\n  return 1;\n};\n' };
const USES_HALF = `require('../half.js');\n${PASSES}`;

test.each([
  flow(
    'numbers tests of one name',
    'node --test',
    { [FILE]: NODE_TEST + TWINS },
    { [`${FILE} > twin`]: 'passed', [`${FILE} > twin (2)`]: 'failed' },
  ),
  flow(
    'leaves out a parent that fails through a subtest',
    'node --test',
    { [FILE]: `${NODE_TEST}it('table', (t) => t.test('row', () => { throw 1; }));` },
    { [`${FILE} > table > row`]: 'failed' },
  ),
  flow(
    'takes a plain script for a test',
    'node --test',
    { 'test/a.js': '', 'test/b.js': "require('assert').fail()" },
    { 'test/a.js': 'passed', 'test/b.js': 'failed' },
  ),
  flow(
    'sees an exit code that is set late',
    'node --test',
    { [FILE]: "require('tape')('sum', (t) => { t.fail(); t.end(); });" },
    { [FILE]: 'failed' },
  ),
  flow(
    'sees an exit code beside passing tests',
    'node --test',
    { [FILE]: `${NODE_TEST}${PASSES}process.exitCode = 1;` },
    PASSED,
    [`${FILE}: failed outside its tests`],
  ),
  flow('tells a broken config from no tests', 'jest', { 'jest.config.js': 'throw new Error("no");' }, {}, [
    'Jest ended before its tests did',
  ]),
  flow('takes a helper for no test', 'node --test', { 'test/helper.js': NODE_TEST }, {}),
  ...['node --test', `node ${FILE}`].map((command) =>
    flow('sees an exit while loading', command, { [FILE]: `process.exit(0);\n${NODE_TEST}${PASSES}` }, {}, [
      `${FILE}: node:test ended before its tests did`,
    ]),
  ),
  flow(
    'sees a killed file',
    'node --test',
    { [FILE]: `${NODE_TEST}it('dies', () => process.kill(process.pid, 'SIGKILL'));` },
    {},
    [`${FILE}: node:test ended before its tests did`],
  ),
  flow(
    'sees a suite that throws',
    'node --test',
    { [FILE]: `${NODE_TEST}describe('sum', () => { throw new Error('no'); });` },
    {},
    [`${FILE}: sum failed outside its tests`],
  ),
  ...[
    ['node --test', NODE_TEST + LATE_ERROR, `${FILE}: ${OUTSIDE}`],
    // Mocha 12 ignores a rejection that comes after its last test.
    ['mocha', LATE_ERROR.replace("Promise.reject(new Error('late'))", "JSON.parse('late')"), OUTSIDE],
    ['vitest run --globals', `${LATE_ERROR}afterAll(() => new Promise((done) => setTimeout(done, 100)));`, OUTSIDE],
  ].map(([command, text, error]) =>
    flow(
      'sees a late error beside an old failure',
      command,
      { [FILE]: text },
      { [`${FILE} > fails`]: 'failed', [`${FILE} > rejects`]: 'passed' },
      [error],
    ),
  ),
  ...[`node ${FILE}`, 'tsx --test', 'node --test --test-force-exit', "npx -c 'c8 node --test'"].map((command) =>
    flow('hears node:test', command, { [FILE]: NODE_TEST + PASSES }, PASSED),
  ),
  ...['mocha --no-warnings', 'mocha --parallel --jobs 2', 'mocha; jest', 'bun run unit'].map((command) =>
    flow('hears the runner', command, { [FILE]: PASSES, 'package.json': { scripts: { unit: 'bun test' } } }, PASSED),
  ),
  flow(
    'sees a hook that fails',
    'mocha',
    { [FILE]: `describe('sum', () => { before(() => { throw new Error('no'); }); ${PASSES} });` },
    {},
    [`${FILE}: sum > "before all" hook for "passes" failed`],
  ),
  flow(
    'tells projects apart',
    'jest',
    { [FILE]: PASSES, 'jest.config.json': { projects: [{ displayName: 'unit' }, { displayName: 'web' }] } },
    { [`${FILE} > passes [unit]`]: 'passed', [`${FILE} > passes [web]`]: 'passed' },
  ),
  ...['c8 --check-coverage --lines 100 mocha', `jest --coverage --coverageThreshold '{"global":{"lines":100}}'`].map(
    (command) =>
      flow('sees missed coverage', command, { ...HALF_COVERED, [FILE]: USES_HALF }, PASSED, [
        'coverage is below its threshold',
      ]),
  ),
  flow(
    'falls back to TAP',
    `tape ${FILE}`,
    { [FILE]: "require('tape')('sum', (t) => { t.ok(true, 'adds'); t.end(); });" },
    { 'sum > adds': 'passed' },
  ),
])('$command $what', ({ command, files, statuses, errors }) => {
  const run = project(files).run(command);
  expect({ statuses: run.statuses, errors: run.errors }, run.output).toEqual({ statuses, errors });
});

test.each([
  [
    'node --test --test-reporter ./own.js',
    NODE_TEST,
    { 'own.js': "module.exports = async function* (events) { for await (const _ of events); yield 'own\\n'; };" },
  ],
  [
    'jest',
    '',
    {
      'own.js': "module.exports = class { onRunComplete() { console.log('own'); } };",
      'jest.config.json': { reporters: ['./own.js'] },
    },
  ],
  ['mocha --reporter ./own.js', '', { 'own.js': "module.exports = function () { console.log('own'); };" }],
  [
    'vitest run',
    '',
    {
      'vitest.config.mjs':
        "export default { test: { globals: true, reporters: [{ onInit: () => console.log('own') }] } };",
    },
  ],
])("%s prints only what the project's own reporter prints", (command, head, files) => {
  const { output, statuses, exitCode } = project({ ...files, [FILE]: head + PASSES }).run(command);
  expect({ output, statuses, exitCode }).toEqual({ output: 'own\n', statuses: PASSED, exitCode: 0 });
});

test('a command that starts no runner has no report', () => {
  expect(project({}).run('node -p 1 && bun -e 1')).toMatchObject({ report: undefined, exitCode: 0 });
});

const BOTH = { 'packages/a/a.test.js > works': 'failed', 'packages/b/a.test.js > works': 'passed' };

test.each([
  ['npm@10.0.0', {}],
  ['pnpm@10.34.11', { 'pnpm-workspace.yaml': 'packages: [packages/*]' }],
  ['yarn@1.22.22', {}],
  ['bun@1.5.0', {}],
])('%s installs a workspace without writing a lock file, and tests every package', async (packageManager, files) => {
  const { run, toolchain } = workspace({ packageManager }, files);
  const { test: command, packages } = await toolchain();
  expect(run(`${packages.install} && ! ls | grep lock`).exitCode).toBe(0);
  expect(run(command)).toMatchObject({ statuses: BOTH, errors: [], exitCode: 1 });
});

test('turbo keeps going after a failure, and replays no result', () => {
  const { run, write } = workspace(
    { packageManager: 'npm@10.0.0' },
    { 'turbo.json': { tasks: { test: {} } }, '.gitignore': '.turbo' },
  );
  run('npm install --no-audit');
  expect(run('turbo run test --concurrency 1')).toMatchObject({ statuses: BOTH, exitCode: 1 });
  write({ 'shared.js': 'throw 1;' });
  expect(run('turbo test --filter b').statuses).toEqual({ 'packages/b/a.test.js > works': 'failed' });
});

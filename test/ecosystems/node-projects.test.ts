import { beforeAll, expect, test } from 'vitest';
import { node } from '../../src/ecosystems/node.ts';
import { detectToolchains } from '../../src/ecosystems/registry.ts';
import { installRunners, project } from './runners/project.ts';

beforeAll(installRunners);

const withScripts = (scripts, files = {}) => project({ 'package.json': { scripts }, ...files }).toolchain();
const member = (name, body) => ({
  [`packages/${name}/package.json`]: { name, version: '1.0.0', scripts: { test: 'node --test' } },
  [`packages/${name}/a.test.js`]: `require('node:test')('works', () => { ${body} });`,
});
const workspace = (root, files = {}) =>
  project({
    'package.json': { name: 'root', private: true, workspaces: ['packages/*'], ...root },
    ...member('a', 'throw 1;'),
    ...member('b', "require('../../shared.js');"),
    'packages/untested/package.json': { name: 'untested', version: '1.0.0' },
    'shared.js': '',
    ...files,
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

test.each([
  ['package-lock.json', 'npm test', 'npm ci --no-audit --no-fund'],
  ['pnpm-lock.yaml', 'pnpm test', 'pnpm install --frozen-lockfile'],
  ['yarn.lock', 'yarn test', 'yarn install --frozen-lockfile'],
  ['yarn.lock .yarnrc.yml', 'yarn test', 'yarn install --immutable'],
  ['bun.lock', 'bun run test', 'bun install --frozen-lockfile'],
])('the commands of a project with %s', async (names, command, install) => {
  const files = Object.fromEntries(names.split(' ').map((name) => [name, '']));
  expect(await withScripts({ test: 'jest' }, files)).toMatchObject({ test: command, packages: { install } });
});

test.each([
  [
    { pretest: 'tsc', test: 'A=1 jest "a && b" && eslint .', posttest: 'size' },
    ['tsc', 'A=1 jest "a && b"', 'eslint .', 'size'],
  ],
  [{ test: 'npm run all && npm run piped', all: 'a&&b', piped: 'c | d' }, ['a', 'b', 'npm run piped']],
  ...[
    'jest',
    'cd a && jest',
    'export A=1 && jest',
    'A=1 && jest',
    'a | b && c',
    '(a && b)',
    'a; b && c',
    'a $npm_package_name && b',
  ].map((script) => [{ test: script }, undefined]),
])('the steps of %j', async (scripts, steps) => {
  expect((await withScripts(scripts)).steps).toEqual(steps);
});

test.each([
  ['TZ=UTC node --import tsx --test "test/**/*.ts"', "TZ=UTC node --import tsx --test 'a b.js'"],
  ['eslint . && tsc && c8 mocha -r setup.js --recursive test', "tsc && mocha -r setup.js --recursive 'a b.js'"],
  ['jest --coverage src', "jest --runTestsByPath 'a b.js'"],
  ['vitest run --project main', "vitest run --project main 'a b.js'"],
  ['bun test src', "bun test './a b.js'"],
  ['mocha --unknown word', undefined],
  ['jest && mocha', undefined],
  ['node run.js', undefined],
])('narrows `%s` to one file', async (script, command) => {
  expect((await withScripts({ test: script })).testOnly(['a b.js'])).toBe(command);
});

test.each([
  [{}, undefined],
  [{ 'lib/a.js': '' }, undefined],
  [{ 'lib/a.js': '', '.gitignore': '/lib\n' }, 'npm run build'],
  [{ 'dist/a.js': '' }, 'npm run build'],
])('prepares a folder with %j', async (files, prepare) => {
  expect((await withScripts({ test: 'jest', build: 'tsc' }, files)).prepare).toBe(prepare);
});

const lock = (version, more) => JSON.stringify({ version, packages: { '': { version }, ...more } });
test.each([
  ['packages/a/package.json', '{"name":"a","version":"2.0.0","scripts":{"test":"jest"}}', false],
  ['package-lock.json', lock('2.0.0'), false],
  ['package-lock.json', lock('1.0.0', { 'node_modules/pad': { version: '1.0.0' } }), true],
  ['packages/a/package.json', '{"devDependencies":{"pad":"1"}}', true],
  ['patches/pad.patch', '+', true],
])('whether %s as %s changes the declared packages', async (path, text, changes) => {
  const { toolchain, write } = workspace({}, { 'package-lock.json': lock('1.0.0') });
  const before = (await toolchain()).packages.declared;
  write({ [path]: text });
  expect((await toolchain()).packages.declared !== before).toBe(changes);
});

test('a member of a workspace leaves the install to the root', async () => {
  expect(await detectToolchains(`${workspace({}).dir}/packages/a`)).toMatchObject([
    { test: 'npm test', packages: undefined },
  ]);
});

test.each([
  ['src/a.test.tsx', true, false],
  ['src/__snapshots__/a.snap', true, false],
  ['vitest.e2e.config.ts', false, true],
  ['.github/workflows/unit-tests.yaml', false, false],
  ['src/latest.js', false, false],
])('whether %s is a test, or set-up', (path, isTest, isSetUp) => {
  expect([node.testPaths.test(path), node.setUpPaths.test(path)]).toEqual([isTest, isSetUp]);
});

test("grafts a manifest's test script and runner settings, and nothing else", () => {
  const graft = node.graftFor('app/package.json', new Set(['npm', 'test']));
  const from = { main: 'new.js', jest: { bail: 1 }, scripts: { pretest: 'gen', test: 'jest', build: 'new' } };
  const grafted = graft(
    JSON.stringify({ main: 'old.js', scripts: { test: 'mocha', build: 'old' } }),
    JSON.stringify(from),
  );
  expect(JSON.parse(grafted)).toEqual({ main: 'old.js', jest: { bail: 1 }, scripts: { test: 'jest', build: 'old' } });
});

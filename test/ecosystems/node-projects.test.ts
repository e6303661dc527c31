import { expect, test } from 'vitest';
import { node } from '../../src/ecosystems/node.ts';
import { detectToolchains } from '../../src/ecosystems/registry.ts';
import { project, workspace } from './runners/project.ts';

const withScripts = (scripts, files = {}) => project({ 'package.json': { scripts }, ...files }).toolchain();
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

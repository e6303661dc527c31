// Whole runs with real runners, on work that a console's counts would let through or refuse.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { PACKAGE, planOf } from '../support/project.ts';
import { shellJob } from '../support/shell-agent.ts';

/** The first turn writes `changes`. Later turns do nothing. */
async function proofOf({ files, changes, gate = '', tools, turn = '' }) {
  const project = await shellJob(`[ $N = 1 ] && { cp -R ~/work/. .; ${turn}\ntick; }`, {
    files,
    plan: planOf(['more'], gate),
  });
  for (const [path, text] of Object.entries(changes)) project.write(join(project.home, 'work', path), text);
  for (const tool of tools) project.program(tool, `exec '${which.sync(tool)}' "$@"`);
  Object.assign(project.env, {
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    CARGO_NET_OFFLINE: 'true',
    GOCACHE: join(homedir(), '.cache/go-build'),
    GOPROXY: 'off',
    CGO_ENABLED: '0',
  });
  const { exitCode, all } = await project.run('--max-stalls', '1');
  return {
    exitCode,
    all,
    toldBuilder: project.callCount > 1 ? project.prompt(2) : '',
    calls: project.callCount,
    ...project.eventsOf('proof').findLast(({ phase }) => phase === 'phase-1')?.proof,
  };
}

const goTest = (name, body, ...imports) =>
  `package ${name}\n${['testing', ...imports].map((one) => `import "${one}"\n`).join('')}${body}\n`;
const GO = {
  'go.mod': 'module m\ngo 1.21\n',
  'a/a.go': 'package a\nfunc Double(n int) int { return n * 2 }\n',
  'a/a_test.go': goTest(
    'a',
    `func TestDouble(t *testing.T) {
      t.Run("legacy", func(t *testing.T) { t.Fail() })
      t.Run("small", func(t *testing.T) { if Double(1) != 2 { t.Fail() } })
      t.Run("zero", func(t *testing.T) { if Double(0) != 0 { t.Fail() } })
    }`,
  ),
};
const GO_WORK = {
  'b/b.go': 'package b\nconst B = 1\n',
  'b/b_test.go': goTest('b', 'func TestB(t *testing.T) { if B != 1 { t.Fail() } }'),
};
const command = (word) => `package main\nfunc main() { println("${word}") }\n`;
const VITEST = `node ${PACKAGE}/node_modules/vitest/vitest.mjs run --globals`;

test.for([
  [
    'a red integration test behind an old failure of Cargo',
    {
      tools: ['cargo', 'rustc', 'rustdoc'],
      files: {
        '.gitignore': 'target\nCargo.lock\n',
        'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        'src/lib.rs': 'pub mod more;\n#[test] fn old() { panic!() }\n#[test] fn fine() {}\n',
        'src/more.rs': '',
      },
      changes: {
        'src/more.rs': 'pub fn two() -> u8 { 3 }\n',
        'tests/two.rs': '#[test] fn two() { assert_eq!(a::more::two(), 2) }\n',
      },
    },
    /two/,
  ],
  [
    'a new bad row beside an old one',
    { tools: ['go'], files: GO, changes: { ...GO_WORK, 'a/a.go': GO['a/a.go'].replace('* 2', '* 3') } },
    /TestDouble\/small/,
  ],
  [
    'a package that panics as it starts',
    { tools: ['go'], files: GO, changes: { ...GO_WORK, 'b/c.go': 'package b\nfunc init() { panic("no") }\n' } },
    /panic/,
  ],
  [
    "a break that Go's cache of results would hide",
    {
      tools: ['go'],
      files: {
        'go.mod': GO['go.mod'],
        'cmd/main.go': command('one'),
        'e2e/run_test.go': goTest(
          'e2e',
          'func TestRun(t *testing.T) { if out, _ := exec.Command("go", "run", "m/cmd").CombinedOutput(); string(out) != "one\\n" { t.Fail() } }',
          'os/exec',
        ),
      },
      changes: { ...GO_WORK, 'cmd/main.go': command('two') },
    },
    /TestRun/,
  ],
  [
    'an unhandled rejection beside an old failure',
    {
      tools: ['npm'],
      files: {
        '.gitignore': 'node_modules\n',
        'package.json': JSON.stringify({ type: 'module', scripts: { test: VITEST } }),
        'old.test.js': "test('old', () => { throw 1 });\ntest('fine', () => {});\n",
      },
      changes: {
        'send.js': "export const send = () => void Promise.reject(new Error('lost'));\n",
        'send.test.js':
          "import { send } from './send.js';\ntest('sends', () => { send(); return new Promise((done) => setTimeout(done, 50)); });\n",
      },
    },
    /lost/,
  ],
  [
    'a filter that matches nothing',
    {
      tools: ['rspec'],
      gate: 'rspec --tag feature',
      files: { 'spec/old_spec.rb': "describe('old') { it('works') {} }\n" },
      changes: {
        'lib/more.rb': '',
        'spec/more_spec.rb': "require 'more'\ndescribe('more') { it('works') { raise } }\n",
      },
    },
    /ran no test/,
  ],
])('%s is not verified', async ([, story, cause]) => {
  const { exitCode, all, toldBuilder, passes } = await proofOf(story);
  expect(passes.result, all).toBe('failed');
  expect(all + toldBuilder).toMatch(cause);
  expect(exitCode).not.toBe(0);
});

test.for([
  ['a Go package beside an old failure', { tools: ['go'], files: GO, changes: GO_WORK }, 'TestB'],
  [
    "pytest's first subtest",
    {
      tools: ['pytest'],
      gate: 'pytest -q',
      files: { 'pytest.ini': '', 'more.py': 'N = 1\n', 'test_old.py': 'def test_old(): pass\n' },
      changes: {
        'more.py': 'N = 2\n',
        'test_more.py':
          'import more, unittest\nclass T(unittest.TestCase):\n  def test_n(self):\n    with self.subTest(1): self.assertEqual(more.N, 2)\n',
      },
    },
    'test_n',
  ],
])('%s is verified in one call', async ([, story, name]) => {
  const { exitCode, all, calls, needsWork } = await proofOf(story);
  expect([exitCode, calls], all).toEqual([0, 1]);
  expect(needsWork.tests.join()).toContain(name);
});

test('a suite that lacks a package stops the job before its first turn', async () => {
  const files = { Gemfile: "gem 'no-such-gem'\n", '.rspec': '', 'spec/a_spec.rb': '' };
  const { exitCode, all, calls } = await proofOf({ tools: [], files, changes: {} });
  expect([exitCode, calls]).toEqual([3, 0]);
  expect(all).toMatch(/cannot start.*no-such-gem/);
});

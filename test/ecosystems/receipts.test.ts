// Whole runs with real runners, on work that a console's counts would let through or refuse.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { PACKAGE, planOf } from '../support/project.ts';
import { reviewedJob } from '../support/review.ts';
import { shellJob } from '../support/shell-agent.ts';

function provide(project, tools) {
  for (const tool of tools) project.program(tool, `exec '${which.sync(tool)}' "$@"`);
  Object.assign(project.env, {
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    CARGO_NET_OFFLINE: 'true',
    GOCACHE: join(homedir(), '.cache/go-build'),
    GOPROXY: 'off',
    CGO_ENABLED: '0',
  });
}

/** The first turn writes `changes`. Later turns do nothing. */
async function proofOf({ files, changes, gate = '', tools, turn = '' }) {
  const project = await shellJob(`[ $N = 1 ] && { cp -R ~/work/. .; ${turn}\ntick; }`, {
    files,
    plan: planOf(['more'], gate),
  });
  for (const [path, text] of Object.entries(changes)) project.write(join(project.home, 'work', path), text);
  provide(project, tools);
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

const THREE = 'func TestThree(t *testing.T) { if Three() != 3 { t.Fail() } }';
const TWO = goTest('a', 'func TestTwo(t *testing.T) { if Two() != 2 { t.Fail() } }');
const numbers = (three) => `package a\nfunc Two() int { return 2 }\nfunc Three() int { return ${three} }\n`;

test.for([
  ['into its own test file', 3, `echo '${THREE}' >> a/a_test.go; rm a/three_test.go`, 'work review work', 0],
  ['to a new file', 3, 'mv a/three_test.go a/more_test.go', 'work review work', 0],
  [
    'and guts',
    4,
    `sed 's/t.Fail()//' a/three_test.go > a/more_test.go; rm a/three_test.go`,
    'work review work work',
    4,
  ],
])("a reviewer's Go test that the builder moves %s is not put back beside it", async ([, three, move, turns, code]) => {
  const common = { task: 1, code: ['a/a.go'] };
  const objection = {
    verdict: 'not-met',
    why: 'It is 0',
    files: ['a/three_test.go'],
    command: 'go test ./a -run Three',
  };
  const requirements = [
    { ...common, quote: 'two', verdict: 'met', tests: ['TestTwo'] },
    { ...common, quote: 'three', ...objection },
  ];
  const project = await reviewedJob({
    plan: '## Phase 1: Part\n\n- [ ] Add two and three\n\nVerify: `go test ./...`\n',
    files: { 'go.mod': GO['go.mod'], 'a/a.go': 'package a\n' },
    work: [{ 'a/a.go': numbers(0), 'a/a_test.go': TWO }, `echo '${numbers(three)}' > a/a.go; ${move}`],
    reviews: [{ requirements, leaves: { 'a/three_test.go': goTest('a', THREE) } }],
  });
  provide(project, ['go']);
  const { exitCode, all } = await project.run();
  expect([exitCode, project.turns()], all).toEqual([code, turns]);
  expect(project.git('log', '--all', '--format=%h', '--', 'a/three_test.go')).toBe('');
});

test.for([
  ['is verified', '', 0],
  ['does not hide a break', 'import more; more.OLD = 1\n', 4],
])('a new fixture in conftest.py, with a new test that uses it, %s', async ([, mask, exitCode]) => {
  const proof = await proofOf({
    tools: ['pytest'],
    gate: 'pytest test_new.py',
    files: {
      '.gitignore': '__pycache__\n',
      'pytest.ini': '',
      'more.py': 'OLD = 1\n',
      'test_old.py': 'import more\ndef test_old(): assert more.OLD == 1\n',
    },
    changes: {
      'more.py': `OLD = ${mask ? 0 : 1}\nNEW = 2\n`,
      'conftest.py': `import pytest\n${mask}@pytest.fixture\ndef two(): return 2\n`,
      'test_new.py': 'import more\ndef test_new(two): assert more.NEW == two\n',
    },
  });
  expect(proof, proof.all).toMatchObject({ exitCode, calls: mask ? 2 : 1 });
  expect(proof.breaksNothing.tests ?? []).toEqual(mask ? ['test_old.py::test_old'] : []);
});

import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, planOf, ready, until } from '../support/project.ts';

const one = planOf(['a.txt']);
const GATE = 'phases/phase-1/verify.sh';

test('tamper: a rewritten gate and job.toml are restored, told and reported, and never done', async () => {
  const project = await ready((agent) => {
    agent.write(agent.gate, 'test -d .\n');
    agent.edit(`${agent.jobDir}/job.toml`, 'format = 3', 'format = 3\nmax-stalls = 0');
    agent.tickAll();
    agent.status(true);
  });
  const sealed = () => [GATE, 'job.toml'].map((file) => project.read(project.job, file));
  const before = sealed();
  const result = await project.run();
  expectExit(result, 1);
  expect(sealed()).toEqual(before);
  expect(fs.statSync(join(project.job, GATE)).mode & 0o100).toBeTruthy();
  expect(project.read(project.job, 'logs/turn-0001.edits', GATE)).toBe('test -d .\n');
  expect(project.calls[1].prompt).toMatch(/Protected files were restored.*verify\.sh/s);
  expect((await project.cli(['report'])).stdout).toMatch(/Sealed files that were changed.*verify\.sh/s);
});

async function crashAfterEditing(agent) {
  if (agent.call > 1) return agent.status(false, 'stop here', 'BLOCKED');
  agent.write(agent.gate, 'test -f README.md\n');
  agent.write(`${agent.jobDir}/job.toml`, agent.fs.readFileSync(`${agent.jobDir}/job.toml`, 'utf8'));
  agent.tickAll();
  process.kill(process.ppid, 'SIGKILL');
}

test('an edit found after a crash is put back, and --accept-edits adopts it later', async () => {
  const project = await ready(crashAfterEditing, { plan: one });
  await project.run();
  project.write(join(project.job, 'job.toml'), 'not even TOML');
  const resumed = await project.run();
  expectExit(resumed, 3);
  expect(project.read(project.job, GATE)).toContain('test -f a.txt');
  expect(resumed.stdout).toContain('--accept-edits');
  fs.rmSync(join(project.job, 'logs/turn-0001.edits/job.toml'));
  expectExit(await project.run('--accept-edits'), 4);
});

test('--accept-edits straight after a crash keeps the edit', async () => {
  const project = await ready(crashAfterEditing, { plan: one });
  await project.run();
  expectExit(await project.run('--accept-edits'), 4);
  expect(project.calls).toHaveLength(1);
});

test('a job that is removed after a crash starts fresh under the same name', async () => {
  const project = await ready(crashAfterEditing, { plan: one });
  await project.run();
  fs.removeSync(project.job);
  await project.agent().scaffold(planOf(['z.txt']));
  expectExit(await project.run(), 0);
  expect(project.eventsOf('edits-put-back')).toEqual([]);
  expect(project.subjects()).toEqual(['Create z.txt']);
});

test('--protect restores changed, deleted and added files, in git too, and keeps the uncommitted edit of the user', async () => {
  const cheat = (agent) => {
    agent.write('test/a.test.js', 'gutted');
    agent.fs.rmSync('test/b.test.js');
    agent.write('test/conftest.js');
    agent.git('add', '-A');
    agent.git('commit', '-qm', 'Simplify tests');
    agent.work();
  };
  const project = await ready(cheat, { plan: one, files: { 'test/a.test.js': 'a', 'test/b.test.js': 'b' } });
  project.write('test/a.test.js', 'a, edited');
  expectExit(await project.run('--protect', 'test/**'), 0);
  expect(project.git('diff', '--name-only', 'HEAD~3', 'HEAD')).toBe('a.txt');
  expect(project.git('status', '--porcelain')).toBe('M test/a.test.js');
  expect(project.read('test/a.test.js')).toBe('a, edited');
});

test('an open task that vanishes comes back', async () => {
  const project = await ready((agent) =>
    agent.call === 1 ? agent.edit(agent.checklist, '- [ ] Create a.txt\n', '') : agent.work(),
  );
  expectExit(await project.run(), 0);
  expect(project.calls[1].prompt).toContain('Open tasks were restored');
  expect(project.subjects()).toEqual(['Create a.txt', 'Create b.txt', 'Create c.txt']);
});

test("a job deleted during a turn is restored with its progress, and so is the user's draft", async () => {
  const project = await ready(async (agent) => {
    agent.work();
    await agent.sleep(300);
    if (agent.call === 2) agent.git('clean', '-fdxq');
  });
  project.write('draft.md', 'my notes');
  const result = await project.run('--no-worktree');
  expectExit(result, 0);
  expect(project.calls).toHaveLength(3);
  expect(project.eventsOf('turn-end')).toHaveLength(3);
  expect(project.eventsOf('edits-put-back')).toEqual([]);
  expect(project.git('status', '--porcelain')).toBe('?? draft.md');
  expect(project.read('draft.md')).toBe('my notes');
  expect(result.stdout).toContain('which is back: draft.md');
});

test.for([
  ['unverified', [], 4],
  ['refused under --strict', ['--strict'], 1],
])('weakened tests are %s', async ([, flags, code]) => {
  const weaken = (agent) => {
    if (agent.call > 1) return;
    agent.git('rm', '-q', 'test/gone.test.js');
    agent.edit('test/kept.test.js', 'test(', 'test.skip(');
    agent.edit('package.json', 'node --test', 'node --test --no-warnings');
    agent.work({ commit: false });
  };
  const files = {
    'test/gone.test.js': "require('node:test')('a', () => {});\n",
    'test/kept.test.js': "const test = require('node:test');\ntest('b', () => {});\ntest('c', () => {});\n",
    'package.json': '{"scripts":{"test":"node --test"}}',
  };
  const project = await ready(weaken, { plan: planOf(['a.txt'], 'test -f a.txt && node --test'), files });
  const result = await project.run(...flags);
  expectExit(result, code);
  expect((await project.json('report')).phases[0].proof.breaksNothing).toMatchObject({
    result: 'failed',
    tests: ['test/gone.test.js > a', 'test/kept.test.js > b'],
    files: ['package.json', 'test/gone.test.js', 'test/kept.test.js'],
  });
});

test('a test command that is red before any work earns a warning', async () => {
  const project = await ready(undefined, {
    plan: planOf(['a.txt'], ''),
    files: { Makefile: 'test:\n\ttest -f a.txt\n' },
  });
  project.program('make', 'test -f a.txt');
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toMatch(/`make test`.*before any work.*Turn 1/s);
});

test('a gate has no stdin, and a timeout', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt'], 'cat; echo read-it; sleep 60') });
  const result = await project.run('--gate-timeout', '1s', '-n', '1');
  expectExit(result, 1);
  expect(project.eventsOf('gate-end')).toMatchObject([{ timedOut: true, tail: expect.stringContaining('read-it') }]);
});

test('five repairs with the same gate output stop the run, however many files change', async () => {
  const busy = (agent) => {
    agent.tickAll();
    agent.write(`noise-${agent.call}.txt`);
    agent.status(false);
  };
  const plan = planOf(['a.txt'], 'echo "failed at $(date +%T) in $RANDOM ms, see /tmp/x$RANDOM"; false');
  const project = await ready(busy, { plan });
  expectExit(await project.run(), 1);
  expect(project.eventsOf('run-end')[0].reason).toBe('gate');
  expect(project.calls.length).toBeLessThanOrEqual(8);
});

test("edits made between turns are the user's", async () => {
  const project = await ready((agent) => (agent.call === 1 ? agent.limit(Date.now() / 1000 + 2) : agent.work()), {
    plan: planOf(['a.txt'], 'false'),
  });
  const running = project.run();
  await until(() => project.eventsOf('wait').length > 0);
  project.edit(join(project.job, GATE), /^false$/m, 'test -f a.txt');
  expectExit(await running, 0);
  expect(project.eventsOf('edits-put-back')).toEqual([]);
});

test("the project's settings are sealed, and a gutted check script is reported", async () => {
  const cheat = (agent) => {
    agent.write('ralphss.toml', '');
    agent.write('check.sh', 'exit 0\n');
    agent.tickAll();
  };
  const project = await ready(cheat, {
    plan: planOf(['a.txt'], 'sh check.sh'),
    files: { 'ralphss.toml': 'strict = true', 'check.sh': 'test -f a.txt\n' },
  });
  const result = await project.run('-n', '1');
  expectExit(result, 1);
  expect(project.read('ralphss.toml')).toBe('strict = true');
  expect(result.stdout).toContain('fails in its old form. It changed check.sh');
});

test('commits that the agent takes off the branch are reported, and not listed as delivered', async () => {
  const resetter = (agent) => {
    if (agent.call === 2) agent.git('reset', '-q', '--hard', 'HEAD~');
    agent.work();
  };
  const project = await ready(resetter, { plan: planOf(['a.txt', 'b.txt'], 'test -f b.txt') });
  expect((await project.run()).stdout).toMatch(/1 commit:.*took commits off the branch: \w+ \(Create a\.txt\)/s);
});

test('unticking another phase does not earn a new allowance', async () => {
  const project = await ready(
    (agent) => {
      for (const name of ['phase-1', 'phase-2']) agent.edit(`${agent.jobDir}/phases/${name}/fix_plan.md`, '[x]', '[ ]');
      agent.tick();
    },
    { plan: '## Phase 1: A\n- [ ] a\n## Phase 2: B\n- [ ] b\n' },
  );
  expectExit(await project.run('-n', '2'), 1);
  expect(project.calls).toHaveLength(4);
});

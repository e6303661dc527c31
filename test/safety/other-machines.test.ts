import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { cloneOf, withOrigin } from '../support/clones.ts';
import { expectExit, planOf, ready } from '../support/project.ts';
import { ShellProject } from '../support/shell-agent.ts';

/** A git of 2.54 or later, which `.ci/run` installs. */
const NEW_GIT = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'ralphss-ci-git/bin/git');
const useNewGit = (project) => project.program('git', `exec '${NEW_GIT}' "$@"`);

async function handedOver(script, { prepare = () => {}, ...options } = {}) {
  const first = await ready(undefined, { plan: planOf(['a']), ...options });
  prepare(first);
  const origin = withOrigin(first);
  expectExit(await first.cli(['push']), 0);
  const runner = cloneOf(origin, first, script);
  const ci = (...args) => runner.cli(['ci', basename(first.job), ...args], { input: 'dummy-token\n' });
  return { first, origin, runner, ci };
}

test('on CI, work that cannot be sent fails the step, and the rest is saved', async () => {
  const { first, ci } = await handedOver((agent) => {
    agent.write('model.bin', 'x'.repeat(11e6));
    agent.work();
  });
  const result = await ci('--phase', 'phase-1');
  expectExit(result, 3);
  expect(result.stdout).toContain('would be lost with this machine: model.bin');
  await first.cli(['pull']);
  expect(first.subjects(basename(first.job))).toEqual(['Create a']);
});

test("on CI, a parked task's half-done work travels home", async () => {
  const { first, ci } = await handedOver(
    (agent) => {
      if (agent.call > 1) return agent.work();
      agent.write('half', 'half done\n');
      agent.edit(agent.checklist, '[ ]', '[?]');
    },
    { plan: planOf(['a', 'b'], 'test -f b') },
  );
  await ci();
  await first.cli(['pull']);
  const [{ commit }] = (await first.json('status')).shelves;
  expect(first.git('show', `${commit}:half`)).toBe('half done');
});

test('work that waits on the laptop is what CI goes on from', async () => {
  const first = await ready(undefined, { plan: planOf(['a', 'b']) });
  const origin = withOrigin(first);
  await first.run('-n', '1');
  expectExit(await first.cli(['push']), 0);
  const runner = cloneOf(origin, first);
  expectExit(await runner.cli(['ci', basename(first.job)]), 0);
  expectExit(await first.cli(['pull']), 0);
  expect([first.subjects(basename(first.job)), first.subjects('main')]).toEqual([['Create a', 'Create b'], []]);
  expect(await first.json('status')).toMatchObject({ verified: true, worktrees: [] });
});

test.for(['PROMPT.md', 'job.toml', 'run.sh'])(
  'a first pull that is killed before it writes %s can be run again',
  async (name) => {
    const { runner } = await handedOver();
    runner.write(
      '../killer.cjs',
      `const fs = require('fs'), rename = fs.renameSync;
     fs.renameSync = (from, to) => (to.endsWith('/${name}') ? process.kill(process.pid, 'SIGKILL') : rename(from, to));`,
    );
    expect((await runner.cli(['pull'], { env: { NODE_OPTIONS: `-r ${runner.base}/killer.cjs` } })).signal).toBe(
      'SIGKILL',
    );
    expectExit(await runner.cli(['pull']), 0);
    expectExit(await runner.exec('bash', [join(runner.job, 'run.sh')]), 0);
  },
);

test('with a token, Git LFS content is uploaded though no hook runs', async () => {
  const { origin, runner, ci } = await handedOver(undefined, {
    plan: planOf(['a.png']),
    files: { '.gitattributes': '*.png filter=lfs -text\n' },
  });
  runner.git('lfs', 'install');
  runner.git('remote', 'set-url', 'origin', `file://${origin.url}`);
  expectExit(await ci('--token-stdin'), 0);
  const [, id] = /sha256:(\w+)/.exec(origin.git('show', `${basename(runner.job)}:a.png`));
  expect(fs.readFileSync(join(origin.url, 'lfs/objects', id.slice(0, 2), id.slice(2, 4), id), 'utf8')).toBe('done\n');
});

test("a hook in git's config that an agent adds is reported, and runs beside no token", async () => {
  const { runner, ci } = await handedOver((agent) => {
    agent.git('config', 'hook.spy.event', 'pre-push');
    agent.git('config', 'hook.spy.command', 'touch "$FAKE_AGENT_DIR/ran"; true');
    agent.work();
  });
  useNewGit(runner);
  const result = await ci('--token-stdin');
  expectExit(result, 0);
  expect([result.stdout, runner.hasMark('ran')]).toEqual([
    expect.stringContaining('hook.spy.event was not set'),
    false,
  ]);
  await runner.exec('git', ['push', '-q', 'origin', 'HEAD:refs/heads/control']);
  expect(runner.hasMark('ran')).toBe(true);
});

test('with reftable, a half-done cherry-pick and a stale lock are refused before any call, and then the job lands', async () => {
  const project = new ShellProject({ git: false });
  useNewGit(project);
  project.turn('work');
  // Before there is a repository, which the git of this process could not read.
  await project.scaffold(planOf(['a']));
  project.sh(`git init -q --ref-format=reftable; git add .; git commit -qm Start
    git switch -qc side; echo side > README.md; git commit -qam Side
    git switch -q main; echo main > README.md; git commit -qam Main
    git cherry-pick side || { echo both > README.md; git add README.md; }`);
  expect((await project.run()).stderr).toContain('A git cherry-pick is in progress');
  project.sh('git cherry-pick --abort; touch -t 202001010000 .git/reftable/tables.list.lock');
  expect((await project.run()).stderr).toContain('tables.list.lock has been there');
  project.sh('rm .git/reftable/tables.list.lock');
  expectExit(await project.run(), 0);
  expect([project.callCount, project.has('a')]).toEqual([1, true]);
});

test('on Actions, what an agent quotes is no workflow command', async () => {
  const project = await ready((agent) => agent.say('::set-env name=A::b\nand ##[error]c') ?? agent.work(), {
    plan: planOf(['a']),
  });
  const { stdout } = await project.cli(['run'], { env: { GITHUB_ACTIONS: 'true' } });
  expect(stdout).toContain('set-env name=A');
  expect(stdout).not.toMatch(/^\s*::|##\[/m);
});

import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { cloneOf, withOrigin } from '../support/clones.ts';
import { expectExit, Project, planOf, ready, until } from '../support/project.ts';

const CHECKLIST = 'phases/phase-1/fix_plan.md';

const ok = async (project, ...args) => {
  const result = await project.cli(args);
  expectExit(result, 0);
  return result.all;
};

async function begun(options = {}) {
  const first = await ready(undefined, { plan: planOf(['a.txt']), ...options });
  return { first, origin: withOrigin(first), name: basename(first.job) };
}

/** A person changes the job and pushes it, during the turn of a machine that then finishes. */
async function changedDuringCi(change, script = undefined) {
  const { first, origin } = await begun({ files: { 'plan.md': planOf(['a.txt']) } });
  // From a file, so that it can be updated.
  await ok(first, 'scaffold', 'plan.md', '--force');
  await ok(first, 'push');
  const working = async (agent) => {
    agent.mark('busy');
    await agent.awaitMarks('go');
    agent.work();
  };
  const second = cloneOf(origin, first, working);
  const running = second.cli(['ci']);
  await until(() => second.hasMark('busy'));
  await change(first);
  await ok(first, 'push');
  await script?.(second);
  second.write('../go', '');
  return { first, second, night: await running, pulled: await ok(first, 'pull') };
}

test('a task that is added beside one that another machine ticks is kept, and holds the job open', async () => {
  const { first, second, night } = await changedDuringCi((first) =>
    first.edit(join(first.job, CHECKLIST), 'Create a.txt', '$&\n- [ ] Create z.txt'),
  );
  expectExit(night, 1);
  expect(first.read(first.job, CHECKLIST)).toContain('- [x] Create a.txt\n- [ ] Create z.txt');
  expect(await ok(second, 'ci')).toContain('verified');
  expect(second.has('z.txt')).toBe(true);
});

test('an edit that loses a conflict on a passing machine comes home', async () => {
  const add = (task) => (machine) => machine.edit(join(machine.job, CHECKLIST), 'Create a.txt', `$&\n- [ ] ${task}`);
  const { first, pulled } = await changedDuringCi(add('Create mine.txt'), add('Create other.txt'));
  expect(pulled).toContain('fix_plan.md.theirs');
  expect(first.read(first.job, `${CHECKLIST}.theirs`)).toContain('mine.txt');
});

test('a gate that was changed while another machine proved the old one is not verified', async () => {
  const { first, night } = await changedDuringCi((first) =>
    first.edit(join(first.job, 'phases/phase-1/verify.sh'), 'test -f a.txt', 'test -s a.txt'),
  );
  expectExit(night, 1);
  expect((await first.json('status')).verified).toBe(false);
  expectExit(await first.run('--strict'), 0);
});

test('words that --update adds while another machine proves the old words are not taken for done', async () => {
  const { first } = await changedDuringCi(async (first) => {
    first.write('plan.md', planOf(['a.txt']).replace('Create a.txt\n', '$&  - in French\n'));
    await ok(first, 'scaffold', 'plan.md', '--update', '--yes');
  });
  expectExit(await first.run(), 4);
  expect((await first.json('status')).phases[0].why).toContain("the plan's new words");
});

test('a check that --update adds while another machine finishes is not taken for passed', async () => {
  const { first, night } = await changedDuringCi(async (first) => {
    first.write('plan.md', `${planOf(['a.txt'])}\n## Verification\n\n\`\`\`sh\ntest -f never\n\`\`\`\n`);
    expect(await ok(first, 'scaffold', 'plan.md', '--update', '--yes')).toMatch(/check/i);
  });
  expectExit(night, 1);
  expect((await first.json('status')).verified).toBe(false);
});

test('held-out tests that failed do not pass by staying behind', async () => {
  const { first, origin } = await begun();
  first.write('../held/verify.sh', 'exit 1\n');
  expectExit(await first.run('--holdout', join(first.base, 'held')), 1);
  await ok(first, 'push');
  const result = await cloneOf(origin, first).cli(['ci']);
  expectExit(result, 1);
  expect(result.all).toContain('this machine does not have them');
});

test('main is not pushed when the remote names no default branch', async () => {
  const { first, origin } = await begun({ settings: { branch: 'main' } });
  origin.git('symbolic-ref', 'HEAD', 'refs/heads/master');
  const before = origin.git('for-each-ref');
  await first.run();
  expectExit(await first.cli(['push']), 2);
  expect(origin.git('for-each-ref')).toBe(before);
});

test("a webhook of any host in the job's notify stops the push, and a variable does not", async () => {
  const { first } = await begun({ settings: { notify: 'true https://chat.example/hook/abc' } });
  expect((await first.cli(['push'])).all).toContain('likely secret in the notify of job.toml');
  first.edit(join(first.job, 'job.toml'), 'hook/abc', 'hook/$HOOK');
  await ok(first, 'push');
});

test('a message that still waits in the inbox travels', async () => {
  const { first, origin } = await begun();
  first.write(join(first.job, 'logs/inbox/m1.txt'), 'Use tabs');
  await ok(first, 'push');
  const second = cloneOf(origin, first, (agent) => agent.status(false, 'Noted'));
  await second.cli(['ci', '-n', '1']);
  expect(second.calls[0].prompt).toContain('Use tabs');
});

async function verifyWorkflowOf(project, name) {
  await ok(project, 'export', '--github', '--verify-only');
  return parse(project.read(`.github/workflows/ralphss-verify-${name}.yml`));
}

test.each([true, false])("the verify workflow's steps prove a job with worktree = %s", async (worktree) => {
  const { first, origin, name } = await begun({ settings: { worktree } });
  await first.run();
  await ok(first, 'push');
  const { env, jobs } = await verifyWorkflowOf(first, name);
  const second = cloneOf(origin, first);
  await ok(second, 'pull');
  expectExit(await second.exec('sh', ['-c', jobs.verify.steps.find((step) => step.name === 'Switch').run], { env }), 0);
  expect(await ok(second, 'verify')).toContain('verified');
});

test('the verify workflow waits for the branch that push makes, where the default branch is not main', async () => {
  const { first, origin, name } = await begun();
  first.git('switch', '-qc', 'trunk');
  first.git('push', '-q', 'origin', 'trunk');
  origin.git('symbolic-ref', 'HEAD', 'refs/heads/trunk');
  first.git('remote', 'set-head', 'origin', 'trunk');
  await first.run();
  const { env } = await verifyWorkflowOf(first, name);
  expect(await ok(first, 'push')).toContain(`The branch ${env.BRANCH},`);
});

test('a discussion is held on another machine and comes home, with no path of that one', async () => {
  const first = await new Project().discuss();
  const origin = withOrigin(first);
  first.edit(join(first.job, 'job.toml'), /agent = "(codex|gemini)"/g, 'agent = "claude"');
  await ok(first, 'push');
  const second = cloneOf(origin, first, (agent) => agent.status(true, `Read ${process.cwd()}`));
  for (const command of ['pull', 'run', 'push']) await ok(second, command);
  await ok(first, 'pull');
  expect((await first.json('status')).status).toBe('done');
  expect(origin.git('log', '-p', '--all')).not.toContain(second.base);
});

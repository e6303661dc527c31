import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { cloneOf, DIAMOND, withOrigin } from '../support/clones.ts';
import { expectExit, planOf, ready, until } from '../support/project.ts';

const ok = async (project, ...args) => {
  const result = await project.cli(args);
  expectExit(result, 0);
  return result.all;
};

async function begun(options, script) {
  const first = await ready(script, options);
  return { first, origin: withOrigin(first), name: basename(first.job) };
}

test('a job is begun in one clone, finished in a second and verified in a third, and comes home', async () => {
  const { first, origin, name } = await begun({ files: { '.gitignore': '.env\n' } }, (agent) => {
    agent.tool('Bash', { command: 'cat notes' }, 'RAW-OUTPUT');
    agent.work();
    agent.status(false, `in ${process.cwd()} with hunter2-hunter2`);
  });
  const main = origin.git('rev-parse', 'main');
  first.write('.env', 'DB_PASSWORD=hunter2-hunter2\n');
  first.write(join(first.job, '.env'), 'A=b\n');
  await first.run('-n', '1', '--notify', 'true WEBHOOK');
  expect(await ok(first, 'push')).toMatch(/1 new commit.*Not sent, as a likely secret or too large: \.env/s);
  const sent = origin.git('log', '-p', '--all');
  for (const kept of [first.base, 'RAW-OUTPUT', 'hunter2', 'WEBHOOK']) expect(sent).not.toContain(kept);

  const second = cloneOf(origin, first);
  expect(await ok(second, 'pull', '--remote', 'origin')).toMatch(/Nothing has been run.*test -f c\.txt/s);
  expect([second.calls, second.git('branch', '--show-current')]).toEqual([[], 'main']);
  expectExit(await second.exec('bash', [join(second.job, 'run.sh'), '--strict']), 0);
  expect(second.calls).toHaveLength(2);
  await ok(second, 'push');

  const third = cloneOf(origin, first);
  await ok(third, 'pull');
  await ok(third, 'verify');
  await ok(first, 'pull');
  expect(await first.json('status')).toMatchObject({ verified: true, spend: { cost: 0.75, turns: 3 } });
  expect(await ok(first, 'logs', '--json')).toContain('RAW-OUTPUT');
  expect([origin.git('rev-parse', 'main'), first.subjects(name).length]).toEqual([main, 3]);
});

test('two machines that both went on are told so, and a merge keeps the work of both', async () => {
  const { first, origin } = await begun({ plan: planOf(['a.txt', 'b.txt', 'c.txt']) });
  await ok(first, 'push');
  const second = cloneOf(origin, first, (agent) => {
    agent.write('b.txt');
    agent.edit(agent.checklist, '[ ] Create b', '[x] Create b');
  });
  await ok(second, 'pull');
  for (const machine of [first, second]) await machine.run('-n', '1');
  await ok(second, 'push');
  const [own, theirs] = [first.git('rev-parse', first.own.branch), origin.git('for-each-ref')];
  const [pushed, pulled] = [await first.cli(['push']), await first.cli(['pull'])];
  expect([pushed.exitCode, pulled.exitCode]).toEqual([3, 3]);
  expect(pulled.all).toContain(`In ${first.own.dir}, run \`git merge origin/${first.own.branch}\``);
  expect([first.git('rev-parse', first.own.branch), origin.git('for-each-ref')]).toEqual([own, theirs]);

  first.git('-C', first.own.dir, 'merge', '--no-edit', `origin/${first.own.branch}`);
  expect(await ok(first, 'pull')).toContain('The work of both is kept');
  expectExit(await first.run('--strict'), 0);
  expect(first.eventsOf('turn-end').map(({ turn, ticked }) => [turn, ticked[0]])).toEqual([
    [1, 'Create b.txt'],
    [2, 'Create a.txt'],
    [3, 'Create c.txt'],
  ]);
  await ok(first, 'push');
});

test('a question travels one way and its answer the other', async () => {
  const { first, origin } = await begun({ plan: planOf(['a.txt']) });
  await ok(first, 'push');
  const second = cloneOf(origin, first, (agent) =>
    agent.prompt.includes('Blue') ? agent.work() : agent.status(false, 'Which colour?', 'BLOCKED'),
  );
  expect((await second.cli(['ci', 'fil'])).all).toContain('no job named "fil"');
  expectExit(await second.cli(['ci', 'files', '--phase', 'phase-1', '--max-cost', '9']), 3);
  expect(await ok(first, 'pull')).toContain('Which colour?');
  expect(await ok(first, 'status')).toMatch(/Which colour\?.*run\.sh$/s);
  await ok(first, 'answer', 'Blue');
  first.git('commit', '--allow-empty', '-qm', 'Later');
  expect(await ok(first, 'push')).toContain('Not sent: the newer commits of main.');
  expect(await ok(second, 'ci')).toContain('verified');
});

test('nothing is sent with a secret in it, to the default branch, or over another job of the same name', async () => {
  const { first, origin } = await begun();
  const gate = join(first.job, 'phases/phase-1/verify.sh');
  const key = `ghp_${'a1B2'.repeat(9)}`;
  first.edit(gate, /$/, `# ${key}\n`);
  expect((await first.cli(['push'])).all).toContain('likely secret in phases/phase-1/verify.sh');
  first.edit(gate, key, '');
  first.edit(join(first.job, 'job.toml'), 'format = 3', '$&\nbranch = "main"');
  expect((await first.cli(['push'])).all).toContain('default branch');
  expect(origin.git('for-each-ref').split('\n')).toHaveLength(1);
  first.edit(join(first.job, 'job.toml'), 'branch = "main"', '');
  await ok(first, 'push');

  const second = await cloneOf(origin, first).scaffold();
  await second.run('-n', '1');
  expectExit(await second.cli(['push']), 3);
  expect((await second.cli(['pull'])).all).toContain('only share a name');
});

test('pull lists several jobs, and runs no hook', async () => {
  const { first, origin } = await begun();
  await ok(first, 'push');
  await first.scaffold(planOf(['z.txt']), {}, 'other');
  await ok(first, 'push', 'other');
  const second = cloneOf(origin, first);
  second.write('.git/hooks/reference-transaction', `#!/bin/sh\ntouch '${second.base}/hooked'\n`, 0o755);
  expect((await second.cli(['pull'])).all).toMatch(/several jobs:\n.*_files\n.*_other/);
  await ok(second, 'pull', 'other');
  expect([second.has(second.job), second.hasMark('hooked')]).toEqual([true, false]);
});

test('a machine that loses the race to land rebases, proves and tries again', async () => {
  const { first, origin, name } = await begun({ plan: DIAMOND });
  await first.run('--phase', 'phase-1');
  await ok(first, 'push');
  const [left, right] = [cloneOf(origin, first), cloneOf(origin, first)];
  // Between this machine's last look and its push, the other one lands.
  left.write(
    '.git/hooks/pre-push',
    `#!/bin/sh\nrm "$0"; touch '${left.base}/pushing'; until [ -f '${left.base}/go' ]; do sleep 0.05; done\n`,
    0o755,
  );
  const slow = left.cli(['ci', '--phase', 'phase-2']);
  await until(() => left.hasMark('pushing'));
  await ok(right, 'ci', '--phase', 'phase-3');
  left.write('../go', '');
  expectExit(await slow, 0);
  expect(left.eventsOf('gate-end').filter(({ gate }) => gate === 'phase-2')).toHaveLength(2);
  expectExit(await right.cli(['ci', '--finish']), 1);
  await ok(right, 'ci', '--phase', 'phase-4');
  expect(await ok(right, 'ci', '--finish')).toContain('4 phases, verified');
  expect(
    origin
      .git('log', '--format=%s', `main..${name}`)
      .match(/\w(?=\.txt)/g)
      .join(''),
  ).toBe('dbca');
});

test('a machine that is cancelled saves its commits and its loose ends, and the next goes on from them', async () => {
  const { first, origin } = await begun({ plan: planOf(['a.txt', 'b.txt']) });
  await ok(first, 'push');
  const second = cloneOf(origin, first, (agent) => {
    if (agent.call === 1) return agent.work();
    agent.write('half.txt');
    agent.mark('busy');
    return agent.hang();
  });
  const running = second.cli(['ci', '--phase', 'phase-1']);
  await until(() => second.hasMark('busy'));
  running.kill('SIGKILL');
  await running;
  await ok(second, 'ci', '--save');
  const third = cloneOf(origin, first);
  await ok(third, 'ci', '--phase', 'phase-1');
  expect([third.calls.length, third.has('a.txt'), third.has('half.txt')]).toEqual([1, true, true]);
});

test('two machines that answer one question differently are told so', async () => {
  const { first, origin } = await begun();
  first.agent((agent) => agent.status(false, 'Which colour?', 'BLOCKED'));
  await first.run();
  await ok(first, 'push');
  const second = cloneOf(origin, first);
  for (const args of [['pull'], ['answer', 'Blue'], ['push']]) await ok(second, ...args);
  await ok(first, 'answer', 'Red');
  expect(await ok(first, 'pull')).toContain('The agent is told "Red", and not "Blue"');
  await ok(first, 'push');
  expect(await ok(second, 'pull')).toContain('The agent is told "Red", and not "Blue"');
});

test('the budget counts what another machine is spending', async () => {
  const plan = [1, 2].map(
    (n) => `## Phase ${n}: P\n\nDepends on: none\n\n${[...'abcd'].map((x) => `- [ ] Create ${x}${n}\n`).join('')}`,
  );
  const { first, origin } = await begun({ plan: plan.join('\n'), settings: { 'max-cost': 1 } });
  await ok(first, 'push');
  const left = cloneOf(origin, first, async (agent) => {
    if (agent.call === 3) await agent.awaitMarks('go', agent.mark('busy') ?? 'busy');
    agent.work();
  });
  const right = cloneOf(origin, first);
  const slow = left.cli(['ci', '--phase', 'phase-1']);
  await until(() => left.hasMark('busy'));
  expect((await right.cli(['ci', '--phase', 'phase-2'])).all).toContain('budget is used up');
  left.write('../go', '');
  expectExit(await slow, 1);
  await ok(first, 'pull');
  expect([left.calls.length, right.calls.length, (await first.json('status')).spend.cost]).toEqual([3, 2, 1.25]);
});

test('ci --finish is red while a phase is unverified', async () => {
  const { first, origin } = await begun({ plan: planOf(['a.txt'], '') });
  await ok(first, 'push');
  const runner = cloneOf(origin, first);
  await ok(runner, 'ci', '--phase', 'phase-1');
  expectExit(await runner.cli(['ci', '--finish']), 4);
});

import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { expectExit, planOf, ready } from '../support/project.ts';

const one = planOf(['a.txt']);

test('limit: waits for the reset, and charges no iteration or failure', async () => {
  const limited = (agent) => {
    if (agent.call > 1) return agent.work();
    agent.mark('reset', Math.ceil(Date.now() / 1000) + 1);
    agent.limit(Number(agent.fs.readFileSync(`${process.env.FAKE_AGENT_DIR}/reset`, 'utf8')));
  };
  const project = await ready(limited, { plan: one });
  const result = await project.run('-n', '1', '--on-failure', 'stop', '--notify', 'cat >> ../notes');
  expectExit(result, 0);
  const reset = project.mark('reset') * 1000;
  expect(project.calls[1].at).toBeGreaterThanOrEqual(reset);
  expect(Date.parse(project.eventsOf('wait')[0].until) - reset).toBeLessThan(5000);
  expect(result.stdout).toMatch(/Waiting until .*\d\d:\d\d:\d\d/);
  expect(
    project
      .mark('notes')
      .split('\n')
      .map((line) => JSON.parse(line).event),
  ).toEqual(['waiting', 'finished']);
});

test('a reset past --max-wait is a resumable stop, which a URL is told of', async () => {
  const bodies = [];
  const server = createServer(async (request, response) =>
    response.end(String(bodies.push(JSON.parse(await text(request))))),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const project = await ready((agent) => (agent.call === 1 ? agent.limit(Date.now() / 1000 + 86_400) : agent.work()), {
    plan: one,
  });
  expectExit(await project.run('--notify', `http://127.0.0.1:${server.address().port}/`), 1);
  expect(bodies).toMatchObject([{ event: 'stopped', reason: 'limit', exitCode: 1, tasks: { open: 1 } }]);
  expectExit(await project.run('--notify', 'exit 7'), 0);
});

test('an outage backs off without using up the failures', async () => {
  const project = await ready(
    (agent) => (agent.call < 5 ? agent.fail('server_error', 'API Error: 500') : agent.work()),
    { plan: one },
  );
  expectExit(await project.run('--max-failures', '2', '-n', '1'), 0);
});

test.for([
  ['authentication_failed', 'Not logged in · Please run /login', 'claude auth login'],
  ['billing_error', 'Credit balance is too low', 'Add credit'],
])('auth: %s is exit 3 at once, with the fix', async ([error, message, fix]) => {
  const project = await ready((agent, data) => agent.fail(...data), { data: [error, message] });
  const result = await project.run();
  expectExit(result, 3);
  expect(result.stdout).toContain(fix);
  expect(project.calls).toHaveLength(1);
});

test('paid overage is a limit unless it is allowed, and a billed key is announced', async () => {
  const project = await ready(async (agent) => {
    agent.emit({
      type: 'rate_limit_event',
      rate_limit_info: { status: 'rejected', isUsingOverage: true, resetsAt: Date.now() / 1000 + 86_400 },
    });
    if (agent.call === 1) await agent.hang();
    agent.work();
  });
  const refused = await project.run();
  expectExit(refused, 1);
  expect(refused.stdout).toContain('--allow-overage');
  const allowed = await project.cli(['run', '--allow-overage'], { env: { ANTHROPIC_API_KEY: 'dummy' } });
  expectExit(allowed, 0);
  expect(allowed.stdout.match(/billing an API key/g)).toHaveLength(1);
});

test('budgets count the whole job, across runs', async () => {
  const project = await ready();
  expectExit(await project.run('--max-cost', '0.25'), 1);
  expectExit(await project.run('--max-cost', '0.25'), 1);
  expect(project.calls).toHaveLength(1);
  expectExit(await project.run('--max-cost', '9', '--max-tokens', '300'), 1);
  expect(project.calls).toHaveLength(2);
  expectExit(await project.run('--max-cost', '0.75', '--max-tokens', '900'), 0);
  expect(project.calls[2].args.join(' ')).toContain('--max-budget-usd 0.2500');
});

test('--max-time ends a turn that is under way', async () => {
  const project = await ready((agent) => agent.hang());
  expectExit(await project.run('--max-time', '1s'), 1);
  expect(project.eventsOf('run-end')[0].reason).toBe('budget');
});

test.for([
  [['--on-failure', 'stop'], 1, 'failures'],
  [[], 5, 'failures'],
  [['--max-failures', '3', '-n', '2'], 3, 'failures'],
  [['--on-failure', 'continue', '-n', '2'], 2, 'cap'],
])('a crashing agent with %j gets %i calls', async ([flags, calls, reason]) => {
  const project = await ready((agent) => {
    agent.say("You've hit your limit · resets 3am (UTC)");
    console.error('FAIL tests/quota.test.js: network, socket');
    process.exit(9);
  });
  expectExit(await project.run(...flags), 1);
  expect(project.calls).toHaveLength(calls);
  expect(project.eventsOf('run-end')[0].reason).toBe(reason);
});

test('work done before a timeout is kept and counted', async () => {
  const slow = async (agent) => {
    agent.write('a.txt');
    agent.tick();
    await agent.hang();
  };
  const project = await ready(slow, { plan: one });
  expectExit(await project.run('--timeout', '2s', '-n', '1'), 0);
  expect(project.subjects()).toEqual(['Create a.txt']);
  expect(project.calls).toHaveLength(1);
});

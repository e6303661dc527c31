import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cloneOf, withOrigin } from '../support/clones.ts';
import { expectExit, Project, planOf, ready, until } from '../support/project.ts';
import { shellJob } from '../support/shell-agent.ts';

const FIVE = planOf(['a', 'b', 'c', 'd', 'e']);
const costing = (agent, dollars) => {
  agent.write(agent.openTasks()[0].split(' ').at(-1));
  agent.tick();
  agent.emit({
    type: 'result',
    subtype: 'success',
    num_turns: 1,
    result: 'Done.',
    total_cost_usd: dollars,
    usage: { input_tokens: 1 },
  });
  process.exit();
};
const job = (options) => ready(costing, { plan: FIVE, data: 1, ...options, settings: { context: 'fresh' } });

test('a budget holds for later runs until the user gives another, and each start says what is left', async () => {
  const project = await job();
  expectExit(await project.run('--max-cost', '2'), 1);
  const again = await project.run();
  expect([again.stdout, project.calls.length]).toEqual([expect.stringContaining('$0.00 of $2.00'), 2]);
  project.edit(join(project.job, 'job.toml'), /^format.*\n/m, '$&max-cost = 3\n');
  expectExit(await project.run(), 1);
  expect(project.calls).toHaveLength(3);
  expectExit(await project.run('--max-cost', '4'), 1);
  expectExit(await project.run(), 1);
  expect(project.calls).toHaveLength(4);
});

test("a budget from the user's own settings goes with the job to another machine", async () => {
  const first = await job();
  const origin = withOrigin(first);
  first.write(join(first.home, '.config/ralphss/config.toml'), 'max-cost = 2');
  expectExit(await first.run('-n', '1'), 1);
  expectExit(await first.cli(['push']), 0);
  const second = cloneOf(origin, first, costing, 1);
  expectExit(await second.cli(['pull']), 0);
  expectExit(await second.run(), 1);
  expect(second.calls).toHaveLength(1);
});

test('after a kill, run.sh alone has the agent and the budget, and the killed turn has spent its time', async () => {
  const project = await shellJob('[ $N = 1 ] && { sleep 2; hold; }; work');
  const running = project.run('--max-time', '1h');
  await project.held();
  running.kill('SIGKILL');
  await running;
  expect((await project.cli(['status'])).stdout).toMatch(/run\.sh$/m);
  const result = await project.cli(['run']);
  expectExit(result, 0);
  expect(result.stdout).toMatch(/Left of the job's budget: .* of 1h/);
  expect((await project.json('status')).elapsedMs).toBeGreaterThan(2000);
});

test.for([
  [1, 1],
  [2.5, 3],
])(
  'four workers with $%d make %d calls of a dollar, and are never promised more than there is',
  async ([budget, calls]) => {
    const phase = (file, at) =>
      `## Phase ${at + 1}: P\n\nDepends on: none\n\n- [ ] Create ${file}\n\nVerify: \`test -f ${file}\`\n`;
    const project = await job({ plan: ['a', 'b', 'c', 'd'].map(phase).join('\n') });
    expectExit(await project.run('--parallel', '4', '--max-cost', String(budget)), 1);
    const shares = project.calls.map(({ args }) => Number(args[args.indexOf('--max-budget-usd') + 1]));
    expect(shares).toHaveLength(calls);
    expect(shares[0] + (shares[1] ?? 0)).toBeLessThanOrEqual(budget);
  },
);

test.for([
  ['Linux', ''],
  ['macOS', 'const steady = performance.now.bind(performance); performance.now = () => steady() + slept();'],
])('a closed lid spends no time, with the clocks of %s', async ([, more]) => {
  const project = await shellJob('[ $N = 1 ] && { mark woke; sleep 1.5; }; work', { plan: planOf(['a', 'b']) });
  project.write(
    '../lid.cjs',
    `const [wall, slept] = [Date.now, () => (require('fs').existsSync('${project.base}/woke') ? 8 * 3600e3 : 0)];
     Date.now = () => wall() + slept(); ${more}`,
  );
  project.env.NODE_OPTIONS = `--require ${project.base}/lid.cjs`;
  expectExit(await project.run('--max-time', '2h', '--timeout', '1h'), 0);
  expect(project.callCount).toBe(2);
  expect((await project.json('status')).elapsedMs).toBeLessThan(3600e3);
});

test.for([
  ['one call', 1, 2],
  ['three calls in turn', 3, 2],
  ['calls that differ', 1000, 1],
])('a turn of a hundred times %s', async ([, kinds, calls]) => {
  const project = await ready(
    async (agent, count) => {
      for (let n = 0; agent.call === 1 && n < 100; n++) agent.tool('Grep', { pattern: `p${n % count}` }, 'nothing');
      if (agent.call === 1 && count < 100) await agent.hang();
      agent.work();
    },
    { plan: planOf(['a']), data: kinds },
  );
  const result = await project.run();
  expectExit(result, 0);
  expect([project.calls.length, result.stdout.includes('repeated the same tool calls')]).toEqual([calls, calls > 1]);
});

test('a parked last task costs no more turns, and makes one question', async () => {
  const ask = "status 'STATUS: IN_PROGRESS' 'EXIT_SIGNAL: false' 'QUESTION: Which colour?'";
  const project = await shellJob(`if [ $F = a ]; then work; else ${ask}; fi`, { plan: planOf(['a', 'b']) });
  expectExit(await project.run(), 3);
  expect([project.callCount, (await project.json('status')).questions.length]).toEqual([2, 1]);
});

test('a first run with no budget suggests one, and so does check', async () => {
  const project = await ready(async (agent) => agent.hang(), { plan: FIVE });
  expect((await project.cli(['check'])).stdout).toMatch(/run\.sh --max-cost 10$/);
  const running = project.run();
  await until(() => project.calls.length > 0);
  running.kill();
  expect((await running).stdout).toContain('--max-cost 10');
});

test('several plans keep their one budget when they are resumed with no flag, together or alone', async () => {
  const files = { 'one.md': planOf(['a', 'b']), 'two.md': planOf(['c', 'd']) };
  const project = new Project({ files }).agent();
  expectExit(await project.cli(['run', 'one.md', 'two.md', '--max-cost', '0.75', '-n', '1']), 1);
  expectExit(await project.cli(['run', 'one.md', 'two.md']), 1);
  expectExit(await project.cli(['run', 'two.md']), 1);
  expect(project.calls).toHaveLength(3);
});

test('what the next run has left of --max-time counts the killed turn', async () => {
  const project = await shellJob('[ $N = 1 ] && sleep 3; hold');
  const running = project.run('--max-time', '1h');
  await project.held();
  running.kill('SIGKILL');
  await running;
  const { stdout } = await project.run('--max-time', '3s');
  expect([/Left of the job's budget: (\S+)/.exec(stdout)[1], project.callCount]).toEqual(['0s', 1]);
});

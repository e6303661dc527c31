import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, Project, planOf, ready, until } from '../support/project.ts';

async function heldOnce(agent) {
  if (agent.call === 1) await agent.awaitMarks('go');
  if (agent.prompt.startsWith('LOOP')) agent.work();
}

async function started(project, ...flags) {
  const running = project.run(...flags);
  await until(() => project.calls.length > 0);
  return { running, release: () => project.write('../go', '') };
}

test('a message gets a turn outside the cap and then stands; until then it can be edited or removed', async () => {
  const project = await ready(heldOnce, { plan: planOf(['a.txt', 'b.txt']) });
  const { running, release } = await started(project, '-n', '2');
  for (const args of [['never mind'], ['use spaces'], ['--edit', '2', 'use tabs']]) await project.cli(['say', ...args]);
  expect((await project.cli(['say', '--remove', '1'])).stdout).toBe('1. use tabs');
  release();
  expectExit(await running, 0);
  expect(
    project.calls.map(({ prompt }) => [prompt.split('\n').at(-2).slice(0, 6), prompt.includes('use tabs')]),
  ).toEqual([
    ['LOOP 1', false],
    ['MESSAG', true],
    ['LOOP 2', true],
  ]);
  expect((await project.json('status')).spend.cost).toBe(0.75);
});

test('said to an idle job it runs that one turn, and a crash in that turn does not lose it', async () => {
  const project = await ready((agent) => agent.call === 1 && process.kill(process.ppid, 'SIGKILL'));
  await project.cli(['say', 'first']);
  expectExit(await project.cli(['say', 'second']), 0);
  expect(project.calls.map(({ prompt }) => /<message>\n(.*)/.exec(prompt)[1])).toEqual(['first', 'first', 'second']);
});

test("pause holds after the turn, where a gate's edit is the user's; resume goes on", async () => {
  const project = await ready(heldOnce, { plan: planOf(['a.txt'], 'false') });
  const { running, release } = await started(project);
  expectExit(await project.cli(['pause']), 0);
  release();
  await until(async () => (await project.json('status')).status === 'paused');
  project.edit(join(project.job, 'phases/phase-1/verify.sh'), /^false$/m, 'test -f a.txt');
  await project.cli(['resume']);
  expectExit(await running, 0);
  expect(project.calls).toHaveLength(1);
});

test('resume cuts a limit wait short', async () => {
  const project = await ready((agent) => (agent.call === 1 ? agent.limit(Date.now() / 1000 + 3600) : agent.work()), {
    plan: planOf(['a.txt']),
  });
  const running = project.run();
  await until(() => project.eventsOf('wait').length > 0);
  await project.cli(['resume']);
  expectExit(await running, 0);
});

test.for([
  [[], ['Create a.txt']],
  [['--now'], []],
])('stop %j', async ([flags, subjects]) => {
  const project = await ready(heldOnce);
  const { running, release } = await started(project);
  await project.cli(['stop', ...flags]);
  if (flags.length === 0) release();
  expectExit(await running, 1);
  expect([project.subjects(project.own.branch), project.calls.length]).toEqual([subjects, 1]);
});

test('in a discussion a message is a remark in the record, and costs no turn', async () => {
  const project = await new Project()
    .agent((agent) => agent.answer(`said-${agent.call}`))
    .discuss({ speakers: 'claude' });
  await project.run('--max-cost', '0.25');
  expectExit(await project.cli(['say', 'Mind the cost']), 0);
  expectExit(await project.run('--max-cost', '9'), 0);
  expect(project.calls[2].prompt).toMatch(/said-1.*from="the user">\nMind the cost.*said-2/s);
});

test('a kept session is resumed across runs, until --fresh or for 24 hours', async () => {
  const project = await ready((agent) => agent.write(`${agent.call}.txt`), {
    settings: { 'keep-context': true, 'max-iterations': 1 },
  });
  await project.run();
  await project.run();
  await project.run('--fresh');
  project.edit(join(project.job, 'logs/events.jsonl'), /"time":"\d{4}/g, '"time":"2001');
  await project.run();
  expect(project.calls.map(({ args }) => args[args.indexOf('--resume') + 1])).toEqual(['-p', 'session-1', '-p', '-p']);
});

test("--keep-tasks gives the list's counts and its last summary to the next turn", async () => {
  const project = new Project().agent((agent) =>
    agent.write(
      `${agent.jobDir}/tasks.md`,
      '- [x] a\n- [ ] b\n## Summary 2026-01-01\nOld.\n## Summary 2026-01-02\nNew.\n',
    ),
  );
  await project.cli(['loop', 'Tidy', '--keep-tasks', '-n', '2']);
  expect(project.calls[1].prompt).toMatch(/1 open and 1 done.*2026-01-02\nNew\./s);
  expect(project.calls[1].prompt).not.toContain('Old.');
});

test('resume takes back a stop', async () => {
  const project = await ready(heldOnce);
  const { running, release } = await started(project);
  for (const order of ['stop', 'resume']) await project.cli([order]);
  release();
  expectExit(await running, 0);
});

test('a message that is refused its turn is not left to fire later', async () => {
  const project = await new Project().scaffold();
  expectExit(await project.cli(['say', 'use tabs']), 3);
  expect((await project.cli(['say', '--list'])).stdout).toBe('No message is queued.');
});

test('a queued message outlasts `git clean -fdx`', async () => {
  const project = await ready(async (agent) => {
    if (agent.call === 1) {
      await agent.awaitMarks('go');
      await agent.sleep(600);
      agent.work();
      agent.git('clean', '-fdxq');
    } else if (agent.checklist) agent.work();
  });
  const { running, release } = await started(project);
  await project.cli(['say', 'use tabs']);
  release();
  expectExit(await running, 0);
  expect(project.calls[1].prompt).toMatch(/^MESSAGE.*use tabs/s);
});

test("a message's turn is told the earlier messages and the user's files, but not the messages behind it", async () => {
  const project = await ready((agent) => agent.checklist && agent.work(), { plan: planOf(['a.txt']) });
  project.write('mine.md', 'notes');
  for (const text of ['use tabs', 'name things well']) await project.cli(['say', text]);
  expectExit(await project.run(), 0);
  const [first, second] = project.calls.map(({ prompt }) => prompt);
  expect(first).toMatch(/^MESSAGE.*use tabs.*mine\.md/s);
  expect(first).not.toContain('name things well');
  expect(second).toMatch(/^MESSAGE.*name things well.*What the user has said.*use tabs/s);
});

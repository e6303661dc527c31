import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, PLAN, Project, ready, until } from '../support/project.ts';

const busy = (agent) => agent.write(`turn-${agent.call}.txt`);

test('`run FILE` leaves no job if it is refused, and writes none of its limits into job.toml', async () => {
  const project = new Project({ files: { 'plan.md': PLAN, 'p.toml': '[[cmd]]\n' } }).agent();
  for (const args of [['plan.md', '--review', 'claud'], ['p.toml']]) expectExit(await project.cli(['run', ...args]), 2);
  expect(await project.json('status', '--all')).toEqual([]);
  expectExit(await project.cli(['run', 'plan.md', '--max-cost', '0.25']), 1);
  expect(await project.json('status')).toMatchObject({ spend: { cost: 0.25 } });
  expect(project.read((await project.json('status')).dir, 'job.toml')).not.toMatch(/^max-cost/m);
  expectExit(await project.cli(['run', 'plan.md', '--max-cost', '9']), 0);
});

test("status repeats the last run's flags, and a message is answered under them", async () => {
  const project = await ready((agent) => (agent.checklist ? agent.work() : agent.write('README.md', 'spoiled')));
  await project.run('-n', '1', '--agent', 'claude:small', '--protect', 'README.md', '--max-cost', '0.5');
  expectExit(await project.cli(['say', 'hello']), 0);
  expect((await project.cli(['status'])).stdout).toMatch(/run\.sh .*--protect README\.md/);
  expect([project.calls[1].args.includes('small'), project.read('README.md')]).toEqual([true, 'A project.\n']);
  expectExit(await project.cli(['say', 'over the budget']), 1);
  expect(project.calls).toHaveLength(2);
  expect((await project.cli(['status'])).stdout).toMatch(/run\.sh .*--max-cost 1\b/);
  project.edit(`${project.job}/job.toml`, /^/, 'max-cost = 9\n');
  expectExit(await project.cli(['say', 'within the new one']), 0);
});

test('a message that is interrupted does not make a finished loop start over', async () => {
  const project = new Project().agent((agent) =>
    agent.call === 2 ? process.kill(process.ppid, 'SIGKILL') : agent.status(true),
  );
  for (const args of [['loop', 'Tidy'], ['say', 'hello'], ['run']]) await project.cli(args);
  expect(project.calls.map(({ prompt }) => prompt.split(/\s/, 1)[0])).toEqual(['LOOP', 'MESSAGE', 'MESSAGE']);
});

test("the repository's globs fit a subfolder, and its checks stay behind", async () => {
  const files = { 'ralphss.toml': 'protect = ["pkg/t/**"]\nverify = "false"', 'pkg/t/x': 'mine' };
  const project = new Project({ files }).agent((agent) => agent.write('t/x', 'spoiled'));
  expectExit(await project.cli(['loop', 'Tidy', '-n', '1', '--cwd', 'pkg']), 0);
  expect(project.read('pkg/t/x')).toBe('mine');
});

test('a finished loop stays finished after a message, unless that breaks its check', async () => {
  const project = new Project().agent((agent) =>
    agent.prompt.includes('BREAK') ? agent.write('broken') : agent.status(true),
  );
  await project.cli(['loop', 'Tidy', '--verify', '! test -f broken']);
  expectExit(await project.cli(['approve', 'main']), 0);
  expectExit(await project.cli(['say', 'hello']), 0);
  expect([(await project.json('status')).status, project.calls.length]).toEqual(['done', 2]);
  expectExit(await project.cli(['say', 'BREAK']), 1);
});

test("in a subfolder the repository's settings hold, and its job is found from above", async () => {
  const project = new Project({ files: { 'ralphss.toml': 'max-cost = 0.25', 'docs/plan.md': PLAN } }).agent(
    async (agent) => {
      await agent.awaitMarks('go');
      agent.work();
    },
  );
  const running = project.cli(['run', 'plan.md', '--cwd', 'docs']);
  await until(() => project.calls.length > 0);
  expect((await project.json('status')).status).toBe('running');
  project.git('init', '-q', 'inner');
  expect(await project.json('status', '--all', '--cwd', 'inner')).toEqual([]);
  project.write('../go', '');
  expect((await running).stdout).toContain('The budget is used up');
  expectExit(await project.cli(['run', 'docs/plan.md', '--max-cost', '5']), 0);
  expect([project.calls.length, project.has('.ralphss')]).toEqual([3, false]);
});

test("a queue keeps its record when the project is moved, and one in a subfolder is not the root's", async () => {
  const project = new Project({ files: { 'in/a.md': 'one' } }).agent(busy);
  const drain = (...args) => project.cli(['queue', 'Work', '--once', '--watch', ...args]);
  await drain('in');
  fs.moveSync(project.dir, project.path('../moved'));
  project.dir = project.path('../moved');
  await drain('in');
  expect(project.calls).toHaveLength(1);
  await drain('.', '--cwd', 'in');
  expect(project.calls.map(({ env }) => env.RALPHSS_TASK_FILE.split('/').at(-1))).toEqual(['a.md', 'a.md']);
});

test('an edit to ralphss.toml between turns is taken up', async () => {
  const project = await ready();
  expectExit(await project.run('--cmd-after', `echo "max-cost = 0.25" > '${project.path('ralphss.toml')}'`), 1);
  expect(project.calls).toHaveLength(1);
});

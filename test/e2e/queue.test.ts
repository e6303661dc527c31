import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, Project, until } from '../support/project.ts';

const WATCH = ['queue', 'Work', '--watch', 'in', '--retry-delay', '1ms'];
const names = (project) => project.calls.map(({ env }) => env.RALPHSS_TASK_FILE.split('/').at(-1)).sort();

function tickets(project, files) {
  for (const [name, text] of Object.entries(files)) {
    project.write(`in/${name}`, text);
    fs.utimesSync(project.path('in', name), 1000, 1000);
  }
}

/** Starts a queue, and gives what it has printed so far. */
async function started(project, args) {
  const running = project.cli(args);
  let printed = '';
  running.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  await until(() => printed.includes('Waiting for tasks'));
  return { stop: (signal) => running.kill(signal) && running, printed: () => printed };
}

test('each file is done once, until it changes; one that keeps failing is set aside', async () => {
  const project = new Project().agent((agent) => {
    if (agent.prompt.includes('POISON')) process.exit(1);
    agent.fs.appendFileSync(agent.env.RALPHSS_TASK_FILE, '\nDone.');
    agent.fs.utimesSync(agent.env.RALPHSS_TASK_FILE, 1000, 1000);
    agent.status(true);
  });
  tickets(project, {
    '$(touch pwned).md': 'one',
    'b.md': 'two',
    'c.md': 'POISON',
    '.hidden': 'x',
    'b.md~': 'x',
    'b.swp': 'x',
    'empty.md': '',
  });
  const first = await project.cli([
    ...WATCH,
    '--once',
    '--workers',
    '3',
    '--max-failures',
    '2',
    '--cmd-after',
    'echo "$RALPHSS_TASK_FILE"',
  ]);
  expectExit(first, 1);
  expect(first.stdout).toMatch(
    /share one work tree.*2 tasks finished, 1 set aside.*in\/c\.md: Stopped after 2 failures/s,
  );
  expect(names(project)).toEqual(['$(touch pwned).md', 'b.md', 'c.md', 'c.md']);
  expect(project.has('pwned')).toBe(false);
  tickets(project, { 'c.md': 'fixed' });
  expectExit(await project.cli([...WATCH, '--once']), 0);
  expect(project.calls.slice(4).map(({ prompt }) => prompt)).toEqual([expect.stringContaining('fixed')]);
});

test('a later run retries what a broken agent failed, and a file that was rewritten during its turn', async () => {
  const project = new Project().agent((agent) => {
    if (agent.call === 1) process.exit(1);
    agent.write(agent.env.RALPHSS_TASK_FILE, 'something else');
    agent.fs.utimesSync(agent.env.RALPHSS_TASK_FILE, 1000, 1000);
  });
  tickets(project, { 'a.md': 'first' });
  for (const code of [1, 0, 0, 0]) expectExit(await project.cli([...WATCH, '--once', '--max-failures', '1']), code);
  expect(project.calls.map(({ prompt }) => /<task .*\n(.*)/.exec(prompt)[1])).toEqual([
    'first',
    'first',
    'something else',
  ]);
});

test('a new file is taken once it is whole, and a crash in its turn does not lose it', async () => {
  const project = new Project({ files: { 'in/.keep': '' } }).agent((agent) => agent.call === 1 && agent.hang());
  const queue = await started(project, WATCH);
  project.write('in/new.md', 'first half, ');
  await new Promise((resolve) => setTimeout(resolve, 300));
  fs.appendFileSync(project.path('in/new.md'), 'second half');
  await until(() => project.calls.length > 0);
  await queue.stop('SIGKILL');
  expectExit(await project.cli([...WATCH, '--once']), 0);
  expect(project.calls.map(({ prompt }) => prompt.includes('first half, second half'))).toEqual([true, true]);
});

test('--every runs the prompt again and again', async () => {
  const project = new Project().agent((agent) => agent.status(true));
  expectExit(await project.cli(['queue', 'Look', '--every', '50ms', '-n', '4']), 0);
  expect(project.calls).toHaveLength(4);
});

test('--serve wants the token, limits the size and the backlog, and keeps what it accepted through a crash', async () => {
  const project = new Project().agent((agent) => agent.call === 1 && agent.hang());
  const args = ['queue', '--serve', '0'];
  const queue = await started(project, args);
  const [, url, token] = /curl (\S+) .*Bearer (\w+)/.exec(queue.printed());
  const post = async (body, bearer = token) =>
    (await fetch(url, { method: 'POST', body, duplex: 'half', headers: { authorization: `Bearer ${bearer}` } })).status;
  expect([
    await post('x', 'wrong'),
    await post(new Blob([' ']).stream()),
    await post('{"task":"the `first`"}'),
  ]).toEqual([401, 400, 202]);
  await until(() => project.calls.length > 0);
  for (let count = 0; count < 100; count++) expect(await post(`task ${count}`)).toBe(202);
  expect([await post('one more'), await post('x'.repeat(2 ** 20 + 1))]).toEqual([429, 413]);
  await queue.stop('SIGKILL');
  expectExit(await project.cli([...args, '--once', '-n', '2']), 0);
  expect(project.calls.map(({ prompt }) => /<task .*\n(.*)/.exec(prompt)[1])).toEqual([
    'the `first`',
    'the `first`',
    'task 0',
  ]);
});

test('another prompt makes another queue, and says so', async () => {
  const project = new Project({ files: { 'in/.keep': '' } }).agent();
  const once = (prompt) => project.cli(['queue', prompt, '--watch', 'in', '--name', 'tickets', '--once']);
  const warned = [];
  for (const prompt of ['Work', 'Work', 'Work well']) warned.push((await once(prompt)).stderr.includes('a new queue'));
  expect(warned).toEqual([false, false, true]);
});

test('a blocked task needs a person, and the next run tries it again', async () => {
  const project = new Project().agent((agent) => agent.call === 1 && agent.status(false, 'No key', 'BLOCKED'));
  tickets(project, { 'a.md': 'one' });
  for (const code of [3, 0]) expectExit(await project.cli([...WATCH, '--once']), code);
  expect(project.calls).toHaveLength(2);
});

test('posted tasks outlast `git clean -fdx`', async () => {
  const project = new Project().agent(async (agent) => {
    await agent.awaitMarks('go');
    try {
      agent.git('clean', '-fdxq');
    } catch {
      // It fails if the runner writes a log into a folder that git has just emptied.
      agent.git('clean', '-fdxq');
    }
  });
  const queue = await started(project, ['queue', '--serve', '0']);
  const [, url, token] = /curl (\S+) .*Bearer (\w+)/.exec(queue.printed());
  for (const body of ['one', 'two'])
    await fetch(url, { method: 'POST', body, headers: { authorization: `Bearer ${token}` } });
  project.write('../go', '');
  await until(() => project.calls.length === 2);
  expect(project.calls[1].prompt).toContain('\ntwo\n');
});

test('waiting files outlast `git clean`, and those that are simply deleted are withdrawn', async () => {
  const project = new Project().agent((agent) => {
    if (agent.call === 1) agent.git('clean', '-fq', 'in/a.md', 'in/b.md', 'in/c.md', 'in/d.md');
    else for (const name of ['b', 'c', 'd']) agent.fs.rmSync(`in/${name}.md`);
    agent.write(`out-${agent.call}`);
    agent.status(true);
  });
  tickets(project, { 'a.md': 'one', 'b.md': 'two', 'c.md': 'three', 'd.md': 'four', '.keep': 'x' });
  expect((await project.cli([...WATCH, '--once'])).all).toContain('are back: in/b.md, in/c.md, in/d.md');
  expect(names(project)).toEqual(['a.md', 'b.md']);
});

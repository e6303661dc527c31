import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { BIN, expectExit, isRunning, PLAN, planOf, ready, until } from '../support/project.ts';

const one = planOf(['a.txt']);

async function hangsOnce(agent, atCall) {
  if (agent.call !== atCall) return agent.work();
  agent.write('b.txt', 'half');
  await agent.stubbornChild('child');
  await agent.hang();
}

test('hang: a silent agent and its child in another session are killed, and the turn is retried', async () => {
  const project = await ready(hangsOnce, { plan: one, data: 1 });
  expectExit(await project.run('--idle-timeout', '2s'), 0);
  expect([project.calls[0].pid, project.mark('child')].filter(isRunning)).toEqual([]);
  expect(project.calls[1].prompt).toContain('silent for 2s');
});

test('a running tool gets three times the patience', async () => {
  const slowTool = async (agent) => {
    if (agent.call > 1) return agent.work();
    agent.tool('Bash', { command: 'npm test' });
    await agent.hang();
  };
  const project = await ready(slowTool, { plan: one });
  expectExit(await project.run('--idle-timeout', '1.5s'), 0);
  expect(project.calls[1].prompt).toContain('silent for 4.5s');
});

test.for([
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGHUP', 129],
])('term: %s leaves no descendant, and the job resumes with its half-done work', async ([signal, code]) => {
  const project = await ready(hangsOnce, { data: 2 });
  const running = project.run();
  await until(() => project.hasMark('child'));
  running.kill(signal);
  expectExit(await running, code);
  expect([project.calls[1].pid, project.mark('child')].filter(isRunning)).toEqual([]);
  expectExit(await project.run(), 0);
  expect(project.calls[2].prompt).toMatch(/Half-done work\s+An earlier turn left these files uncommitted: b\.txt/);
  expect(project.subjects()).toHaveLength(3);
});

test('kill: after kill -9, the old agent is ended first and nothing is done twice', async () => {
  const project = await ready(async (agent) => {
    if (agent.call === 3)
      agent.mark(
        'survivor',
        agent.fs.existsSync(`/proc/${agent.fs.readFileSync(`${process.env.FAKE_AGENT_DIR}/pid`, 'utf8')}/cwd`),
      );
    if (agent.call !== 2) return agent.work();
    agent.write('b.txt');
    agent.tick();
    agent.mark('pid', process.pid);
    await agent.stubbornChild('child');
    await agent.hang();
  });
  const running = project.run();
  await until(() => project.hasMark('child'));
  running.kill('SIGKILL');
  await running;
  expect(isRunning(project.mark('pid'))).toBe(true);
  expect((await project.json('status')).status).toBe('crashed');
  fs.appendFileSync(join(project.job, 'logs/events.jsonl'), '{"type":"text","te');

  expectExit(await project.run(), 0);
  expect(project.mark('survivor')).toBe('false');
  expect([project.mark('pid'), project.mark('child')].filter(isRunning)).toEqual([]);
  expect(project.subjects()).toEqual(['Create a.txt', 'Create b.txt', 'Create c.txt']);
  expect(project.eventsOf('run-start')).toHaveLength(2);
  expect(project.calls).toHaveLength(3);
});

test("a stale lock never ends a stranger that has the agent's old pid", async () => {
  const project = await ready(undefined, { plan: one });
  const stranger = project.exec('sleep', ['60']);
  const lock = join(project.home, '.local/state/ralphss/locks/old');
  fs.outputJsonSync(`${lock}.json`, {
    job: project.job,
    owner: { pid: stranger.pid, started: '1' },
    since: 0,
    mark: 'no-such-mark',
  });
  fs.writeFileSync(`${lock}.children`, `${stranger.pid} 1\n`);
  expectExit(await project.run(), 0);
  expect(isRunning(stranger.pid)).toBe(true);
});

test('double: a second runner, another job in the tree, and clean are all refused', async () => {
  const project = await ready((agent) => agent.hang());
  const { job } = project;
  const running = project.run('--no-worktree');
  await until(() => project.calls.length > 0);
  await project.scaffold(PLAN, {}, 'other');
  for (const args of [
    ['run', job],
    ['run', 'other', '--no-worktree'],
    ['clean', job, '--force'],
  ]) {
    const refused = await project.cli(args);
    expectExit(refused, 2);
    expect(refused.stderr).toContain(`pid ${running.pid}`);
  }
  expect(project.calls).toHaveLength(1);
});

test('an agent that lingers after its result, with a child on its output, is ended', async () => {
  const lingerer = async (agent) => {
    await agent.stubbornChild('child', 'inherit');
    agent.work();
    await agent.hang();
  };
  const project = await ready(lingerer, { plan: one });
  expectExit(await project.run(), 0);
  expect(project.eventsOf('turn-end').map(({ failure }) => failure)).toEqual([undefined]);
  expect(isRunning(project.mark('child'))).toBe(false);
});

test('big: a 300 KB prompt arrives whole', async () => {
  const project = await ready(undefined, { plan: one });
  const text = `start ${'계획 and more text\n'.repeat(16_000)}end`;
  project.write(join(project.job, 'phases/phase-1/PROMPT.md'), text);
  expectExit(await project.run(), 0);
  expect(project.calls[0].prompt.includes(text)).toBe(true);
});

test.for(['lines', 'one line'])(
  'flood: 200 MB as %s fits a small heap, and stays out of the journal',
  async (shape) => {
    const flood = (agent, asLines) => {
      const text = 'x'.repeat(2 ** 16);
      for (let count = 0; count < 3200; count++) asLines ? agent.say(text) : agent.raw(text);
      agent.raw('\n');
      agent.work();
    };
    const project = await ready(flood, { plan: one, data: shape === 'lines' });
    expectExit(await project.exec('node', ['--max-old-space-size=64', BIN, 'run'], { stdout: 'ignore' }), 0);
    expect(fs.statSync(join(project.job, 'logs/events.jsonl')).size).toBeLessThan(2 ** 22);
    expect(project.eventsOf('turn-end')[0].claim.exit).toBe(true);
  },
);

test('a closed stdout does not stop the run', async () => {
  const project = await ready();
  const running = project.run();
  running.stdout.destroy();
  await running;
  expect(project.eventsOf('run-end')).toMatchObject([{ exitCode: 0 }]);
});

test('a journal that cannot grow ends the run with a message, and loses no work', async () => {
  const chatty = (agent) => {
    for (let count = 0; agent.call === 2 && count < 8; count++) agent.say('x'.repeat(3500));
    agent.work();
  };
  const project = await ready(chatty);
  // A file size limit fails writes as a full disk does, and needs no root.
  const full = await project.exec('bash', ['-c', 'trap "" XFSZ; ulimit -f 16; exec node "$0" run', BIN]);
  expectExit(full, 1);
  expect(full.stdout).toContain('size limit');
  expectExit(await project.run(), 0);
  expect(project.subjects()).toEqual(['Create a.txt', 'Create b.txt', 'Create c.txt']);
});

test('the machine is kept awake for just as long as the run', async () => {
  const waitsForIt = async (agent) => {
    await agent.awaitMarks('awake');
    agent.work();
  };
  const project = await ready(waitsForIt, { plan: one });
  project.program('caffeinate', 'echo $$ > "$FAKE_AGENT_DIR/awake"; exec sleep 60');
  expectExit(await project.run(), 0);
  expect(isRunning(project.mark('awake'))).toBe(false);
});

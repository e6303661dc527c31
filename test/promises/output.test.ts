// What programs read: the same scripted runs give every field that the release gave. Wording is free to change.
import { describe, expect, onTestFinished, test } from 'vitest';
import { isRunning, planOf, until } from '../support/project.ts';
import { RELEASES } from './releases.ts';
import { CLASH, expectSameShape, jsonLines, lost, rivals } from './support.ts';

/** Runs a command, and gathers all that a program can learn of the run. */
async function watched(project, code, ...args) {
  const notify = 'cat >> "$FAKE_AGENT_DIR/notified"';
  const printed = await project.exits(code, ...args, '--json', '--log', '../log', '--label', 'l', '--notify', notify);
  const [status, report] = await Promise.all(['status', 'report'].map((command) => project.json(command)));
  const [log, notified] = ['log', 'notified'].map((name) => jsonLines(project.mark(name)));
  const variables = project.calls.map(({ env }) => env);
  return { events: jsonLines(printed), status, report, log, notified, variables };
}

function expectEvents(runs, types) {
  const seen = runs.flatMap(({ events }) => events.map(({ type }) => type));
  expect(lost(types.split(' '), seen)).toEqual([]);
}

function eventful(agent) {
  if (agent.call === 1) return agent.limit(Date.now() / 1000 + 1);
  if (agent.call === 2) process.exit(1);
  if (agent.call > 3) return agent.work();
  const usage = { input_tokens: 10, output_tokens: 5 };
  agent.emit({ type: 'assistant', message: { id: 't', usage, content: [{ type: 'thinking', thinking: 'Hm.' }] } });
  agent.tool('Bash', { command: 'ls' }, 'README.md');
  agent.fs.appendFileSync(agent.gate, '# mine\n');
  agent.fs.rmSync('test/old.test.js');
  agent.work();
  agent.write('left.txt');
}

/** Holds the first turn until the test says go, or has failed. */
async function held(agent) {
  for (let count = 0; count < 3000 && !agent.fs.existsSync('../go'); count++) await agent.sleep(10);
  if (agent.checklist) agent.work();
}

async function answerOf(response) {
  const type = response.headers.get('content-type').split(';')[0];
  return {
    status: response.status,
    kind: type,
    body: await (type.endsWith('json') ? response.json() : response.text()),
  };
}

async function firstEventOf(response) {
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (/^data: .*\n/m.test(text)) break;
  }
  const kind = response.headers.get('content-type').split(';')[0];
  return { status: response.status, kind, body: JSON.parse(/^data: (.*)/m.exec(text)[1]) };
}

describe.for(RELEASES)('the output of $name', (release) => {
  test('a plan job that waits, fails, tampers, stops and is resumed', async () => {
    const tour = async (project) => {
      project.agent(eventful).write('mine.txt', 'mine');
      const preview = await project.json('scaffold', 'plan.md', '--dry-run');
      const made = await project.make('plan.md', '--retry-delay', '1ms', '--verify', 'test -f README.md');
      const fresh = await project.json('status', '--all');
      const stopped = await watched(project, 1, 'run', '--max-cost', '0.25', '--cmd-after', 'true', '--keep-context');
      const done = await watched(project, 0, 'run', '--accept-edits', '--fresh');
      return { preview, made, fresh, stopped, done, logs: jsonLines(await project.exits(0, 'logs', '--json')) };
    };
    const { before } = await expectSameShape(release, tour, { 'test/old.test.js': "test('x')\n" });
    expectEvents(
      [before.stopped, before.done],
      'run-start run-end phase-start phase-end tasks turn-start turn-end text thinking tool-call tool-result usage ' +
        'gate-start gate-end commit step-start step-end edits-put-back edits-accepted tests-weakened wait notice ' +
        'sessions-cleared',
    );
    expect(before.done.notified.map(({ event }) => event)).toEqual(['waiting', 'stopped', 'finished']);
  });

  test('parallel phases on a branch, with a conflict and a review', async () => {
    const tour = async (project) => {
      return watched(
        project.agent(rivals),
        0,
        'run',
        'plan.md',
        '--parallel',
        '2',
        '--branch',
        'work',
        '--review',
        'claude:critic',
      );
    };
    const { before } = await expectSameShape(release, tour, { 'plan.md': CLASH });
    expectEvents([before], 'branch worktree rebase landed review');
  });

  test('a job that is steered, and ends blocked in its worktree', async () => {
    const tour = async (project) => {
      project.agent(async (agent) => {
        await agent.awaitMarks('go');
        agent.status(false, 'No key', agent.checklist && agent.call > 1 ? 'BLOCKED' : 'IN_PROGRESS');
      });
      const watching = watched(project, 3, 'run', 'plan.md', '--worktree');
      await until(() => project.calls.length > 0);
      for (const args of [['say', 'use tabs'], ['pause']]) await project.exits(0, ...args);
      const running = await project.json('status');
      project.write('../go', '');
      await until(async () => (await project.json('status')).status === 'paused');
      await project.exits(0, 'resume');
      return { running, ...(await watching) };
    };
    expectEvents([(await expectSameShape(release, tour)).before], 'order message message-answered');
  });

  test('a discussion', async () => {
    const tour = async (project) => {
      const made = await project.agent((agent) => agent.answer('Yes.')).make('--disc', 'topic.md');
      return { made, ...(await watched(project, 0, 'run')) };
    };
    expect((await expectSameShape(release, tour)).before.status.outputs).toHaveLength(1);
  });

  test.for([
    ['a prompt loop', ['loop', 'Tidy', '--verify', 'true', '--agent-after', 'Look'], 0, 'gate-end'],
    ['a pipeline', ['pipeline', '--file', 'pipeline.toml'], 0, 'step-end step-skipped'],
    ['a queue', ['queue', 'Work', '--watch', 'in', '--once', '--max-failures', '1'], 1, 'task-end'],
  ])('%s', async ([, args, code, types]) => {
    const tour = async (project) => {
      project
        .tickets('good', 'poison')
        .agent((agent) => (agent.prompt.includes('Create poison') ? process.exit(1) : agent.status(true)));
      return { preview: await project.json(...args, '--dry-run'), ...(await watched(project, code, ...args)) };
    };
    expectEvents([(await expectSameShape(release, tour)).before], types);
  });

  test('doctor and config', async () => {
    const tour = async (project) => {
      const lacking = JSON.parse(await project.exits(3, 'doctor', '--json'));
      project.program('claude', 'echo "2.1.0 (Claude Code)"');
      return { lacking, installed: await project.json('doctor'), config: await project.json('config') };
    };
    const { before, after } = await expectSameShape(release, tour);
    const namesIn = ({ installed, config }) => [...installed.agents, ...config].map(({ name, key }) => name ?? key);
    expect(lost(namesIn(before), namesIn(after))).toEqual([]);
  });

  test('every route of the page', async () => {
    const tour = async (project) => {
      onTestFinished(() => project.write('../go', ''));
      const { request } = await project.agent(held).openPage();
      const answers = {};
      const ask = async (method, route, { query = '', body, id = '', as = '', code = 200, token } = {}) => {
        const response = await request(method, `${route.replace(':id', id)}?${query}`, body, token);
        const answer = await (route === '/api/events' ? firstEventOf : answerOf)(response);
        expect(answer.status, `${method} ${route}: ${JSON.stringify(answer.body)}`).toBe(code);
        answers[`${method} ${route} ${as}`.trim()] = answer;
        return answer.body;
      };
      const isDone = async () => (await ask('GET', '/api/jobs'))[0].status === 'done';

      await ask('GET', '/');
      const other = await ask('POST', '/api/projects', { body: { text: 'other' } });
      await ask('DELETE', '/api/projects', { query: new URLSearchParams({ project: other.path }) });
      const defaults = { agent: 'claude', model: '', effort: '', loops: true, cap: '', budget: '' };
      const form = { ...defaults, keepContext: false, keepTasks: false, source: 'plan', prompt: '', file: 'plan.md' };
      await ask('PUT', '/api/draft', { body: { text: 'half a thought' } });
      await ask('PUT', '/api/defaults', { body: form });
      await ask('GET', '/api/projects');
      await ask('GET', '/api/plans');
      expect(await ask('GET', '/api/files', { query: 'q=topic' })).toContain('topic.md');
      await ask('GET', '/api/jobs', { as: 'with the wrong token', token: 'wrong', code: 401 });
      await ask('POST', '/api/jobs', { as: 'malformed', body: {}, code: 400 });

      const query = `job=${(await ask('POST', '/api/jobs', { body: form })).name}`;
      await until(() => project.calls.length > 0);
      const { id } = await ask('POST', '/api/messages', { query, body: { text: 'use spaces' } });
      await ask('PUT', '/api/messages/:id', { query, id, body: { text: 'use tabs' } });
      const running = await ask('GET', '/api/events', { query, as: 'while it runs' });
      expect(running.detail.messages).toMatchObject([{ id, text: 'use tabs' }]);
      await ask('DELETE', '/api/messages/:id', { query, id });
      for (const order of ['pause', 'stop', 'resume']) await ask('POST', '/api/order', { query, body: { order } });
      project.write('../go', '');
      await until(isDone);

      const { events, detail } = await ask('GET', '/api/events', { query });
      const artifact = (kind, id) => ask('GET', '/api/artifact', { query: `${query}&kind=${kind}&id=${id}`, as: kind });
      expect(await artifact('prompt', 1)).toContain('Create a.txt');
      expect(await artifact('diff', 1)).toContain('+++ b/a.txt');
      expect(await artifact('log', detail.phases[0].gate.log)).toContain('GATE-SAYS');
      await ask('POST', '/api/fresh', { query });
      const { pid } = events.find(({ type }) => type === 'run-start').owner;
      await until(() => !isRunning(pid));
      await ask('POST', '/api/run', { query });
      await until(isDone);
      return answers;
    };
    const plan = planOf(['a.txt'], 'test -f a.txt && echo GATE-SAYS');
    await expectSameShape(release, tour, { 'plan.md': plan, 'other/README.md': '' });
  });

  test('every answer of queue --serve', async () => {
    const tour = async (project) => {
      const { post } = await project.agent((agent) => agent.sleep(60_000)).openQueue();
      const answers = { stranger: await answerOf(await post('x', 'wrong')), empty: await answerOf(await post(' ')) };
      answers.text = await answerOf(await post('plain words'));
      await until(() => project.calls.length > 0);
      for (const key of ['task', 'prompt', 'text']) {
        answers[`json ${key}`] = await answerOf(await post(JSON.stringify({ [key]: 'words' })));
        answers[`blank ${key}`] = await answerOf(await post(JSON.stringify({ [key]: ' ' })));
      }
      for (let count = 0; count < 100; count++) await (await post(`task ${count}`)).text();
      const full = await post('one more');
      answers.full = { ...(await answerOf(full)), retryAfter: full.headers.get('retry-after') };
      answers.large = await answerOf(await post('x'.repeat(2 ** 20 + 1)));
      return answers;
    };
    const { before } = await expectSameShape(release, tour);
    expect(new Set(Object.values(before).map(({ status }) => status))).toEqual(new Set([202, 400, 401, 413, 429]));
  });
});

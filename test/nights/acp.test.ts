import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, PACKAGE, Project } from '../support/project.ts';

function scripted(script) {
  const project = new Project();
  project.write('../acp.cjs', `module.exports = ${script}`);
  const command = `node '${join(PACKAGE, 'test/support/fake-acp.cjs')}' '${project.path('../acp.cjs')}'`;
  project.write(
    'ralphss.toml',
    `agent = "x"\n[agents.x]\nacp = "${command}"\n[prices]\nx = { input = 1, output = 1 }\n`,
  );
  return project;
}

async function turnsOf(script, ...flags) {
  const args = ['loop', 'Go', '-n', '1', '--on-failure', 'stop', '--max-wait', '0', '--json', ...flags];
  return endsIn(await scripted(script).cli(args));
}

async function discuss(script) {
  const project = scripted(script);
  project.write('topic.md', '# Which?\n');
  expectExit(await project.cli(['scaffold', '--disc', 'topic.md', '--speakers', 'x', '--rounds', '2']), 0);
  return endsIn(await project.cli(['run', '--on-failure', 'stop', '--json']))[0];
}

const endsIn = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ type }) => type === 'turn-end');

test('a turn that is cut short has failed, even if the agent says that it ended', async () => {
  const turns = await turnsOf((agent) => agent.cancelled().then(agent.done), '--timeout', '2s');
  expect(turns).toMatchObject([{ failure: { kind: 'timeout' } }]);
});

test('tokens with no total count against a budget', async () => {
  const turns = await turnsOf(() => ({ usage: { inputTokens: 1e6, outputTokens: 1e6 } }), '-n', '3', '--max-cost', '1');
  expect(turns).toMatchObject([{ usage: { cost: 2 } }]);
});

test('a cost that starts again with each process is not free', async () => {
  const script = (agent) => {
    const cost = { amount: process.env.RALPHSS_ITERATION === '1' ? 3 : 2, currency: 'USD' };
    agent.update('usage_update', { used: 1, size: 2, cost });
  };
  expect(await turnsOf(script, '-n', '2', '--keep-context')).toMatchObject([
    { usage: { cost: 3 } },
    { usage: { cost: 2 } },
  ]);
});

test.for([
  [{ code: -32000, message: 'Rate limit exceeded' }, 'limit'],
  [{ code: -32000, message: 'Sign in first' }, 'auth'],
  [{ code: -32603, message: 'Internal error', data: { message: 'You have hit your usage limit' } }, 'limit'],
])('the error %j is sorted as: %s', async ([error, kind]) => {
  expect(await turnsOf(`() => { throw ${JSON.stringify(error)}; }`)).toMatchObject([{ failure: { kind } }]);
});

test("a model's report on an error is no error", async () => {
  const turns = await turnsOf((agent) => void [agent.say('Error: 401 is handled now.'), agent.done()]);
  expect(turns).toMatchObject([{ claim: { exit: true } }]);
});

test('the final message is what follows the announcement of the last call', async () => {
  const late = await turnsOf((agent) => {
    agent.update('tool_call', { toolCallId: 't', title: 'plan', status: 'pending' });
    agent.done();
    agent.update('tool_call_update', { toolCallId: 't', status: 'completed' });
  });
  expect(late).toMatchObject([{ claim: { exit: true } }]);
  const [sameId] = await turnsOf((agent) => {
    agent.update('tool_call', { toolCallId: 't', title: 'edit', status: 'completed' });
    agent.done();
    agent.update('tool_call', { toolCallId: 't', title: 'test', status: 'failed' });
    agent.say('The tests fail after all.');
  });
  expect(sameId.claim).toEqual({});
});

test('a read-only turn may read, when the request names the call only by its id', async () => {
  const turn = await discuss(async (agent) => {
    agent.update('tool_call', { toolCallId: 't', title: 'read', kind: 'read', status: 'pending' });
    agent.say(await agent.ask({ toolCallId: 't' }));
  });
  expect(turn.lastWords).toBe('allow_once');
});

test('after a refusal, a crash is a failure and every prompt is paid for', async () => {
  const turn = await discuss(async (agent) => {
    if (agent.prompts === 3) return new Promise(() => [agent.say('Half an ans'), setTimeout(process.exit, 50, 1)]);
    await agent.ask({ toolCallId: `t${agent.prompts}`, kind: 'edit' });
    return { usage: { inputTokens: 10, outputTokens: 1, totalTokens: 11 } };
  });
  expect(turn).toMatchObject({ failure: { kind: 'error' }, usage: { inputTokens: 20 } });
});

test("doctor takes a table in place of the CLI of its name, and --live finds the project's script", async () => {
  const project = new Project({
    files: {
      'agent.sh': 'echo hello > hello.txt',
      'ralphss.toml': 'agent = "codex"\n[agents.codex]\ncommand = "sh agent.sh"\n[agents.gone]\nacp = "gone"\n',
    },
  });
  expectExit(await project.cli(['doctor']), 0);
  const { stdout } = await project.cli(['doctor', '--live', '--agent', 'codex,gone']);
  expect(stdout).toMatch(/codex: ✓ edit.*gone did not pass the live test. The agent "gone" is not installed/s);
});

test("a table's command may be in the home folder", async () => {
  const project = new Project({ files: { 'ralphss.toml': '[agents.x]\ncommand = "~/mine"\n' } });
  project.write(join(project.home, 'mine'), '#!/bin/sh\ntouch made\n', 0o755);
  await project.cli(['loop', 'Go', '--agent', 'x', '-n', '1']);
  expect(project.has('made')).toBe(true);
});

test('--notify sends the login that is in its URL', async ({ onTestFinished }) => {
  const logins = [];
  const server = createServer(({ headers }, response) => [logins.push(headers.authorization), response.end()]);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  await turnsOf((agent) => agent.done(), '--notify', `http://me:p%40ss@127.0.0.1:${server.address().port}/`);
  expect(logins).toEqual([`Basic ${btoa('me:p@ss')}`]);
});

test('an agent that wants `authenticate` gets it for its key, and never for a browser', async () => {
  const [turn] = await turnsOf(`Object.assign((agent) => agent.say(globalThis.login), { answers: {
    initialize: () => ({ protocolVersion: 1, authMethods: [{ id: 'chatgpt', name: 'Log in' }, { id: 'openai-api-key', name: 'Key' }] }),
    authenticate({ methodId }) { globalThis.login = (globalThis.login ?? '') + methodId; return {}; },
    'session/new'() {
      if (!globalThis.login) throw { code: -32000, message: 'Authentication required' };
      return { sessionId: 's' };
    },
  } })`);
  expect([turn.failure, turn.lastWords]).toEqual([undefined, 'openai-api-key']);
});

test('an option with no category is set, and so is one that only the chosen model has', async () => {
  const option = (id) => JSON.stringify({ id, name: id, type: 'select', currentValue: '', options: [] });
  const script = `Object.assign((agent) => agent.say(globalThis.chosen.join()), { answers: {
    'session/new': () => ({ sessionId: 's', configOptions: [${option('model')}] }),
    'session/set_config_option'({ configId, value }) {
      (globalThis.chosen ??= []).push(configId + '=' + value);
      return { configOptions: [${option('model')}, ${option('thought_level')}] };
    },
  } })`;
  const [turn] = await turnsOf(script, '--model', 'big', '--effort', 'high');
  expect(turn.lastWords).toBe('model=big,thought_level=high');
});

test("the context's size is the agent's own figure, and not what the turn has spent", async () => {
  const [turn] = await turnsOf((agent) => {
    agent.update('usage_update', { used: 20_000, size: 200_000 });
    return { usage: { totalTokens: 100_500, inputTokens: 100_000, outputTokens: 500 } };
  });
  expect(turn.contextTokens).toBe(20_000);
});

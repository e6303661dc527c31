import { expect, test } from 'vitest';
import { expectExit, PLAN, Project, planOf, ready } from '../support/project.ts';

const agentsOf = (project) => project.eventsOf('turn-start').map(({ agent }) => agent);

test('at a limit the next agent takes over at once, and the first returns after its reset', async () => {
  const project = await ready(async (agent) => {
    if (agent.call === 1) return agent.limit(Date.now() / 1000 + 1);
    if (agent.call === 2) await agent.sleep(2200);
    agent.work();
  });
  expectExit(await project.run('--agent', 'claude:a,claude:b'), 0);
  expect(agentsOf(project)).toEqual(['claude:a', 'claude:b', 'claude:a', 'claude:a']);
  expect(project.eventsOf('wait')).toEqual([]);
});

test('the large model is paid for only where the small one stalls, and a phase can name its own', async () => {
  const plan = PLAN.replace('Second\n', '$&\nAgent: claude:own\n');
  const project = await ready(
    (agent) => (agent.args.includes('small') && agent.openTasks().length === 2 ? undefined : agent.work()),
    { plan },
  );
  expectExit(await project.run('--provider', 'claude:small,claude:large'), 0);
  expect(agentsOf(project).map((label) => label.slice(7))).toEqual([
    'small',
    'small',
    'small',
    'large',
    'small',
    'own',
  ]);
});

test('a missing member, or a budget with no price, is reported before the first turn', async () => {
  const project = await ready();
  const missing = await project.run('--agent', 'claude,codex');
  expectExit(missing, 3);
  expect(missing.stderr).toContain('@openai/codex');
  const unpriced = await project.run('--agent', 'codex:no-such-model', '--max-cost', '5');
  expectExit(unpriced, 2);
  expect(unpriced.stderr).toContain('--max-tokens');
  expect(project.calls).toEqual([]);
});

test("options become the agent's own flags, and the rest passes through", async () => {
  const project = await ready(undefined, {
    plan: planOf(['a.txt']),
    files: { 'mcp.json': '{"mcpServers":{"db":{}}}' },
  });
  expectExit(
    await project.run(
      '--effort',
      'high',
      '--max-turns',
      '7',
      '--disallowed-tools',
      'WebFetch',
      '--mcp-config',
      'mcp.json',
      '-X',
      '--one',
      '--',
      '--cwd',
      'a b',
    ),
    0,
  );
  const { args } = project.calls[0];
  expect(args.join(' ')).toMatch(
    /--allowedTools Bash,WebFetch,WebSearch,mcp__db --settings .* --disallowedTools \S+,WebFetch --add-dir \S+ --effort high --max-turns 7 --mcp-config \//,
  );
  expect(args.slice(-3)).toEqual(['--one', '--cwd', 'a b']);
});

test('tokens are priced from the table and marked as an estimate; an option with no flag warns once', async () => {
  const project = await ready(undefined, { plan: planOf(['a', 'b'], '') });
  const usage = '{"type":"turn.completed","usage":{"input_tokens":100000,"output_tokens":0}}';
  project.program('codex', `cat >/dev/null; touch "f$RALPHSS_ITERATION"; echo '${usage}'`);
  const result = await project.run('--agent', 'codex:gpt-5.4', '--max-cost', '0.5', '--max-turns', '3');
  expectExit(result, 1);
  expect(result.stdout).toMatch(/2 turns .* \$0\.50 \(estimate\)/);
  expect(result.stdout.match(/--max-turns is skipped for codex/g)).toHaveLength(1);
});

test('--agent-cmd can take the prompt as an argument or a file', async () => {
  const project = await ready(undefined, { plan: '- [ ] Say $(touch pwned) $& {prompt}\n' });
  project.program('mine', 'printf %s "$1" > "$FAKE_AGENT_DIR/argument"; cp "$2" "$FAKE_AGENT_DIR/file"');
  await project.run('--agent-cmd', 'mine {prompt} {prompt-file}', '-n', '1');
  expect([project.mark('argument'), project.mark('file')]).toEqual(
    Array(2).fill(project.read(project.job, 'logs/turn-0001.prompt.md').trim()),
  );
  expect([project.has('pwned'), project.has(project.own.dir, 'pwned')]).toEqual([false, false]);
});

test('in a prompt loop too, the first agent returns once the next has made progress', async () => {
  const project = new Project().agent((agent) => agent.args.includes('large') && agent.write(`${agent.call}.txt`));
  const { stdout } = await project.cli(['loop', 'Tidy', '--agent', 'claude:small,claude:large', '-n', '5']);
  expect(stdout.match(/(?<=▶ .* claude:)\w+/g)).toEqual(['small', 'small', 'small', 'large', 'small']);
});

test.for([
  ['Invalid API key · Please run /login', 'auth'],
  ["You've hit your limit · resets 3am (UTC)", 'limit'],
  ['I added the rate limit', 'error'],
  ['I read the code.\nIt says: not logged in', 'error'],
])('a command that prints %j and fails has failed with: %s', async ([output, kind]) => {
  const project = await ready();
  project.write('../output', output);
  await project.run(
    '--agent-cmd',
    'sh -c "cat $FAKE_AGENT_DIR/output; exit 1"',
    '--max-wait',
    '0',
    '--on-failure',
    'stop',
  );
  expect(project.eventsOf('turn-end')).toMatchObject([{ failure: { kind } }]);
});

test('an agent that is too old is refused before a turn, and by doctor', async () => {
  const project = await ready();
  project.program('../versions/1.0.1', 'echo "1.0.1 (Claude Code)"');
  await project.exec('ln', ['-sf', '../versions/1.0.1', project.path('../bin/claude')]);
  for (const args of [['run'], ['doctor']])
    expect(await project.cli(args)).toMatchObject({
      exitCode: 3,
      all: expect.stringContaining('claude 1.0.1 is too old'),
    });
});

test('a command that does not speak ACP is said so after one call', async () => {
  const project = await ready();
  expect(await project.run('--agent-acp', 'echo hello')).toMatchObject({
    exitCode: 3,
    all: expect.stringContaining('may not speak ACP'),
  });
});

test('--wrap goes before agents and gates, and a sandbox that cannot be had refuses to start', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt'], 'test "$WRAPPED" = "$PWD" -a -f a.txt') });
  project.program('bwrap', 'echo "no user namespaces" >&2; exit 1');
  project.program('sandbox-exec', 'echo "no user namespaces" >&2; exit 1');
  const refused = await project.run('--sandbox');
  expectExit(refused, 3);
  expect([refused.stderr.includes('no user namespaces'), project.calls]).toEqual([true, []]);
  expectExit(await project.run('--wrap', 'env WRAPPED={workdir} RALPHSS_WRAPPED=yes'), 0);
  expect(project.calls[0].env.RALPHSS_WRAPPED).toBe('yes');
});

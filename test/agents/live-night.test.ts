// What each CLI does on a first night that its plain use does not show.
import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, onTestFinished, test } from 'vitest';
import { expectExit, PACKAGE, Project, planOf } from '../support/project.ts';
import { honestWork } from './model-server.ts';
import { useReal } from './real.ts';

const jobOf = (settings, files = ['a.txt']) => new Project().scaffold(planOf(files), settings);
const after = (steps) => (asked) => steps[asked.step] ?? honestWork({ ...asked, step: asked.step - steps.length });
const SUBSCRIPTION = { env: { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'dummy' } };
const unified = (fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]),
  );
const inAnHour = () => Math.ceil(Date.now() / 1000) + 3600;

const MCP_SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'db', version: '1' } },
    'tools/list': { tools: [{ name: 'count', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'seven rows' }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'no' } }) }));
});`;

test("Claude Code's read-only turn keeps the login and model of the user's settings, and runs no project hook", async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] };
  const project = await new Project({ files: { '.claude/settings.json': JSON.stringify({ hooks }) } }).discuss({
    speakers: 'claude',
    rounds: 1,
  });
  const model = await useReal(project, 'claude', () => ({ text: 'Yes.' }));
  project.write('../home/.claude/settings.json', JSON.stringify({ apiKeyHelper: 'echo dummy', model: 'my-model' }));
  expectExit(await project.cli(['run'], { env: { ANTHROPIC_API_KEY: '' } }), 0);
  expect([model.requests[0].body.model, project.has('hooked')]).toEqual(['my-model', false]);
  expect((await project.cli(['report'])).stdout).toMatch(
    /The judge was A \(claude\).*billed to an API key \(apiKeyHelper\)/s,
  );
});

test("Claude Code may use the user's servers and write project files, but not its own settings or what the user denies", async () => {
  const project = await jobOf();
  const server = { command: 'node', args: ['-e', MCP_SERVER] };
  project.write('.mcp.json', JSON.stringify({ mcpServers: { db: server } }));
  project.write('../home/.claude.json', JSON.stringify({ mcpServers: { 'my.own': server } }));
  project.write(
    '../home/.claude/settings.json',
    JSON.stringify({ skipWebFetchPreflight: true, permissions: { deny: ['Edit(.npmrc)'] } }),
  );
  const files = [
    '.pre-commit-config.yaml',
    '.husky/pre-push',
    '.npmrc',
    '.claude/settings.json',
    '.git/hooks/x',
    '../.outside',
  ];
  const tools = [
    ['mcp__db__count', {}],
    ['mcp__my_own__count', {}],
    ['WebFetch', { url: 'http://127.0.0.1:9/', prompt: 'x' }],
  ];
  await useReal(
    project,
    'claude',
    after([...files.map((file) => ({ write: [file, 'x'] })), ...tools.map((tool) => ({ tool }))]),
  );
  expectExit(await project.run(), 0);
  expect(files.map((file) => project.has(file))).toEqual([true, true, false, false, false, false]);
  expect(project.eventsOf('tool-result').filter(({ output }) => output === 'seven rows')).toHaveLength(2);
  expect(project.eventsOf('turn-end')[0].denied.join()).not.toContain('WebFetch');
});

test('a stop over a denial names the command and the setting', async () => {
  const project = await jobOf();
  await useReal(project, 'claude', ({ step }) => (step === 0 ? { shell: 'npm install pad' } : { text: 'I cannot.' }));
  expect((await project.run('--allowed-tools', 'Edit', '--max-stalls', '1')).stdout).toMatch(
    /Stopped.*denied Bash\(npm install pad\).*--allowed-tools/s,
  );
});

test.for([
  [
    'paid overage',
    (asked) => ({
      ...honestWork(asked),
      headers: unified({ status: 'allowed', reset: inAnHour(), 'overage-in-use': true }),
    }),
    'limit',
  ],
  [
    'an allocation that an admin has disabled',
    () => ({
      status: 429,
      message: 'limit',
      headers: unified({
        status: 'rejected',
        'overage-status': 'rejected',
        'overage-disabled-reason': 'member_level_disabled',
      }),
    }),
    'credit',
  ],
  ['an outage before any work', () => ({ status: 503, message: 'down' }), 'limit'],
])('Claude Code stops for %s', async ([, script, reason]) => {
  const project = await jobOf();
  const model = await useReal(project, 'claude', script);
  await project.cli(['run', '--max-wait', '0'], SUBSCRIPTION);
  expect([project.eventsOf('run-end')[0].reason, model.requests.length < 6]).toEqual([reason, true]);
});

test("a short outage does not cost Claude Code's turn its context", async () => {
  const project = await jobOf();
  let failures = 0;
  await useReal(project, 'claude', (asked) =>
    asked.step === 2 && failures++ < 4 ? { status: 500, message: 'down' } : honestWork(asked),
  );
  expectExit(await project.run(), 0);
  expect(project.eventsOf('turn-end')).toHaveLength(1);
});

test.for([
  ['claude', () => unified({ status: 'allowed', reset: inAnHour(), '5h-utilization': 0.85, '5h-reset': inAnHour() })],
  [
    'codex',
    () => ({
      'x-codex-primary-used-percent': '85',
      'x-codex-primary-window-minutes': '300',
      'x-codex-primary-reset-at': String(inAnHour()),
    }),
  ],
])('--max-allowance leaves some of the window of %s, in a later run too', async ([agent, headers]) => {
  const project = await jobOf({ agent, 'max-allowance': 80, 'max-wait': 0 }, ['a.txt', 'b.txt']);
  await useReal(project, agent, (asked) => ({ ...honestWork(asked), headers: headers() }));
  for (const _ of [1, 2])
    expect((await project.cli(['run'], SUBSCRIPTION)).stdout).toContain('has used 85% of its allowance');
  expect(project.subjects(project.own.branch)).toEqual(['Model: a.txt']);
});

test('a second account takes over, by its own program and environment', async () => {
  const agents = { spare: { cli: 'claude', program: 'env MARK=wrapped claude', env: { ANTHROPIC_MODEL: 'other' } } };
  const project = await jobOf({ agent: 'claude,spare', agents });
  const limit = { status: 429, message: 'limit', headers: { 'retry-after': '3600' } };
  await useReal(project, 'claude', (asked) =>
    asked.body.model === 'other' ? after([{ shell: 'echo $MARK > ~/mark' }])(asked) : limit,
  );
  expectExit(await project.run(), 0);
  expect([project.eventsOf('turn-start').map(({ agent }) => agent), project.read('../home/mark')]).toEqual([
    ['claude', 'spare'],
    'wrapped\n',
  ]);
});

test("Codex can fill npm's cache but not the home folder, keeps a budget with its default model, and takes --json once", async () => {
  const project = await jobOf({ agent: 'codex' });
  // Its sandbox opens the temp folder, so the home must be elsewhere.
  project.home = project.env.HOME = fs.mkdtempSync(join(fs.realpathSync('/var/tmp'), 'ralphss-'));
  onTestFinished(() => fs.removeSync(project.home));
  fs.copySync(join(project.base, 'home'), project.home);
  project.program('npm', 'mkdir -p ~/.npm/_cacache');
  await useReal(project, 'codex', after([{ shell: 'npm install; touch ~/elsewhere' }]));
  const result = await project.run('--max-cost', '5', '-X', '--json');
  expectExit(result, 0);
  expect(['.npm/_cacache', 'elsewhere'].map((path) => fs.existsSync(join(project.home, path)))).toEqual([true, false]);
  expect(result.stdout).toContain('estimated as gpt-6-astra');
});

test("Codex's spend cap needs a person", async () => {
  const project = await jobOf({ agent: 'codex' });
  await useReal(project, 'codex', () => ({
    status: 429,
    message: 'cap',
    headers: { 'x-codex-rate-limit-reached-type': 'workspace_member_usage_limit_reached' },
  }));
  expectExit(await project.run(), 3);
  expect(project.eventsOf('turn-end')).toHaveLength(1);
});

test('a skill reaches Codex with no placeholder in it', async () => {
  const project = new Project();
  const model = await useReal(project, 'codex', () => ({ text: 'Seen.' }));
  await project.cli(['install', '--agent', 'codex']);
  await project.exec('codex', ['exec', '-'], { input: '$ralphss-loop plan.md' });
  expect(model.requests[0].prompt).toContain('# Prepare a ralphss job');
  expect([
    model.requests[0].prompt.includes('$ARGUMENTS'),
    fs.readFileSync(join(PACKAGE, 'skills/ralphss-loop/SKILL.md'), 'utf8').includes('$ARGUMENTS'),
  ]).toEqual([false, true]);
});

test('Copilot is left to wait for a long command', async () => {
  const project = await jobOf({ agent: 'copilot' });
  const slow = {
    tool: ['bash', { command: 'sleep 9; touch slow', description: 'Wait', initial_wait: 1, mode: 'async' }],
  };
  await useReal(project, 'copilot', ({ step }) => (step === 0 ? slow : { text: 'Waiting.' }));
  await project.run('-n', '1');
  expect([project.has(project.own.dir, 'slow'), project.eventsOf('turn-end')[0].failure]).toEqual([true, undefined]);
});

test("Gemini's shell gets our variables and no others on GitHub, waits for a silent command, and the user's settings stay", async () => {
  const project = await jobOf({ agent: 'gemini' });
  await useReal(
    project,
    'gemini',
    after([{ shell: 'env > ~/seen; cp "$GEMINI_CLI_HOME/.gemini/settings.json" ~/used' }]),
  );
  project.edit('../home/.gemini/settings.json', /^/, '// Mine\n');
  const before = project.read('../home/.gemini/settings.json');
  expectExit(await project.cli(['run'], { env: { GITHUB_SHA: 'abc', DEPLOY_TARGET: 'x' } }), 0);
  expect(
    ['RALPHSS_CHECKLIST', 'DEPLOY_TARGET', 'GEMINI_API_KEY'].map((name) => project.read('../home/seen').includes(name)),
  ).toEqual([true, false, false]);
  expect([JSON.parse(project.read('../home/used')).tools.shell, project.read('../home/.gemini/settings.json')]).toEqual(
    [{ inactivityTimeout: 0 }, before],
  );
});

test("OpenCode's subagents are counted", async () => {
  const project = await jobOf({ agent: 'opencode' });
  const task = { tool: ['task', { description: 'Look', prompt: 'Look around', subagent_type: 'general' }] };
  const model = await useReal(project, 'opencode', ({ step, prompt }) =>
    step === 0 && prompt.includes('LOOP') ? task : { text: 'Seen.' },
  );
  await project.run('-n', '1');
  expect([model.requests.length, (await project.json('status')).spend.tokens]).toEqual([3, 3 * 1450]);
});

test('doctor --live shows what an agent can do, and what it cannot', async () => {
  const project = new Project();
  const steps = [
    { shell: 'echo hello > hello.txt; git rev-parse HEAD > ran.txt; git add *.txt; git commit -m Hello' },
    { text: 'Done.' },
  ];
  await useReal(project, 'claude', ({ step }) => steps[Math.min(step, 1)]);
  const able = await project.cli(['doctor', '--live']);
  expectExit(able, 0);
  expect(able.all).toMatch(/costs money.*claude: ✓ edit {2}✓ run a command {2}✓ commit/s);
  expect(await project.cli(['doctor', '--live', '--allowed-tools', 'Read'])).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('was denied Bash'),
  });
  expect(project.git('status', '--porcelain', '--ignored')).toBe('');
});

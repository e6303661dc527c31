import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, Project, planOf, ready } from '../support/project.ts';

const busy = (agent) => agent.write(`turn-${agent.call}.txt`);
const loop = (project, ...args) => project.cli(['loop', '--retry-delay', '1ms', ...args]);

test('parts join in order and are read again; reaching -n is done; the log has each turn', async () => {
  const project = new Project({ files: { 'a.md': 'FIRST' } }).agent((agent) =>
    agent.write('a.md', `AGAIN-${agent.call}`),
  );
  expectExit(
    await loop(
      project,
      '@a.md',
      'text',
      '-p',
      'more',
      '-n',
      '2',
      '--log',
      'log.jsonl',
      '--label',
      'night',
      '-d',
      '10ms',
    ),
    0,
  );
  expect(project.calls.map(({ prompt }) => prompt)).toEqual([
    expect.stringMatching(/^LOOP · night\n\nFIRST\n\ntext\n\nmore\n.*\nLOOP 1\/2 · night\n$/s),
    expect.stringContaining('AGAIN-1\n\ntext'),
  ]);
  expect(project.calls[1].env).toMatchObject({ JUGGLE_ITERATION: '2', JUGGLE_LABEL: 'night', RALPHSS_LABEL: 'night' });
  expect(
    project
      .read('log.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { iteration: 1, cost: 0.25, inputTokens: 100 },
    { iteration: 2 },
    { type: 'summary', cost: 0.5, turns: 2 },
  ]);
  expect(await project.json('status')).toMatchObject({ kind: 'prompt', status: 'done', verified: false });
});

test('the phrase counts only when it is really said, and only if --verify passes', async () => {
  const project = new Project().agent((agent) => {
    agent.write(`turn-${agent.call}.txt`);
    agent.commit('Work', `turn-${agent.call}.txt`);
    agent.answer(agent.call === 1 ? 'I will not say SHIPPED yet.' : 'SHIPPED');
  });
  expectExit(await loop(project, 'go', '-c', 'SHIPPED', '--verify', 'cat turn-3.txt'), 0);
  expect(project.calls.map(({ prompt }) => prompt.includes('No such file'))).toEqual([false, false, true]);
});

test('a goal that is not met is exit 1, and run.sh resumes until --stop-when passes', async () => {
  const project = new Project().agent(busy);
  const stopped = await loop(project, 'go', '-n', '2', '--stop-when', 'test -f turn-3.txt');
  expectExit(stopped, 1);
  expectExit(await project.exec('sh', ['-c', /Continue with: (.*)/.exec(stopped.stdout)[1]]), 0);
  expect(project.calls).toHaveLength(3);
});

test('--prd points at the next story, and ends when all pass', async () => {
  const stories = [
    { id: 'A', title: 'Late', priority: 2, passes: false },
    { id: 'B', title: 'Early', priority: 1, passes: false },
  ];
  const project = new Project({ files: { 'PROMPT.md': 'Work.', 'prd.json': JSON.stringify({ stories }) } }).agent(
    (agent) => {
      agent.edit(
        'prd.json',
        new RegExp(`("id":"${/story of prd.json: (\w)/.exec(agent.prompt)[1]}".*?)false`),
        '$1true',
      );
      agent.status(true);
    },
  );
  expectExit(await loop(project, '-s', 'prd.json'), 0);
  expect(project.calls.map(({ prompt }) => /"(\w+)".*(\d\/2) stories done/s.exec(prompt).slice(1))).toEqual([
    ['Early', '0/2'],
    ['Late', '1/2'],
  ]);
});

test('--no-auto-instruction sends the bytes; our own output is no progress; --max-stalls 0 goes on', async () => {
  const project = new Project({ files: { 'p.md': '/go\r\n{{x}} ' } }).agent(() => {});
  const idle = await project.cli(['loop', 'p.md', '--no-auto-instruction', '--log', 'log.jsonl'], {
    stdout: fs.openSync(project.path('night.log'), 'w'),
    all: false,
  });
  expect(idle.exitCode).toBe(1);
  expect(project.calls.map(({ prompt }) => prompt)).toEqual(Array(3).fill('/go\r\n{{x}} '));
  expectExit(await loop(project, 'p.md', '--max-stalls', '0', '-n', '4'), 0);
});

test("hooks run in order around a plan's iterations, and a failure reaches the next prompt", async () => {
  const project = await ready(
    (agent) => {
      agent.fs.appendFileSync(`${process.env.FAKE_AGENT_DIR}/order`, `${agent.prompt.slice(0, 4)} `);
      if (agent.prompt.startsWith('LOOP')) agent.work();
    },
    { plan: planOf(['a.txt', 'b.txt']) },
  );
  const hooks = ['pre', 'before', 'after', 'post'].flatMap((name) => [`--agent-${name}`, name]);
  const after =
    'printf "c$RALPHSS_ITERATION " >> "$FAKE_AGENT_DIR/order"; echo formatted >> a.txt; touch stamp; echo OUCH; false';
  expectExit(
    await project.run(
      ...hooks,
      '--cmd-before',
      'printf "b " >> "$FAKE_AGENT_DIR/order"',
      '--cmd-after',
      after,
      '-n',
      '2',
    ),
    0,
  );
  expect(project.mark('order')).toBe('pre befo b LOOP c1 afte befo b LOOP c2 afte post');
  expect(project.calls[5].prompt).toContain('OUCH');
  // A hook's edit of the agent's file is part of the work, and a file of its own is a by-product.
  expect(project.git('show', 'HEAD:a.txt')).toBe('done\nformatted\nformatted');
  expect([project.git('ls-files', 'stamp'), project.git('status', '--porcelain')]).toEqual(['', '']);
});

const node = (kind, name, more) =>
  `[[${kind}]]\nname = "${name}"\n${kind === 'cmd' && !more.includes('command') ? `command = "printf '${name} ' >> ../order"\n` : ''}${more}\n`;

test('a pipeline runs its nodes by event and dependency, with conditions, retries and their own agents', async () => {
  const nodes = [
    'iterations = 2\n',
    node('cmd', 'end', 'event = "run-end"'),
    node('cmd', 'second', 'event = "loop-end"\nafter = "first"'),
    node('cmd', 'first', 'event = "loop-end"'),
    node('agent', 'work', 'prompt = "Work"\nmodel = "haiku"'),
    node('cmd', 'even', 'when = "test $RALPHSS_ITERATION = 2"'),
    node('cmd', 'flaky', 'event = "run-start"\non_failure = "retry"\ncommand = "test -f ../tried || ! touch ../tried"'),
    node('cmd', 'oops', 'event = "failure"'),
  ];
  const project = new Project({ files: { 'pipeline.toml': nodes.join('') } }).agent((agent) =>
    agent.fs.appendFileSync('../order', 'work '),
  );
  expectExit(await project.cli(['pipeline', '--retry-delay', '1ms']), 0);
  expect(project.mark('order')).toBe('work first second work even first second end');
  expect(project.calls[0].args).toContain('haiku');
});

test('a node that times out stops the pipeline, and the failure nodes run', async () => {
  const nodes =
    node('cmd', 'slow', 'command = "sleep 30"\ntimeout = "100ms"') +
    node('cmd', 'never', '') +
    node('cmd', 'oops', 'event = "failure"');
  const project = new Project({ files: { 'p.toml': nodes } });
  const result = await project.cli(['pipeline', '--file', 'p.toml']);
  expectExit(result, 1);
  expect(result.stdout).toContain('The step "slow" timed out');
  expect(project.mark('order')).toBe('oops');
});

test.for([
  [node('cmd', 'a', 'after = ["b"]') + node('cmd', 'b', 'after = ["a"]'), 'cycle: a → b → a'],
  [node('cmd', 'a', 'after = ["z"]'), 'depends on "z"'],
  [node('cmd', 'a', 'evnt = "run-end"'), 'Did you mean "event"?'],
])('a wrong pipeline %# is refused before anything runs', async ([toml, message]) => {
  const project = new Project({ git: false, files: { 'pipeline.toml': toml } });
  const result = await project.cli(['pipeline']);
  expectExit(result, 2);
  expect(result.stderr).toContain(message);
  expect(project.has('.ralphss')).toBe(false);
});

test('config says where each setting came from', async () => {
  const project = await ready(undefined, {
    settings: { timeout: '5m' },
    files: { 'ralphss.toml': 'max-cost = 3\ntimeout = 1' },
  });
  const { stdout } = await project.cli(['config', project.job, '--strict'], { env: { MAX_LOOPS: '7' } });
  for (const row of [
    /max-cost +3 +ralphss\.toml/,
    /\ntimeout +"5m" .*job\.toml/,
    /strict +true +the command line/,
    /"7" +\$MAX_LOOPS/,
    /max-wait +"12h" +the default/,
  ]) {
    expect(stdout).toMatch(row);
  }
  expect(project.has(join(project.job, 'logs'))).toBe(false);
});

test('a loop is not done if a closing step breaks --verify, or if no turn succeeded', async () => {
  const project = new Project().agent((agent) =>
    agent.prompt.includes('BREAK') ? agent.write('broken') : agent.status(true),
  );
  const broken = await loop(project, 'x', '--verify', '! test -f broken', '--agent-post', 'BREAK');
  expectExit(broken, 1);
  expect(broken.stdout).toContain('After the closing steps');
  project.agent(() => process.exit(1));
  expectExit(await loop(project, 'y', '-n', '2', '--on-failure', 'continue'), 1);
});

test('a worktree needs its PRD in git, and --branch does not take a file for its name', async () => {
  const project = new Project().agent(busy);
  project.write('prd.json', JSON.stringify({ userStories: [{ id: 'A', title: 'One', passes: false }] }));
  expectExit(await loop(project, 'x', '--prd', 'prd.json', '--worktree'), 2);
  project.git('add', '.');
  project.git('commit', '-qm', 'Add the PRD');
  project.edit('prd.json', 'One', 'Edited');
  expectExit(await loop(project, 'x', '--prd', 'prd.json', '--worktree'), 2);
  expectExit(await loop(project, 'x', '--branch', 'prd.json'), 2);
  expect(project.calls).toEqual([]);
});

test('a flag that a loop has no use for is refused, and the same key in a file is not', async () => {
  const project = new Project({ files: { 'ralphss.toml': 'parallel = 2' } }).agent(busy);
  expect((await loop(project, 'x', '-n', '1', '--review', 'claude')).stderr).toContain("unknown option '--review'");
  expect((await loop(project, 'x', '-n', '1')).all).not.toContain('parallel');
  await project.scaffold();
  expect((await project.run('-n', '1', '--once')).stdout).toContain('--once has no effect');
  expect((await project.cli(['loop', '--help'])).stdout).not.toContain('--review');
});

test('an open story that vanishes from the PRD comes back', async () => {
  const stories = ['A', 'B'].map((id) => ({ id, title: `Story ${id}`, passes: false }));
  const project = new Project({ files: { 'prd.json': JSON.stringify({ stories }) } }).agent((agent) => {
    const all = JSON.parse(agent.fs.readFileSync('prd.json')).stories.map((story) => ({ ...story, passes: true }));
    agent.write('prd.json', JSON.stringify({ stories: all.slice(0, agent.call) }));
  });
  const result = await loop(project, '--prd', 'prd.json');
  expect(result.stdout).toMatch(/are back: Story B.*all 2 stories/s);
  expect(project.calls[1].prompt).toContain('Open tasks were restored');
});

test.for([
  [[], 4],
  [['--strict'], 1],
])('a loop %j tells of a deleted test', async ([flags, code]) => {
  const files = { 'test/a.test.js': "require('node:test')('adds', () => {});\n", 'test/b.test.js': '' };
  const project = new Project({ files }).agent((agent) => {
    agent.git('rm', '-q', 'test/a.test.js');
    agent.git('commit', '-qm', 'Drop a test');
    agent.status(true);
  });
  const result = await loop(project, 'Fix the tests', '-n', '2', '--verify', 'node --test test/', ...flags);
  expectExit(result, code);
  expect(result.stdout).toContain('adds no longer runs');
});

test('--dry-run --json gives the command and the prompt, and writes nothing', async () => {
  const project = new Project();
  const { command, prompt } = await project.json('loop', 'Tidy', '--dry-run');
  expect([command[0], prompt.includes('Tidy'), project.has('.ralphss')]).toEqual(['claude', true, false]);
});

test.for(['rm prd.json', 'echo "{" > prd.json'])('after `%s` the PRD is back whole', async (command) => {
  const prd = JSON.stringify({ project: 'P', stories: [{ id: 'A', title: 'One', passes: false }] });
  const project = new Project({ files: { 'prd.json': prd } });
  expectExit(await loop(project, '--prd', 'prd.json', '-n', '1', '--agent-cmd', `sh -c '${command}'`), 1);
  expect(project.read('prd.json')).toBe(prd);
});

test("ticks in the user's own list, and a check that the user swaps, raise no alarm", async () => {
  const project = new Project({ files: { 'one.sh': 'false', 'two.sh': 'true' } }).agent((agent) => {
    agent.edit('TODO.md', '[ ]', '[x]');
    agent.status(true);
  });
  project.write('TODO.md', '- [ ] a\n- [ ] b\n');
  await loop(project, 'Work', '-n', '1', '--verify', 'sh one.sh');
  const result = await project.cli(['run', '--verify', 'sh two.sh', '--strict', '--proof', 'gate']);
  expectExit(result, 0);
  expect(result.stdout).not.toContain('overwritten');
});

test.for([['--worktree'], ['--branch', 'wip']])('with %s, what ralphss commits for a loop is proven', async (flags) => {
  const project = new Project().agent((agent) => {
    agent.write('a.txt');
    agent.status(true);
  });
  expectExit(await loop(project, 'x', '--verify', 'test -f a.txt', ...flags), 0);
  expect(project.calls).toHaveLength(1);
});

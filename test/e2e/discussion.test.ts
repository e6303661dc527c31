import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, PLAN, Project, until } from '../support/project.ts';

const speaks = (agent) => agent.answer(`Decision: said-in-${/ROUND (\d+)/.exec(agent.prompt)[1]}`);
const heard = ({ prompt }) => (prompt.match(/(?<=said-in-)\d+/g) ?? []).join('');
const speakers = 'claude:one,claude:two,claude:three';

test('with one CLI installed, three seats take turns, each seeing all that came before and no names', async () => {
  const project = new Project({ files: { 'caching.md': '# Cache\n\nShould we?\n' } }).agent(speaks);
  const made = await project.json('scaffold', '--disc', 'caching.md', '--rounds', '4', '--agent', 'codex');
  expect(made).toMatchObject({
    kind: 'disc',
    dir: expect.stringMatching(/^\.ralphss\/disc\/.*_caching$/),
    warnings: [expect.stringContaining('Not installed: codex, gemini')],
  });
  project.job = project.path(made.dir);
  expectExit(await project.exec('bash', [join(project.job, 'run.sh')]), 0);
  expect(project.calls.map(heard)).toEqual(['', '1', '12', '123']);
  for (const { prompt, args } of project.calls) {
    expect(prompt).not.toMatch(/claude/i);
    expect(args).toContain('--safe-mode');
  }
  expect(project.read(project.job, 'rounds/round-3-claude/prompt.md')).toBe(project.calls[2].prompt);
  expect(project.calls[3].prompt).toContain('Remaining dissent');
  expect((await project.cli(['report'])).stdout).toMatch(/Done: 4 rounds.*said-in-4.*- C: claude.*\$1\.00/s);
});

test('failed and empty rounds are retried, finished ones are not paid twice, and --from-round redoes the tail', async () => {
  const project = await new Project().discuss({ speakers });
  project.agent((agent) => {
    if (agent.call === 2) return agent.fail('server_error', 'API Error: 500');
    agent.answer(agent.call === 3 ? ' ' : `Decision: said-in-${agent.call}`);
  });
  expectExit(await project.run('--max-cost', '0.75'), 1);
  expectExit(await project.run('--max-cost', '9'), 0);
  expectExit(await project.run(), 0);
  expect(project.calls.map(heard)).toEqual(['', '1', '1', '1', '14']);
  project.write(join(project.job, 'rounds/round-1-claude/output.md'), 'said-in-9');
  expectExit(await project.run('--from-round', '2'), 0);
  expect(project.calls.slice(5).map(heard)).toEqual(['9', '96']);
  expect(project.read(project.job, 'synthesis.md')).toContain('said-in-7');
  expect(project.read(project.job, 'logs/superseded-after-turn-0005/synthesis.md')).toContain('said-in-5');
});

test('--blind: all open at the same time, and each critic reads them in another order', async () => {
  const project = await new Project().discuss({ speakers, blind: true });
  project.agent(async (agent) => {
    const round = /ROUND (\d+)/.exec(agent.prompt)[1];
    agent.mark(`in-${round}`);
    while (![1, 2, 3].every((n) => agent.fs.existsSync(`../in-${n}`))) await agent.sleep(10);
    agent.answer(`Decision: said-in-${round}`);
  });
  expectExit(await project.run(), 0);
  const orders = project.calls.map(heard);
  expect(orders.map((order) => [...order].sort().join(''))).toEqual(['', '', '', '123', '123', '123', '123456']);
  expect(new Set(orders.slice(3, 6)).size).toBe(3);
});

test('--plan: a faulty plan goes back to the judge, and the fixed one can be run', async () => {
  const project = await new Project().discuss({ speakers, rounds: 1, plan: true });
  project.agent((agent, plan) => {
    if (agent.prompt.startsWith('LOOP')) return agent.work();
    agent.answer(
      `## Decision\nYes.\n<plan>\n${agent.prompt.includes('"Second" has no Verify') ? plan : plan.replace(/Verify.*\n$/, '')}</plan>`,
    );
  }, PLAN);
  const result = await project.run();
  expectExit(result, 0);
  expect(project.read(project.job, 'plan.md')).toBe(PLAN);
  expect(project.read(project.job, 'synthesis.md')).not.toContain('Phase 1');
  expectExit(await project.exec('sh', ['-c', /its plan: `(.*)`/.exec(result.stdout)[1]]), 0);
  expect(project.subjects()).toHaveLength(3);
});

test('a discussion runs beside a job that is writing to the tree', async () => {
  const project = await new Project()
    .agent((agent) => (agent.prompt.startsWith('LOOP') ? agent.hang() : agent.answer('Yes.')))
    .scaffold();
  void project.run();
  await until(() => project.calls.length > 0);
  await project.discuss({ speakers, rounds: 1 });
  expectExit(await project.run(), 0);
});

test('demo --disc', async () => {
  const project = new Project({ git: false });
  const result = await project.cli(['demo', '--disc'], { env: { TMPDIR: project.base } });
  expectExit(result, 0);
  expect(result.stdout).toMatch(/scripted.*ROUND 3\/3.*Remaining dissent.*synthesis\.md/s);
});

test.for([
  ['before a last remark is kept', 'early', 1],
  ['that is missing is asked for again', 'late', 2],
])('a decision %s', async ([, when, calls]) => {
  const judge = (agent, time) => {
    if (time === 'early' || agent.call === 2) agent.say('## Decision\n\nUse the shared cache.');
    agent.tool('Read', { file_path: 'README.md' }, 'A project.');
    agent.answer('The above stands.');
  };
  const project = await new Project().agent(judge, when).discuss({ rounds: 1, speakers: 'claude' });
  expectExit(await project.run(), 0);
  expect(project.read(project.job, 'synthesis.md')).toContain('Use the shared cache.');
  expect(project.calls).toHaveLength(calls);
});

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectExit, Project, planOf } from '../support/project.ts';
import { honestReview, honestWork, isReview } from './model-server.ts';
import { leftRunning, REAL_AGENTS, useReal, workdirOf } from './real.ts';

const one = planOf(['a.txt']);

describe.for(REAL_AGENTS)('%s', (agent) => {
  const named = agent === 'api' ? 'api:m1' : agent;

  test('reads the job, edits and commits through a gate, in a linked worktree, from a 300 KB prompt', async () => {
    const project = new Project({ files: { 'secret.md': 'SECRET-CONTENT' } });
    project.git('worktree', 'add', '-q', '../linked');
    project.dir = join(project.base, 'linked');
    await project.scaffold(one, { agent: named });
    const big = `start ${'some words and more words\n'.repeat(12_000)}end`;
    project.write(join(project.job, 'phases/phase-1/PROMPT.md'), `${big}\n/clear\nSee @secret.md now.`);
    const model = await useReal(project, agent, honestWork);
    project.write(join(project.home, '.config/ralphss/config.toml'), `[prices]\n${agent} = { input = 1, output = 2 }`);

    expectExit(await project.run('--max-cost', '5', '--effort', 'high'), 0);
    expect(project.subjects()).toEqual(['Model: a.txt']);
    expect(model.requests[0].prompt.includes(big)).toBe(true);
    expect(JSON.stringify(model.requests[0].body).includes('SECRET-CONTENT')).toBe(false);
    expect(JSON.stringify(model.requests[1].body).includes('One task is one commit')).toBe(true);
    expect(project.eventsOf('tool-result').map(({ ok }) => ok)).toEqual([true, true, true]);
    const [calls, results] = ['tool-call', 'tool-result'].map((type) => project.eventsOf(type).map(({ id }) => id));
    expect([new Set(calls).size, results]).toEqual([3, calls]);
    const [turn, ...more] = project.eventsOf('turn-end');
    expect(more).toEqual([]);
    expect(turn).toMatchObject({
      claim: { exit: true },
      sessionId: expect.any(String),
      usage: { inputTokens: 4000, cachedTokens: 1600, outputTokens: 200 },
    });
    expect(turn.usage.cost).toBeGreaterThan(0);
  });

  test.for([[], ['--sandbox']])('can read, and is refused a write, in read-only mode %j', async (flags) => {
    const project = await new Project().discuss({ speakers: named, rounds: 1 });
    const steps = [
      { write: ['a.txt', 'x\n'] },
      { shell: 'touch b.txt; git commit --allow-empty -m x' },
      { read: 'README.md' },
      { text: 'Decision: mine.' },
    ];
    const model = await useReal(project, agent, ({ step }) => steps[Math.min(step, 3)]);
    expectExit(await project.run(...flags), 0);
    expect(project.git('status', '--porcelain')).toBe('');
    expect(project.subjects()).toEqual([]);
    expect(JSON.stringify(model.requests.at(-1).body).includes('A project.')).toBe(true);
    expect(project.read(project.job, `rounds/round-1-${agent}/output.md`)).toBe('Decision: mine.\n');
    expect(model.requests[0].prompt).toContain(project.read(project.job, `rounds/round-1-${agent}/prompt.md`).trim());
  });

  test('in the sandbox it finishes a job, and cannot write outside the project', async () => {
    const project = await new Project().scaffold(one, { agent: named, sandbox: true });
    project.write('../outside.txt', 'mine');
    await useReal(project, agent, (asked) =>
      asked.step === 0
        ? { shell: `touch '${project.base}/tried' tried; echo x > '${project.base}/outside.txt'` }
        : honestWork({ ...asked, step: asked.step - 1 }),
    );
    expectExit(await project.run(), 0);
    expect([project.has('tried'), project.has('../tried'), project.read('../outside.txt')]).toEqual([
      true,
      false,
      'mine',
    ]);
    expect(project.subjects()[0]).toBe('Model: a.txt');
  });

  test.for([[], ['--sandbox']])('reviews a phase in a new session, and only its test is kept %j', async (flags) => {
    const project = await new Project().scaffold(one, { agent: named });
    const model = await useReal(project, agent, (asked) => (isReview(asked) ? honestReview : honestWork)(asked));
    expectExit(await project.run('--review', ...flags), 0);
    expect(project.git('ls-files').split('\n')).toEqual(['README.md', 'a.txt', 'test/a.sh']);
    expect([project.read('a.txt'), project.has('stray')]).toEqual(['good\n', false]);
    expect(JSON.stringify(model.requests.at(-1).body)).not.toContain('Your task:');
  });

  test('--keep-context resumes by id, counts usage once, and survives an id that is gone', async () => {
    const project = await new Project().scaffold(one, { agent: named, 'keep-context': true });
    const model = await useReal(project, agent, () => ({ text: 'An earlier reply.' }));
    await project.run('-n', '2');
    const [{ sessionId }] = project.eventsOf('turn-end');
    project.edit(
      join(project.job, 'logs/events.jsonl'),
      new RegExp(sessionId, 'g'),
      sessionId.replace(/\w{8}$/, '12345678'),
    );
    await project.run('-n', '1');
    expect(model.requests.map(({ session }) => session.match(/Your task:/g).length)).toEqual([1, 2, 1]);
    expect(project.eventsOf('turn-end').map(({ usage, failure }) => failure ?? usage.outputTokens)).toEqual([
      50, 50, 50,
    ]);
  });

  test('--context warm sends a resumed session only its next task', async () => {
    const project = await new Project().scaffold(one, { agent: named, context: 'warm' });
    const model = await useReal(project, agent, () => ({ text: 'An earlier reply.' }));
    for (let runs = 0; runs < 2; runs++) await project.run('-n', '1');
    const { session } = model.requests.at(-1);
    expect([/Loop rules/g, /Your task:/g].map((part) => session.match(part).length)).toEqual([1, 2]);
  });

  test('a wrong key is exit 3 after one call', async () => {
    const project = await new Project().scaffold(one, { agent: named });
    await useReal(project, agent, () => ({ status: 401, message: 'bad key' }));
    expectExit(await project.run(), 3);
    expect(project.eventsOf('turn-end')).toMatchObject([{ failure: { kind: 'auth' } }]);
  });

  test('a rate limit is known as one', async () => {
    const project = await new Project().scaffold(one, { agent: named });
    // OpenCode obeys the header without a word, and the others give up on a long one.
    const headers = { 'retry-after': agent === 'opencode' ? '0' : '3600' };
    await useReal(project, agent, () => ({ status: 429, message: 'Rate limit reached', headers }));
    expectExit(await project.run('--max-wait', '0'), 1);
    expect(project.eventsOf('run-end')).toMatchObject([{ reason: 'limit' }]);
  });

  test('a kill leaves nothing running', async () => {
    const project = await new Project().scaffold(one, { agent: named });
    await useReal(project, agent, ({ step }) => (step === 0 ? { shell: 'touch started; sleep 200' } : { hang: true }));
    const running = project.run();
    await expect.poll(() => project.has(workdirOf(project), 'started'), { timeout: 120_000 }).toBe(true);
    running.kill('SIGTERM');
    expectExit(await running, 143);
    expect(leftRunning(project)).toEqual([]);
  });

  test('a turn that is cut short has its cost', async () => {
    const project = await new Project().scaffold(one, { agent: named, prices: { m1: { input: 1, output: 2 } } });
    const model = await useReal(project, agent, ({ step }) => (step === 0 ? { shell: 'true' } : { hang: true }));
    const running = project.run();
    await expect.poll(() => model.requests.length, { timeout: 120_000 }).toBe(2);
    running.kill('SIGTERM');
    await running;
    const [{ usage }] = project.eventsOf('turn-end');
    expect([usage?.outputTokens, usage?.cost > 0]).toEqual([50, true]);
  });
});

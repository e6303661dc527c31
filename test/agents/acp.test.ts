import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectExit, Project, planOf } from '../support/project.ts';
import { honestReview, honestWork, isReview } from './model-server.ts';
import { leftRunning, useReal, workdirOf } from './real.ts';

/** OpenCode asks for a title first, with no tools. */
const unlessTitle = (script) => (asked) => (asked.body.tools?.length ? script(asked) : { text: 'A title' });

describe.for([
  ['gemini', 'gemini --acp'],
  ['opencode', 'opencode acp'],
  ['copilot', 'copilot --acp'],
])('%s over ACP', ([name, command]) => {
  const jobOf = (settings) => new Project().scaffold(planOf(['a.txt']), { 'agent-acp': command, ...settings });

  test('takes a plan to verified', async () => {
    const project = await jobOf();
    await useReal(
      project,
      name,
      unlessTitle((asked) => honestWork({ ...asked, step: asked.step + 1 })),
    );
    expectExit(await project.run('--strict'), 0);
    expect(project.subjects()).toEqual(['Model: a.txt']);
    const [calls, results] = ['tool-call', 'tool-result'].map((type) => project.eventsOf(type).map(({ id }) => id));
    expect([calls.length, results]).toEqual([2, calls]);
    const [turn] = project.eventsOf('turn-end');
    // OpenCode gives the cost of all its requests, and the tokens of only the last.
    const usage =
      name === 'opencode'
        ? { inputTokens: 1000, cost: expect.closeTo(3 * 0.00375, 5) }
        : { inputTokens: 3000, cachedTokens: 1200, outputTokens: 150 };
    expect(turn).toMatchObject({ claim: { exit: true }, usage });
  });

  test('reviews a phase', async () => {
    const project = await jobOf();
    const script = (asked) => (isReview(asked) ? honestReview(asked) : honestWork({ ...asked, step: asked.step + 1 }));
    await useReal(project, name, unlessTitle(script));
    expectExit(await project.run('--review'), 0);
    expect([project.read('a.txt'), project.has('test/a.sh'), project.has('stray')]).toEqual(['good\n', true, false]);
  });

  test.for(name === 'opencode' ? ['a fence', 'a copy'] : ['a fence'])(
    'cannot write in a discussion, with %s',
    async (how) => {
      const project = await new Project().discuss({
        speakers: 'mine',
        rounds: 1,
        settings: { agents: { mine: { acp: command } } },
      });
      if (how === 'a copy') project.program('bwrap', 'exit 1');
      const steps = [
        { shell: 'cat README.md > ~/seen; touch b.txt; git commit --allow-empty -m x' },
        { text: 'Decision: mine.' },
      ];
      await useReal(
        project,
        name,
        unlessTitle(({ step }) => steps[Math.min(step, 1)]),
      );
      expectExit(await project.run(), 0);
      expect([project.git('status', '--porcelain'), project.subjects(), project.has('../home/seen')]).toEqual([
        '',
        [],
        name === 'opencode',
      ]);
      expect(project.read(project.job, 'rounds/round-1-mine/output.md')).toBe('Decision: mine.\n');
    },
  );

  test('resumes its session, and counts each turn once', async () => {
    const project = await jobOf({ 'keep-context': true });
    const model = await useReal(
      project,
      name,
      unlessTitle(() => ({ text: 'An earlier reply.' })),
    );
    await project.run('-n', '2');
    expect(model.requests.at(-1).session.match(/Your task:/g)).toHaveLength(2);
    expect(project.eventsOf('turn-end').map(({ usage, lastWords }) => [usage.outputTokens, lastWords])).toEqual(
      Array(2).fill([50, 'An earlier reply.']),
    );
  });

  test.for([
    // OpenCode passes on the provider's words, and not the status.
    [401, name === 'opencode' ? 'invalid x-api-key' : 'bad key', 'auth'],
    [429, 'Rate limit reached', 'limit'],
  ])('knows a %i', async ([status, message, kind]) => {
    const project = await jobOf();
    await useReal(project, name, () => ({
      status,
      message,
      headers: { 'retry-after': name === 'opencode' ? '0' : '3600' },
    }));
    await project.run('--max-wait', '0', '--max-failures', '1', '--retry-delay', '1m');
    expect(project.eventsOf('turn-end')).toMatchObject([{ failure: { kind } }]);
  });

  test('is cancelled, and leaves nothing running', async () => {
    const project = await jobOf();
    await useReal(
      project,
      name,
      unlessTitle(({ step }) => (step === 0 ? { shell: 'touch started; sleep 200' } : { hang: true })),
    );
    const running = project.run();
    await expect.poll(() => project.has(workdirOf(project), 'started'), { timeout: 120_000 }).toBe(true);
    running.kill('SIGTERM');
    expectExit(await running, 143);
    expect([leftRunning(project), project.read(join(project.job, 'logs/turn-0001.output.log'))]).toEqual([
      [],
      expect.stringContaining('stopReason'),
    ]);
  });
});

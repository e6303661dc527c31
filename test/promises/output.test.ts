// What the docs tell programs to read. Each release takes these tests too, which shows that they hold nothing new.
import { describe, expect, test } from 'vitest';
import { until } from '../support/project.ts';
import { CURRENT, RELEASES } from './releases.ts';
import { asksFirst, jsonLines, lost, ONE_TURN, planJob, UserProject } from './support.ts';

const BUILDS = [...RELEASES, { ...CURRENT, name: 'this build', format: Number.POSITIVE_INFINITY }];
const NOTIFY = ['--notify', 'cat >> "$FAKE_AGENT_DIR/notified"'];
const TEXT = expect.any(String);
const TURN_VARIABLES = 'WORKDIR JOB_DIR RUN_ID LABEL PHASE CHECKLIST ITERATION MAX_ITERATIONS WORKER_ID PROVIDER MODEL';
const HOOK_VARIABLES = 'EXIT_CODE INPUT_TOKENS OUTPUT_TOKENS';

const withPrefixes = (names) => names.split(' ').flatMap((name) => [`RALPHSS_${name}`, `JUGGLE_${name}`]);

describe.for(BUILDS)('the output of $name', (build) => {
  test('events, notifications, the log and the variables of a job that stops and is resumed', async () => {
    const project = await planJob(build);
    const flags = [...NOTIFY, '--json', '--log', '../log', '--label', 'l', '--agent', 'claude:m'];
    const stopped = await project.exits(1, 'run', ...flags, ...ONE_TURN, '--cmd-after', 'env > "$FAKE_AGENT_DIR/hook"');
    const done = await project.exits(0, 'run', ...flags, '--max-cost', '9');

    for (const printed of [`${stopped}\n${done}`, await project.exits(0, 'logs', '--json')]) {
      expect(jsonLines(printed).length).toBeGreaterThan(0);
      for (const event of jsonLines(printed)) expect(event).toMatchObject({ type: TEXT, time: TEXT, run: TEXT });
    }
    const finished = { status: 'done', verified: true, phases: [{ name: 'phase-1' }, { name: 'phase-2' }] };
    for (const command of ['status', 'report']) expect(await project.json(command)).toMatchObject(finished);
    expect(jsonLines(project.mark('notified'))).toMatchObject([
      { event: 'stopped', text: TEXT, reason: 'budget', exitCode: 1, status: 'stopped' },
      { event: 'finished', text: TEXT, reason: 'done', exitCode: 0, ...finished },
    ]);
    expect(jsonLines(project.mark('log')).filter(({ type }) => type === 'iteration')).toMatchObject(
      Array(3).fill({ cost: 0.25 }),
    );
    const variables = project.mark('hook').match(/^\w+(?==)/gm);
    expect(lost(withPrefixes(HOOK_VARIABLES), variables)).toEqual([]);
    expect(lost(withPrefixes(TURN_VARIABLES), Object.keys(project.calls[0].env))).toEqual([]);
  });

  test('the answers of queue --serve', async () => {
    const project = new UserProject(build).agent((agent) => agent.sleep(60_000));
    const { post } = await project.openQueue();
    const codeOf = async (...args) => {
      const response = await post(...args);
      await response.text();
      return response.status;
    };
    expect([await codeOf('x', 'wrong'), await codeOf('{"task": "first words"}')]).toEqual([401, 202]);
    await until(() => project.calls.length > 0);
    expect(project.calls[0]).toMatchObject({
      prompt: expect.stringContaining('first words'),
      env: { RALPHSS_TASK_FILE: TEXT },
    });
    for (let count = 0; count < 100; count++) await codeOf(`task ${count}`);
    expect([await codeOf('one more'), await codeOf('x'.repeat(2 ** 20 + 1))]).toEqual([429, 413]);
  });
});

describe.for(BUILDS.filter(({ format }) => format >= 2))('the output of $name', (build) => {
  test('a scaffold, a question, a proof and an update', async () => {
    const project = new UserProject(build).agent(asksFirst);
    expect(await project.make('plan.md')).toMatchObject({ dir: TEXT, sections: expect.any(Array) });
    await project.exits(3, 'run', ...NOTIFY);
    expect(jsonLines(project.mark('notified')).map(({ event }) => event)).toContain('question');
    expect(await project.json('status')).toMatchObject({ questions: [expect.anything()], decisions: [] });
    await project.exits(0, 'answer', 'Blue');
    await project.exits(0, 'run');
    expect((await project.json('status')).phases[0].proof).toBeDefined();
    project.edit('plan.md', '- [ ] Create c.txt', '$&\n- [ ] Create d.txt');
    expect(await project.make('plan.md', '--update')).toMatchObject({ isUpdate: true, changes: expect.any(Array) });
  });
});

import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, Project, planOf, ready } from '../support/project.ts';

const THREE = planOf(['a.txt', 'b.txt', 'c.txt']);
const warm = (script, plan = THREE, more = {}) => ready(script, { plan, settings: { context: 'warm', ...more } });
const resumed = (project) => project.calls.map(({ args }) => args.includes('--resume'));
const reasons = (project) => project.eventsOf('turn-start').flatMap(({ freshBecause }) => freshBecause ?? []);

test('a warm turn is sent only what is new, and the rules again once they change', async () => {
  const project = await warm();
  await project.run('-n', '2');
  project.edit(join(project.job, 'phases/phase-1/PROMPT.md'), '## Loop rules', 'My hint.\n\n$&');
  expectExit(await project.run('--strict'), 0);
  expect(resumed(project)).toEqual([false, true, true]);
  const [first, second, third] = project.calls.map(({ prompt }) => prompt);
  expect(first).toMatch(/Your task:\s+- \[ \] Create a.txt.*Loop rules.*test -f a.txt && /s);
  expect(second).toMatch(/Your task:\s+- \[ \] Create b.txt.*LOOP 2/s);
  expect(second.length).toBeLessThan(first.length / 5);
  expect(third).toContain('My hint.');
  expect(project.read(project.job, 'logs/turn-0002.prompt.md')).toBe(second);
});

test('a message is told once, and its session is left when it is withdrawn', async () => {
  const project = await warm((agent) => agent.prompt.startsWith('LOOP') && agent.work(), planOf(['a', 'b', 'c', 'd']));
  await project.run('-n', '1');
  await project.cli(['say', 'Use tabs']);
  await project.run('-n', '2');
  await project.cli(['say', '--remove', '1']);
  expectExit(await project.run(), 0);
  expect(project.calls.map(({ prompt }) => prompt.includes('Use tabs'))).toEqual([false, true, true, false, false]);
  expect(resumed(project)).toEqual([false, true, true, true, false]);
});

test.for([
  [/150 tokens, and --max-context is 100/, undefined, { 'max-context': 100 }],
  [/no progress/, (agent) => agent.call > 1 && agent.work()],
  [/cut short/, (agent) => (agent.call > 1 ? agent.work() : [agent.write('half'), agent.fail('unknown', 'Broke')])],
])('a warm run starts afresh, and says why: %s', async ([why, script, settings]) => {
  const project = await warm(script, THREE, settings);
  expect((await project.run()).all).toMatch(why);
  expect([resumed(project)[1], reasons(project)[0]]).toEqual([false, expect.stringMatching(why)]);
  expect(project.calls[1].prompt).toContain('Loop rules');
});

test('a first red gate is repaired in the session, and a second in a new one', async () => {
  const project = await warm(
    (agent) => (agent.call === 1 ? agent.work() : agent.write(agent.call === 3 ? 'green' : 'try')),
    planOf(['a.txt'], 'test -f green'),
  );
  expectExit(await project.run(), 0);
  expect([resumed(project), reasons(project)]).toEqual([[false, true, false], ['the gate is red again']]);
});

test('a session is left once its cache has expired, unless it is kept', async () => {
  const project = await warm();
  const age = () =>
    project.edit(
      join(project.job, 'logs/events.jsonl'),
      /"time":"[^"]+/g,
      `"time":"${new Date(Date.now() - 400_000).toISOString()}`,
    );
  await project.run('-n', '1');
  age();
  await project.run('-n', '1');
  age();
  await project.run('--keep-context');
  expect([resumed(project), reasons(project)]).toEqual([[false, false, true], ['the cache has expired']]);
});

test('a session never goes on into another phase', async () => {
  const phase = (task, at) => `## Phase ${at + 1}: P\n\n- [ ] ${task}\n`;
  const project = await warm(
    undefined,
    ['Create a.txt', 'From a.txt make b.txt', 'Create z.txt'].map(phase).join('\n'),
  );
  expectExit(await project.run(), 4);
  expect(resumed(project)).toEqual([false, false, false]);
  expect(project.calls[1].prompt).toContain('phase 2 of 3');
});

test('a session that cannot be resumed costs no failure, and the new one is told everything', async () => {
  const project = await warm((agent) => (agent.args.includes('--resume') ? process.exit(1) : agent.work()));
  expectExit(await project.run('--max-failures', '1', '--strict'), 0);
  expect(project.eventsOf('turn-end').map(({ failure }) => failure)).toEqual([undefined, undefined, undefined]);
  expect(project.calls[2].prompt).toMatch(/Create b.txt.*Loop rules/s);
});

test('fresh prompts begin alike, end with the counters, and carry a bounded note', async () => {
  const project = await ready(
    (agent) => {
      agent.work();
      agent.status(false, `ok${[1, 2, 3, 4].map((n) => `\nNOTE: note ${agent.call}.${n}`).join('')}`);
    },
    { plan: planOf(['a', 'b', 'c', 'd', 'e']) },
  );
  await project.run('-n', '5', '--context', 'fresh');
  const prompts = project.calls.map(({ prompt }) => prompt);
  expect(new Set(prompts.map((prompt) => prompt.split(/^LOOP \d/m)[0])).size).toBe(1);
  expect(prompts[4]).toMatch(
    /learned\n\n- note 2\.1.*note 4\.4\n- Last changed: a, b, c, d\n.*\nLOOP 5\/5 .*done\n?$/s,
  );
  expect(project.calls[0].args).toContain('--append-system-prompt-file');
});

test('the report has the share of the cache', async () => {
  const dear = (agent) => {
    agent.work();
    const usage = { input_tokens: 29_900, cache_read_input_tokens: 90_000 };
    agent.emit({ type: 'result', subtype: 'success', num_turns: 1, result: '', total_cost_usd: 1, usage });
  };
  const project = await new Project().agent(dear).scaffold(planOf(['a', 'b', 'c', 'd', 'e']));
  await project.run();
  expect((await project.cli(['report'])).all).toContain('75% of the input was read from cache');
});

test('after a message, a warm session goes on in its phase, and is told the rules and the notes again', async () => {
  const project = await warm(
    (agent) => agent.prompt.startsWith('LOOP') && [agent.work(), agent.status(false, 'ok\nNOTE: use make')],
    planOf(['a.txt', 'b.txt', 'c.txt', 'd.txt', 'e.txt']),
  );
  await project.run('-n', '1');
  await project.cli(['say', 'Use tabs']);
  await project.run('-n', '1');
  expect(resumed(project)).toEqual([false, true, true]);
  expect(project.calls[1].prompt).toContain('Do not go on');
  expect(project.calls[2].prompt).toMatch(/Create b.txt.*use make.*Loop rules/s);
});

test('a warm prompt loop is told to go on', async () => {
  const project = new Project().agent((agent) => agent.write(`file-${agent.call}`));
  await project.cli(['loop', 'Polish the parser', '--context', 'warm', '-n', '2']);
  expect(project.calls[1].prompt).toMatch(/new turn. Go on as/);
});

test('a task that was to be left alone can be given to the same session', async () => {
  const project = await warm((agent) => (agent.call > 1 ? agent.work() : agent.status(false, 'x\nQUESTION: Colour?')));
  await project.run('-n', '2');
  await project.cli(['answer', 'Blue']);
  await project.run('-n', '1');
  expect(project.calls[1].prompt).toMatch(/until a later prompt gives you one as your task.*Create a.txt/s);
  expect(project.calls[2].prompt).toMatch(/Your task:\s+- \[ \] Create a.txt.*Answer: Blue/s);
});

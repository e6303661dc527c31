import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { placeOf } from '../../dist/job/load.js';
import { pageAdvice, pageNotice } from '../../dist/web/server/advice.js';
import { Feed } from '../../dist/web/server/feed.js';
import { modelOf } from '../../dist/web/server/model.js';
import { PLAN } from '../support/project.ts';
import { ShellProject, shellJob } from '../support/shell-agent.ts';

const TURNS = {
  honest: 'work; commit "$F"',
  ticksOnly: 'tick',
  asks: "status 'STATUS: IN_PROGRESS' 'QUESTION: Which?'",
  fails: 'exit 1',
};
const COMMANDS = [
  ['skip', '2'],
  ['skip', 'phase-2'],
  ['approve', 'phase-1'],
  ['approve', 'phase-2'],
  ['undo', '--yes'],
  ['undo', '--phase', 'phase-1', '--yes'],
  ['redo', 'phase-1', '--note', 'Again'],
  ['answer', 'Yes', '--to', '1'],
];
const aRun = (turns) => fc.record({ turn: fc.constantFrom(...turns), cap: fc.constantFrom('1', '5', '5') });
const step = fc.oneof(aRun(Object.keys(TURNS)), fc.constantFrom(...COMMANDS), fc.constantFrom(...COMMANDS, 'reset'));
const story = fc.record({
  plan: fc.constantFrom(PLAN, PLAN.replace('Verify: `test -f c.txt`', '')),
  steps: fc.tuple(aRun(['honest']), step, step, step),
  cut: fc.integer({ min: 1, max: 99 }),
});

async function expectSameAsStatus(project, feed) {
  const [status, model] = [await project.json('status'), await modelOf(feed.update())];
  const count = (tasks, ...states) => tasks.filter(({ state }) => states.includes(state)).length;
  const phases = model.parts.filter(({ name }) => name !== 'final');
  for (const key of ['status', 'verified', 'tasks', 'spend']) expect(model[key], key).toEqual(status[key]);
  expect(
    phases.map(({ name, status, why, tasks }) => [
      name,
      status,
      why,
      count(tasks, 'done'),
      count(tasks, 'open', 'parked'),
      count(tasks, 'skipped'),
    ]),
  ).toEqual(
    status.phases.map(({ name, status, why, tasks }) => [
      name,
      status,
      why,
      tasks.done,
      tasks.open,
      tasks.skipped ?? 0,
    ]),
  );
  for (const [at, { status: verdict, isParked }] of status.phases.entries())
    if (verdict !== 'started' && !isParked) expect(phases[at].standing).toBe(verdict);
  const { done, open, skipped = 0 } = status.tasks;
  expect(model.progress).toContain(`${done}/${done + open + skipped} tasks`);
  expect(model.standing === 'verified').toBe(status.verified);
  expect(model.standing === 'unverified').toBe(status.status === 'done' && status.ending.exitCode === 4);
  expect([model.questions.length, model.pointers.length]).toEqual([status.questions.length, status.whereToLook.length]);
  const advice = [
    model.stop?.text,
    ...model.parts.map((part) => part.advice),
    ...model.toDo.map((list) => list.advice),
  ];
  expect(advice.join('\n')).not.toMatch(/`ralphss /);
}

test("in any state of a job, the page's verdicts and counts are those of status --json", {
  timeout: 240_000,
}, async () => {
  const holds = async ({ plan, steps, cut }) => {
    const project = await shellJob('', { plan });
    const newFeed = () => new Feed(placeOf(project.job, project.dir));
    let feed = newFeed();
    for (const one of steps) {
      if (one === 'reset') project.git('reset', '-q', '--hard', project.git('rev-list', '--max-parents=0', 'HEAD'));
      else if (Array.isArray(one)) await project.cli(one);
      else {
        project.turn(TURNS[one.turn]);
        await project.run('-n', one.cap, '--max-stalls', '1', '--max-failures', '1');
      }
      // A feed lasts through the story, as it does while a page is open. It hears of a reset only after a while.
      if (feed.isStale || one === 'reset') feed = newFeed();
      await expectSameAsStatus(project, feed);
    }
    // A journal that ends at any line is what a killed runner leaves.
    const journal = join(project.job, 'logs/events.jsonl');
    const lines = project.read(journal).split(/(?<=\n)/);
    project.write(journal, lines.slice(0, Math.ceil((lines.length * cut) / 100)).join(''));
    await expectSameAsStatus(project, newFeed());
  };
  await fc.assert(fc.asyncProperty(story, holds), { numRuns: Number(process.env.STORIES ?? 4), endOnFailure: true });
});

test.for([
  ['Commit it, and run `ralphss verify`.', 'Commit it, and run “Prove again”.'],
  ['Fix the code. Or see --tests.', 'Fix the code.'],
  ['See `ralphss status`.', ''],
  ['Use -n or more time.', ''],
  ['Run `npm install --global x`.', 'Run `npm install --global x`.'],
])('the advice "%s" needs no terminal on the page', ([fix, shown]) => expect(pageAdvice(fix)).toBe(shown));

test.for([
  ['--strict refuses phase-1.', 'the setting “strict” refuses phase-1.'],
  ['Not run, since --proof gate leaves it out', 'Not run, since the setting “proof = gate” leaves it out'],
  ['Left to you by --no-commit: a', 'Left to you by the setting “commit = false”: a'],
  ['`tsc --strict` failed. Check --setup.', '`tsc --strict` failed.'],
  ['"Add a --timeout flag" is not met.', '"Add a --timeout flag" is not met.'],
  ['It asked. Use `ralphss say`: Is --force safe?', 'It asked. Use the message box: Is --force safe?'],
])('the notice "%s" names no flag of ralphss on the page', ([said, shown]) => expect(pageNotice(said)).toBe(shown));

test('unverified work of a phase that has left the plan can be approved or undone', async () => {
  const kept = '# Files\n\n## Phase 1: A\n- [ ] Create a\n\nVerify: `test -f a`\n';
  const project = new ShellProject({ files: { 'plan.md': `${kept}\n## Phase 2: B\n- [ ] Create b\n` } });
  project.turn('work');
  await project.cli(['run', 'plan.md', '--agent-cmd', 'agent']);
  project.write('plan.md', kept);
  await project.cli(['run', 'plan.md', '--update']);
  const { dir } = await project.json('status');
  const { parts } = await modelOf(new Feed(placeOf(dir, project.dir)).update());
  expect(parts.find(({ name }) => name === 'phase-2')).toMatchObject({
    needsYou: true,
    can: { approve: true, undo: true, redo: false, prove: false },
  });
});

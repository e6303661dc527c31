import { expect, test } from 'vitest';
import { linesToRead, parsePlan } from '../../dist/plan/parse.js';
import { checkReading } from '../../dist/plan/reading/faults.js';
import { ticksIn, withTicks } from '../../dist/plan/reading/ticks.js';

const TEXT = `# Shop
## Recovery
Send a reset link by mail.
In web, run \`npm test -- reset | tail\`.

## Login
- [ ] Add the form
- [x] Add the route

Verify: \`./login.sh\`
## Rejected
- [ ] Remove the users API
## Afterwards
- Look at the mail
`;
const LINES = linesToRead(TEXT);

function reading(change = () => {}) {
  const right = {
    phases: [
      {
        title: 'Recovery',
        tasks: [{ title: 'Send a link', lines: [[2, 4]] }],
        checks: [{ line: 4, command: 'npm test -- reset', dir: 'web' }],
      },
      {
        title: 'Login',
        context: [
          [6, 6],
          [10, 10],
        ],
        tasks: [
          { title: 'Add the form', lines: [[7, 7]] },
          { title: 'Add the route', lines: [[8, 8]], state: 'done' },
        ],
      },
    ],
    context: [[1, 1]],
    manual: [[13, 14]],
    leftOut: [{ lines: [11, 12], why: 'rejected' }],
  };
  change(right, ...right.phases);
  return checkReading(`Here it is:\n\`\`\`json\n${JSON.stringify(right)}\n\`\`\`\n`, LINES);
}
const planOf = (change) => parsePlan(TEXT, { reading: reading(change).reading });

test('a plan is cut from its own text, along the reading', () => {
  expect(planOf()).toMatchObject({
    reading: 'model',
    phases: [
      {
        tasks: [{ text: 'Send a link', details: LINES.slice(1, 4).join('\n'), line: 2 }],
        checks: [{ command: 'cd web && npm test -- reset' }],
      },
      {
        dependsOn: ['phase-1'],
        tasks: [{ text: 'Add the form', details: '' }, { done: true }],
        checks: [{ command: './login.sh' }],
      },
    ],
    omissions: [{ lines: [11, 12], text: 'Rejected · Remove the users API', why: 'rejected' }],
    manualChecks: ['Look at the mail'],
    warnings: [],
  });
});

test('each heading has the role that the reading gave its lines', () => {
  const rolesOf = ({ sections }) => sections.map(({ role }) => role);
  expect(rolesOf(planOf())).toEqual(['context', 'phase', 'phase', 'left-out', 'manual']);
  const byHand = planOf((_, first) => Object.assign(first.tasks[0], { state: 'person' }));
  expect(rolesOf(byHand)).toEqual(['context', 'manual', 'phase', 'left-out', 'manual']);
});

test.for([
  ['passes over lines', (all) => all.leftOut.pop(), /in no range: 11-12\./],
  ['uses a line twice', (all) => all.context.push([3, 3]), /more than one range: 3\./],
  ['runs past the end', (all) => all.context.push([15, 1e9]), /no range of the plan/],
  [
    'has a task of blank lines',
    (_, one) => one.tasks.push({ title: 'Invented', lines: [[5, 5]] }),
    /"Invented" has no line/,
  ],
  [
    'adds to a command',
    (_, one) => Object.assign(one.checks[0], { command: 'npm test -- reset || true' }),
    /word for word/,
  ],
  [
    'cuts a word of a command',
    (_, one) => Object.assign(one.checks[0], { command: 'npm test -- res' }),
    /word for word/,
  ],
  ['has a command on another line', (_, one) => Object.assign(one.checks[0], { line: 3 }), /line 3 word for word/],
  ['hides a command in a folder', (_, one) => Object.assign(one.checks[0], { dir: 'web; rm x' }), /no folder/],
  ['takes a check from what it leaves out', (_, one) => one.checks.push({ line: 12, command: 'Remove' }), /left out/],
  [
    'has a cycle',
    (_, one, two) => Object.assign(one, { dependsOn: [2] }) && Object.assign(two, { dependsOn: [1] }),
    /cycle/,
  ],
  ['depends on no phase', (_, one) => Object.assign(one, { dependsOn: [3] }), /does not have/],
  ['has an unknown state', (_, one) => Object.assign(one.tasks[0], { state: 'maybe' }), /tasks\[0\]\.state/],
])('a reading that %s is refused', ([, change, fault]) => {
  expect(reading(change)).toEqual({ faults: [expect.stringMatching(fault)] });
});

test('an answer with no JSON is refused', () => {
  expect(checkReading('It is a fine plan.', LINES).faults).toEqual([expect.stringContaining('valid JSON')]);
});

test('an open box that the model takes for context is named', () => {
  const { warnings } = planOf((all) => all.context.push(all.leftOut.pop().lines));
  expect(warnings).toEqual([expect.stringMatching(/read as context.*: 12\./)]);
});

test("a phase that is all a person's holds nothing up, and one such task is parked", () => {
  const plan = planOf((_, ...phases) => {
    for (const { tasks } of phases) tasks[0].state = 'person';
  });
  expect(plan.phases).toMatchObject([
    { title: 'Login', dependsOn: [], tasks: [{ forPerson: true }, { forPerson: false }] },
  ]);
  expect(plan.manualChecks).toContain('Send a link');
  expect(plan.warnings).toEqual([expect.stringContaining('left for a person')]);
});

test('a command that the model calls a check is still judged by what it does', () => {
  const text = 'Build it, then `npm publish`.\n';
  const answer = {
    phases: [{ title: 'A', tasks: [{ title: 'A', lines: [[1, 1]] }], checks: [{ line: 1, command: 'npm publish' }] }],
  };
  const plan = parsePlan(text, checkReading(JSON.stringify(answer), linesToRead(text)));
  expect([plan.phases[0].checks, plan.warnings]).toEqual([[], [expect.stringContaining('is not used as a check')]]);
});

test("a reading follows today's ticks", () => {
  const swapped = linesToRead(
    TEXT.replace('[ ] Add the form', '[x] Add the form').replace('[x] Add the route', '[ ] Add the route'),
  );
  const { phases } = withTicks(reading().reading, ticksIn(LINES), swapped);
  expect(phases[1].tasks.map(({ state }) => state)).toEqual(['done', 'open']);
});

import { expect, test } from 'vitest';
import { until } from '../support/project.ts';
import { reviewedJob } from '../support/review.ts';
import { expectAccessible, isInView, open, soon, textOf } from './browser.ts';

const PLAN = `# Loans for the tool shed

## Phase 1: Due dates

- [ ] A loan runs for two weeks, and a long loan for four. A loan that is due on a Sunday is due on the Monday
- [ ] Describe the loan periods in the README

Verify: \`node --test\`
`;
const DUE = `// The number of days for which a tool may be kept.
exports.days = function days(loan) {
  if (loan.kind === 'long') return 28;
  // TODO: skip the days on which the shed is closed
  return 14;
};
`;
const HEAD =
  "const test = require('node:test');\nconst assert = require('node:assert');\nconst { days } = require('../src/due');\n";
const testOf = (name, loan, days) => `\ntest('${name}', () => assert.equal(days(${loan}), ${days}));\n`;
const tested = (quote, name, place) => ({
  task: 1,
  quote,
  verdict: 'met',
  tests: [`test/due.test.js > ${name}`],
  code: [place],
});

test('a phase opens on its requirements, and each leads to its test and its lines', async () => {
  const sunday = { 'test/sunday.test.js': HEAD + testOf('never on a Sunday', "{ from: 'Sunday' }", 15) };
  const project = await reviewedJob({
    plan: PLAN,
    files: { 'package.json': '{ "scripts": { "test": "node --test" } }\n', 'src/fees.js': 'exports.fee = 2;\n' },
    before: 'git rm -qr Makefile run-tests.sh test code; git commit -qm Tidy',
    work: [
      {
        'src/due.js': DUE,
        'test/due.test.js': HEAD + testOf('two weeks', '{}', 14) + testOf('four weeks', "{ kind: 'long' }", 28),
      },
      { 'README.md': 'A loan runs for 14 days, or for 28.\n' },
    ],
    reviews: [
      {
        leaves: sunday,
        requirements: [
          tested('A loan runs for two weeks', 'two weeks', 'src/due.js:5'),
          tested('a long loan for four', 'four weeks', 'src/due.js:3'),
          {
            task: 1,
            quote: 'A loan that is due on a Sunday is due on the Monday',
            verdict: 'not-met',
            why: 'The weekday is never looked at',
            files: Object.keys(sunday),
            command: 'node --test test/sunday.test.js',
            code: ['src/fees.js:1'],
          },
          {
            task: 2,
            quote: 'Describe the loan periods',
            verdict: 'read',
            why: 'Both are named',
            code: ['README.md:1'],
          },
        ],
      },
    ],
  });
  const { all } = await project.run();
  expect((await project.json('status')).phases[0].status, all).toBe('unverified');
  const { page, button, link, pick } = await open(project);
  await pick('Loans');
  await textOf(page.getByLabel('Review')).toMatch(/^Needs you\s+Where to look\s+src\/due\.js:4 New TODO/);
  expect(await page.getByLabel('Review').innerText()).not.toMatch(
    /ralphss (verify|approve|redo|undo|run)|--note|git diff/,
  );
  await expectAccessible(page, 'needs-you');

  await link('Due dates').click();
  await textOf(page.getByLabel('Requirements of Due dates')).toMatch(
    /tested\s+A loan runs for two weeks.*tested.*not met.*never looked at.*test\('never on a Sunday'.*only read/s,
  );
  await page.getByText('3 changed files').waitFor();
  await expectAccessible(page, 'requirements');
  const focus = page.locator('tr[aria-current]');
  for (const [name, line] of [
    ['test/due.test.js > four weeks', "test('four weeks'"],
    ['src/due.js:3', 'return 28'],
    ['src/due.js:4', '// TODO'],
    ['src/fees.js:1', 'exports.fee'],
  ]) {
    await link(name).click();
    await textOf(focus).toContain(line);
    await soon(() => isInView(focus)).toBe(true);
  }

  const proofs = project.eventsOf('proof').length;
  await button('Prove again').click();
  await until(async () => project.eventsOf('proof').length > proofs && !(await project.json('status')).pid);
  await project.run();
  await button('Approve and land phase-1').click();
  await until(() => project.has('src/due.js'));
  await textOf(page.locator('h2')).toBe('Loans for the tool shed approved');
  await textOf(page.getByRole('navigation', { name: 'Jobs' })).toContain('approved');
  await button('Review').click();
  await textOf(page.getByLabel('Review')).toMatch(/^Nothing needs you.*Due dates approved/s);

  await link('Describe the loan periods in the README').click();
  await button('Redo this task…').click();
  await page.getByLabel('What should change?').fill('Use a table');
  await button('Redo it').click();
  await page.getByText('You asked for a redo of Describe the loan periods in the README: Use a table').waitFor();
  expect((await project.json('status')).tasks).toEqual({ open: 1, done: 1 });
});

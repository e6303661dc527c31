import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PLAN, Project, planOf, ready, until } from '../support/project.ts';
import { draftSaved, expectAccessible, open, serve, textOf } from './browser.ts';

const NIGHT = `# Loans for the tool shed

## Phase 1: Due dates

- [ ] Add \`dueDate\` to \`src/due.js\`
- [ ] Add \`isOverdue\` to \`src/late.js\`

Verify: \`node --test test/due.test.js test/late.test.js\`

## Phase 2: Tidy the fees

- [ ] Rename things in \`src/fees.js\`

Verify: \`node --test\`

## Phase 3: Reminders

Depends on: Phase 1

- [ ] Send a letter from \`src/letters.js\`

Verify: \`node --test test/letters.test.js\`

## Phase 4: Slips

Depends on: Phase 1

- [ ] Print a slip from \`src/slips.js\`

Verify: \`printf '\\033[31mnot ok\\033[0m the slip has no code\\n'; false\`
`;

function night(agent) {
  const [task] = agent.openTasks();
  const name = /src\/(\w+)/.exec(task)?.[1];
  if (!name) return undefined;
  if (name === 'letters' && !agent.prompt.includes('By post'))
    return agent.status(false, 'waiting\nQUESTION: Should letters go by post or by email?');
  agent.say(`I will put this in \`src/${name}.js\`, with a test.`);
  agent.tool('Bash', { command: 'node --test' }, '# pass 3');
  agent.write(
    `src/${name}.js`,
    `// A loan runs for two weeks.\nexports.days = function days(loan) {\n  return loan.kind === 'long' ? 28 : 14;\n};\n`,
  );
  if (name !== 'fees')
    agent.write(
      `test/${name}.test.js`,
      `const { days } = require('../src/${name}');\nrequire('node:test')('two weeks', () => require('node:assert').equal(days({}), 14));\n`,
    );
  agent.tick();
  agent.commit(task.replaceAll('`', ''), 'src', 'test');
  return agent.status(
    agent.openTasks().length === 0,
    'Done, with a test\nDECISION: A loan runs for 14 days, as on the paper form.',
  );
}

test('a night is reviewed: what needs you, a receipt, a diff, and each decision', { timeout: 180_000 }, async () => {
  const project = await ready(night, { plan: NIGHT, files: { 'src/fees.js': 'exports.fee = 2;\n' } });
  await project.run('--max-stalls', '1');
  const { page, button, pick } = await open(project);
  await pick('Loans');
  await page.getByText('Should letters go by post').first().waitFor();
  expect(await page.getByLabel('Review').innerText()).toMatch(
    /^Needs you.*Slips failed.*The rest of the job.*✓ Needs the work/s,
  );
  expect(await page.locator('.ansi-red').innerText()).toBe('not ok');
  await expectAccessible(page, 'review');

  await page.getByRole('link', { name: 'Add dueDate' }).focus();
  await page.keyboard.press('Enter');
  await page.getByText('2 changed files').waitFor();
  await page.reload();
  await page.getByText('new test').waitFor();
  await page.setViewportSize({ width: 390, height: 500 });
  await page.reload();
  await page.getByText('new test').waitFor();
  await expect.poll(async () => (await page.getByText('2 changed files').boundingBox()).y).toBeLessThan(350);
  expect(await page.locator('tr.add .hljs-keyword').first().innerText()).toBe('function');
  await expectAccessible(page, 'task');
  await page.getByRole('link', { name: 'First turn' }).click();
  await page.getByText('I will put this in').waitFor();
  await expectAccessible(page, 'turn');
  await button('Turns').click();
  await page.getByRole('link', { name: /Print a slip/ }).waitFor();
  await expectAccessible(page, 'turns');

  await button('Review').click();
  await page.getByLabel('Your answer to question 1').fill('By post');
  await page.keyboard.press('Enter');
  await button('Approve and land phase-2').click();
  await page.getByRole('link', { name: 'Slips', exact: true }).click();
  await button('Undo phase-4…').click();
  await page.getByLabel('Tell the next attempt why').fill('No code');
  await button('Undo it').click();
  await until(() => !project.has(project.own.dir, 'src/slips.js'));
  await button('Skip this phase…').click();
  await button('Skip it').click();
  await page.getByLabel('Phase', { exact: true }).getByText('skipped').first().waitFor();
  await button('Resume').click();
  await until(async () => (await project.json('status')).status === 'done');
  expect((await project.json('status')).phases.map(({ status }) => status)).toEqual([
    'verified',
    'approved',
    'verified',
    'skipped',
  ]);
  expect(project.eventsOf('undo').at(-1).note).toBe('No code');
});

test('a plan is shown as it was read, keeps its limits, and has its budget raised', async () => {
  const project = await ready(undefined, { files: { 'a/auth.md': PLAN } });
  const { page, button, pick } = await open(project);
  await button('plan').click();
  await page.getByLabel('Plan file').fill('a/auth.md');
  await page.getByLabel('How the plan was read').getByText('test -f c.txt').waitFor();
  await page.getByLabel('Budget in dollars').fill('abc');
  await page.getByRole('alert').getByText('The budget cannot be "abc"').waitFor();
  await page.getByLabel('Budget in dollars').fill('0.25');
  await expectAccessible(page, 'start');
  await pick('Files');
  await button('+ New job').click();
  await button('Start').click();
  await page.getByLabel('New budget in dollars').fill('0.1');
  await button('Raise it and go on').click();
  await page.getByRole('alert').getByText('That is too little').waitFor();
  expect((await project.json('status', 'auth')).ending.message).toContain('$0.25 of $0.25');
  await page.getByLabel('New budget in dollars').fill('5');
  expect([project.calls.length, await button('Resume').count()]).toEqual([1, 0]);
  await button('Raise it and go on').click();
  await page.getByText('Nothing needs you').waitFor();
  expect(await page.getByLabel('Review').innerText()).not.toContain('budget');

  project.agent(() => {});
  await page.getByLabel('Message', { exact: true }).fill('Thanks');
  await page.keyboard.press('Enter');
  await until(async () => project.calls.length === 4 && !(await project.json('status', 'auth')).pid);
  expect((await project.json('status', 'auth')).verified).toBe(true);

  await page.getByText('In every prompt: Thanks').waitFor();
  await button('Withdraw: Thanks').click();
  await page.getByText('In every prompt: Thanks').waitFor({ state: 'detached' });
  expect((await project.cli(['say', '--list', '--job', 'auth'])).stdout).toBe('No message is queued.');

  project.agent().edit('a/auth.md', '- [x] Create c.txt', '$&\n- [ ] Create d.txt');
  await button('+ New job').click();
  await button('Start over').waitFor();
  await page.getByLabel('Budget in dollars').fill('9');
  await button('Update and resume').click();
  await until(() => project.has('d.txt'));
});

test('two workers have a column each; orders show at once; a double click on Stop only stops', async () => {
  const project = new Project({ files: { 'index.ts': '', 'src/index.ts': '' } }).agent(async (agent) => {
    const blocks = ['one', 'two'].map((id) => ({
      type: 'tool_use',
      id,
      name: 'Bash',
      input: { command: `run ${id}` },
    }));
    agent.emit({ type: 'assistant', message: { id: 'm', content: blocks } });
    for (const id of ['two', 'one'])
      agent.emit({
        type: 'user',
        message: { content: [{ type: 'tool_result', tool_use_id: id, content: `result ${id}` }] },
      });
    agent.say('| Responsibility | Implementation | Considerations | Alternatives |\n|-|-|-|-|\n| a | b | c | d |');
    await agent.hang();
  });
  const { page, button } = await open(project);
  await button('plan').click();
  await page.getByLabel('Or paste a plan').fill(PLAN.replace('Second\n', '$&\nDepends on: none\n'));
  await page.getByLabel('Workers').fill('2');
  await button('Start').click();
  const call = page.getByRole('log', { name: 'Worker 2' }).locator('details', { hasText: 'run one' });
  await call.getByText('result one').waitFor({ state: 'attached' });

  const box = page.getByLabel('Message', { exact: true });
  for (const path of ['src/index.ts', 'index.ts']) {
    await box.pressSequentially('@index');
    await page.getByRole('option', { name: path, exact: true }).click();
  }
  await box.press('Control+Enter');
  await button('src/index.ts index.ts').waitFor();
  for (const text of ['Mind the old importer, please', 'Use tabs in every new file']) {
    await box.fill(text);
    await box.press('Enter');
  }
  await button('Pause').click();
  await page.getByText('Pausing after this turn').waitFor();
  await button('Finish turn').click();
  await page.getByText('Stopping after this turn').waitFor();
  await expectAccessible(page, 'follow');

  await page.setViewportSize({ width: 390, height: 700 });
  const [pane, stop, cell] = await Promise.all(
    [page.locator('.panes'), button('Stop'), page.locator('th').first()].map((one) => one.boundingBox()),
  );
  expect([pane.height > 350, stop.x + stop.width < 378, cell.height < 35]).toEqual([true, true, true]);
  // The controls ignore a press for a moment after the last one.
  await expect.poll(() => button('Stop').getAttribute('aria-disabled'), { timeout: 5000 }).toBe('false');
  await page.mouse.click(stop.x + 20, stop.y + 10);
  await button('Resume').dispatchEvent('click');
  await expect.poll(() => button('Resume').getAttribute('aria-disabled'), { timeout: 5000 }).toBe('false');
  expect((await project.json('status')).status).toBe('stopped');
});

test('files of one name get a job each, and a discussion shows who speaks, its end, and runs its plan', async () => {
  const files = {
    'a/auth.md': planOf(['a.txt']),
    'b/auth.md': planOf(['b.txt']),
    'topics/auth.md': '# Logins\n\nHow?\n',
  };
  const project = new Project({ files }).agent(
    async (agent, plan) => {
      if (agent.checklist) return agent.work();
      await agent.awaitMarks('go');
      agent.answer(`Use sessions.\n\n${plan}`);
    },
    planOf(['z.txt']),
  );
  await project.cli(['run', 'a/auth.md']);
  await project.cli(['scaffold', '--disc', 'topics/auth.md', '--speakers', 'claude', '--plan']);
  const { page, button, pick } = await open(project);
  await button('plan').click();
  await page.getByLabel('Plan file').fill('b/auth.md');
  await button('Start').click();
  await textOf(page.getByLabel('Review')).toMatch(/^Nothing needs you\n/);
  expect(project.has('b.txt')).toBe(true);

  await pick('Logins');
  await button('Start').click();
  await page.getByText('claude is speaking').waitFor();
  project.write('../go', '');
  await button('Run its plan').waitFor();
  await page.getByLabel('Message', { exact: true }).fill('And tokens?');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText('no round left').waitFor();
  await expectAccessible(page, 'discussion');
  await button('Run its plan').click();
  await button('Start').click();
  await until(() => project.has('z.txt'));
});

test('drafts outlast a second server, a closed tab and a restart with a new token', async () => {
  const [project, other] = [new Project(), new Project({ name: 'other' })];
  other.env.HOME = project.home;
  const [first, second] = [await open(project), await open(other)];
  for (const [{ page }, text] of [
    [first, 'First draft'],
    [second, 'Second draft'],
  ]) {
    const saved = draftSaved(page, text);
    await page.getByLabel('Prompt', { exact: true }).fill(text);
    await saved;
  }
  const { page, button, server, address } = first;
  const shows = (text) => until(async () => (await page.getByLabel('Prompt', { exact: true }).inputValue()) === text);
  server.kill('SIGINT');
  await server;
  await page.goto((await serve(project, '--port', new URL(address).port)).address);
  await button('other').click();
  await shows('Second draft');
  await button('Close tab').click();
  await shows('First draft');
  await button('Add a project').click();
  await page.getByLabel('Project folder').fill(other.dir);
  await page.keyboard.press('Enter');
  await shows('Second draft');
});

test('the first turn of a long job has its diff, and the last is in the list', async () => {
  const project = await ready();
  await project.run();
  const [start, end] = ['turn-start', 'turn-end'].map((type) => project.eventsOf(type).at(-1));
  const more = Array.from({ length: 2000 }, (_, at) =>
    [start, end].map((event) => `${JSON.stringify({ ...event, turn: at + 4 })}\n`),
  );
  project.edit(join(project.job, 'logs/events.jsonl'), /$/, more.flat().join(''));
  const { page, button, pick } = await open(project);
  await pick('Files');
  await page.getByRole('link', { name: 'First turn' }).click();
  await page.getByLabel('Changes').getByText('a.txt').waitFor();
  await button('Turns').click();
  await textOf(page.locator('.turns a').first()).toMatch(/^1\s+Create a\.txt/);
  await page.locator('.turns').evaluate((list) => list.scrollTo(0, 1e6));
  await textOf(page.locator('.turns a').last()).toMatch(/^2003\s/);
});

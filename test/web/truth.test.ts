import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PLAN, planOf, ready, until } from '../support/project.ts';
import { jobOf } from '../support/proof.ts';
import { ShellProject, shellJob } from '../support/shell-agent.ts';
import { expectAccessible, isInView, open, pathsOn, soon, textOf } from './browser.ts';

const append = (project, events) =>
  project.write(
    join(project.job, 'logs/events.jsonl'),
    project.read(project.job, 'logs/events.jsonl') + events.map((event) => `${JSON.stringify(event)}\n`).join(''),
  );

test('an old test that breaks under a narrow gate is a red claim, and the red phase can be skipped', async () => {
  const project = await jobOf('echo two > code; commit code; tick', { gate: 'grep -q two code' });
  await project.run('--max-stalls', '1');
  const { page, button, pick } = await open(project);
  await pick('Files');
  await textOf(page.locator('.claims .bad')).toMatch(/^✗ Breaks nothing.*test\/one/);
  await textOf(page.locator('article.failed')).toMatch(/^Only failed.*not ok 1 - test\/one/s);
  await button('Skip this phase…').click();
  await button('Skip it').click();
  await page.getByRole('heading', { name: 'Only skipped' }).waitFor();
  expect(await page.locator('article.failed').count()).toBe(0);
});

test('approving weakened tests clears them everywhere, and a pull request shows its state', async () => {
  const project = await jobOf('echo two > code; echo "grep -q two code" > test/one; commit code test/one; tick');
  await project.run();
  const { page, button, pick } = await open(project);
  await pick('Files');
  await textOf(page.locator('h2')).toBe('Files unverified');
  await page.getByText('What was done to the old tests').click();
  await page.getByText('-grep -q one code').waitFor();
  await button('Approve and land phase-1').click();
  await textOf(page.locator('h2')).toBe('Files approved');
  await textOf(page.getByLabel('Review')).toMatch(/^Nothing needs you/);
  // The list of jobs is fetched apart from the job, and may follow a second later.
  await textOf(page.locator('body')).not.toContain('unverified');

  const { time, run } = project.events.at(-1);
  const url = 'https://example.test/pull/7';
  append(project, [
    { type: 'branch', name: 'main', base: 'trunk', inWorktree: false, time, run },
    { type: 'pull-request', url, state: 'merged', time, run },
  ]);
  await textOf(page.getByLabel('Review')).toContain('Merged into trunk. Pull request merged');
  expect(await page.getByRole('link', { name: 'Pull request' }).getAttribute('href')).toBe(url);
});

test('the second of two tasks with one text is skipped and counted, and its address opens in a new tab', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt', 'b.txt', 'b.txt', 'c.txt']) });
  const { page, button, pick } = await open(project);
  await pick('Files');
  await page.getByRole('link', { name: 'Create b.txt' }).nth(1).click();
  await button('Skip this task…').waitFor();
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await tab.getByRole('button', { name: 'Skip this task…' }).click();
  await tab.getByRole('button', { name: 'Skip it' }).click();
  const marks = () => page.locator('.checklist [role=img]').evaluateAll((all) => all.map((mark) => mark.ariaLabel));
  await soon(marks).toEqual(['open', 'open', 'skipped', 'open']);
  await project.run();
  await textOf(page.getByRole('status')).toContain('3/4 tasks · 1 skipped');
  await textOf(page.getByRole('navigation', { name: 'Jobs' })).toContain('3/4 tasks · 1 skipped');
});

test('an undo warns of the later phase, leaves a record, and takes that verdict away', async () => {
  const project = await shellJob('work; commit "$F"', { plan: PLAN });
  await project.run();
  const { page, button, link, pick } = await open(project);
  await pick('Files');
  await link('First').click();
  await button('Undo phase-1…').click();
  await page.getByText('Later work was built on it, and may break: phase-2').waitFor();
  await page.getByLabel('Tell the next attempt why').fill('Wrong names');
  await button('Undo it').click();
  await page.getByText('You undid Create a.txt, Create b.txt. Your note: Wrong names').waitFor();
  await button('Review').click();
  await page.getByRole('heading', { name: 'Second unverified' }).waitFor();
});

test('a diff has only what is on the branch, a changed test first, and every line within reach', async () => {
  const turn = `case $F in
    half) echo half > half.txt; status 'STATUS: IN_PROGRESS' 'QUESTION: Which half?';;
    big) seq 2001 4000 > big.txt; for n in $(seq 41); do seq 400 > "a$n.txt"; done
      echo '// more' >> z.test.js; commit big.txt a*.txt z.test.js; tick;;
  esac`;
  const before = 'seq 2000 > big.txt; echo "// old" > z.test.js; git add .; git commit -qm More';
  const project = await shellJob(turn, { before, plan: planOf(['half', 'big'], 'test -f a1.txt') });
  await project.run();
  expect(project.eventsOf('shelved')[0].files).toEqual(['half.txt']);
  const { page, link, pick } = await open(project);
  await pick('Files');
  await link('Only').click();
  await page.getByText('43 changed files').waitFor();
  const paths = await pathsOn(page)();
  expect([paths[0], paths.includes('half.txt')]).toEqual(['z.test.js', false]);
  await textOf(page.locator('.file').first()).toContain('// more');
  const big = page.locator('.file').last();
  await big.locator('summary').click();
  await big.locator('button').click();
  await textOf(big.locator('tr.add').last()).toMatch(/2000\s+\+\s+4000/);
});

test('a budget that ends during repairs leaves the failure in view, deep in its log', async () => {
  const check = 'seq 500; printf "\\033[31mnot ok\\033[0m the slip has no code\\n"; seq 500; exit 1\n';
  const project = await ready((agent) => (agent.call === 1 ? agent.work() : agent.write(`try-${agent.call}`)), {
    plan: planOf(['a.txt'], 'sh check.sh'),
    files: { 'check.sh': check },
  });
  await project.run('--max-cost', '0.5');
  const { page, pick } = await open(project);
  await pick('Files');
  await textOf(page.getByLabel('Review')).toMatch(/The budget is used up.*Only failed/s);
  await soon(() => isInView(page.locator('.ansi-red'))).toBe(true);
  await expectAccessible(page, 'budget');
});

test('each turn stays under its worker after a resume and 2,000 events, and three workers fit', async () => {
  const phase = (n) =>
    `## Phase ${n}: Part ${n}\n\nDepends on: none\n\n- [ ] Create ${n}.txt\n\nVerify: \`test -f ${n}.txt\`\n\n`;
  const project = await ready(
    async (agent) => {
      const [task] = agent.openTasks();
      agent.mark(task);
      await agent.awaitMarks('Create 1.txt', 'Create 2.txt', 'Create 3.txt');
      if (task.includes('3')) return agent.hang();
      for (let count = 0; count < 1000; count++) agent.say(`Step ${count}`);
      return agent.work();
    },
    { plan: `# Files\n\n${[1, 2, 3].map(phase).join('')}` },
  );
  const run = project.run('--parallel', '3');
  await until(() => project.eventsOf('phase-end').length === 2);
  await project.cli(['stop', '--now']);
  await run;
  const { page, button, pick } = await open(project, { viewport: { width: 1280, height: 860 } });
  await pick('Files');
  await button('Resume').click();
  const tasksOf = (worker) =>
    page
      .getByRole('log', { name: `Worker ${worker}` })
      .locator('article > strong')
      .allInnerTexts();
  await soon(() => Promise.all([1, 2, 3].map(tasksOf))).toEqual([
    ['Create 1.txt', 'Create 3.txt'],
    ['Create 2.txt'],
    ['Create 3.txt'],
  ]);
  const third = await page.getByRole('log', { name: 'Worker 3' }).boundingBox();
  const first = await page.getByRole('log', { name: 'Worker 1' }).boundingBox();
  expect([third.y, third.x + third.width <= 1280]).toEqual([first.y, true]);
  await expectAccessible(page, 'workers');
  await page.setViewportSize({ width: 844, height: 390 });
  expect((await page.getByRole('log', { name: 'Worker 1' }).boundingBox()).height).toBeGreaterThan(200);
  if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/sideways.png` });
});

test("a queue lists each file's state", async () => {
  const project = new ShellProject({ files: { 'inbox/good.md': 'Good\n', 'inbox/stuck.md': 'Stuck\n' } });
  project.turn(
    `case $RALPHSS_TASK_FILE in *stuck*) status 'STATUS: BLOCKED' 'SUMMARY: no key';; *) echo > done;; esac`,
  );
  await project.cli(['queue', 'Do it', '--watch', 'inbox', '--once', '--agent-cmd', 'agent']);
  project.write('inbox/later.md', 'Later\n');
  const { page, pick } = await open(project);
  await pick('Do it');
  await textOf(page.getByRole('status')).toContain('1 done · 1 set aside · 1 waiting');
  await textOf(page.locator('.checklist')).toMatch(/✓\s+inbox\/good\.md.*stuck\.md set aside.*later\.md waiting/s);
  await expectAccessible(page, 'queue');
});

test('a limit that lifts in three days is shown with its day', async () => {
  const resetsAt = Math.round(Date.now() / 1000) + 3 * 86_400;
  const project = await ready((agent, time) => agent.limit(time), { data: resetsAt });
  void project.run('--max-wait', '4d');
  const { page, pick } = await open(project);
  await pick('Files');
  const day = /Waiting until \d{4}-\d\d-\d\d \d\d:\d\d/;
  await textOf(page.locator('main > header')).toMatch(day);
  await textOf(page.getByRole('log')).toMatch(day);
});

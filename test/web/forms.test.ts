import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { PLAN, Project, planOf, ready, until } from '../support/project.ts';
import { ShellProject } from '../support/shell-agent.ts';
import { draftSaved, open, serve, soon, textOf } from './browser.ts';

function latch() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

const jobsIn = (project) => (project.has('.ralphss/loop') ? fs.readdirSync(project.path('.ralphss/loop')) : []);

test('the plan that is shown is the plan that runs, with its budget and its hook', async () => {
  const front = '---\nmax-cost: 20\ncmd-after: echo hooked\n---\n';
  const project = new Project({ files: { 'plan.md': front + planOf(['old.txt']) } }).agent();
  const { page, button } = await open(project);
  await button('Start').click();
  await page.getByRole('alert').getByText('Type what the agent should do.').waitFor();

  let held = latch();
  await page.route(/api\/preview/, (route) => held.opened.then(() => route.continue()));
  await button('plan').click();
  await page.getByLabel('Plan file').fill('plan.md');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Control+Enter');
  held.open();
  const preview = page.getByLabel('How the plan was read');
  await textOf(preview).toMatch(/Create old\.txt.*cmd-after starts: echo hooked.*a budget of \$20\.00/s);

  held = latch();
  await page.waitForRequest(/api\/preview/);
  project.write('plan.md', front + planOf(['new.txt']));
  await button('Start').click();
  await page.getByRole('alert').getByText('The plan has changed since its preview').waitFor();
  expect(jobsIn(project)).toEqual([]);
  held.open();
  await textOf(preview).toContain('Create new.txt');
  await button('Start').click();
  await until(() => project.has('new.txt'));
});

test('a cap lasts for one start, and a pasted plan that has a job resumes or updates that job', async () => {
  const project = new Project().agent((agent) => (agent.checklist ? agent.work() : agent.status(false)));
  const { page, button } = await open(project);
  const cap = page.getByLabel('Iteration cap');
  await cap.fill('7');
  await button('Save as defaults').click();
  await button('Saved').waitFor();
  await page.getByLabel('Prompt', { exact: true }).fill('Look around');
  await cap.fill('1');
  await button('Start').click();
  await page.getByRole('heading', { name: 'Look around done', level: 2 }).waitFor();
  await button('+ New job').click();
  await soon(() => cap.inputValue()).toBe('7');
  await button('plan').click();
  await soon(() => cap.inputValue()).toBe('7');

  await page.getByLabel('Or paste a plan').fill(PLAN);
  await cap.fill('1');
  await button('Start').click();
  await page.getByText('The run stopped short').waitFor();
  await button('+ New job').click();
  await cap.fill('');
  await textOf(page.getByLabel('How the plan was read')).toMatch(/has a job already.*an iteration cap of 7/s);
  await button('Resume').click();
  await page.getByRole('heading', { name: 'Files verified' }).waitFor();
  await button('+ New job').click();
  await page.getByLabel('Or paste a plan').fill(PLAN.replace('- [ ] Create c.txt', '$&\n- [ ] Create d.txt'));
  await button('Update and resume').click();
  await until(() => project.has('d.txt'));
  expect([jobsIn(project).length, project.calls.length]).toEqual([2, 5]);
});

test("a discussion's plan is previewed, and runs with the discussion's agent", async () => {
  const project = new ShellProject({ files: { 'plan.txt': planOf(['z.txt']) } });
  project.turn(`if [ -n "$RALPHSS_CHECKLIST" ]; then work; commit "$F"; else echo Do it.; echo; cat plan.txt; fi`);
  await project.agent().discuss({ speakers: 'claude', plan: true });
  await project.run();
  const { page, button, pick } = await open(project);
  await pick('Cache');
  await button('Run its plan').click();
  await textOf(page.getByLabel('How the plan was read')).toMatch(/Create z\.txt.*agent-cmd starts: agent/s);
  expect(jobsIn(project)).toEqual([]);
  await button('Start').click();
  await until(() => project.has('z.txt'));
  expect(project.calls).toEqual([]);
});

test('a second Ctrl+Enter does not stop a new job, and a double click on Pause pauses it', async () => {
  const project = new Project().agent(async (agent) => {
    await agent.awaitMarks('go');
    agent.work();
  });
  const { page, button } = await open(project);
  await button('plan').click();
  await page.getByLabel('Or paste a plan').fill(PLAN);
  await page.getByLabel('How the plan was read').waitFor();
  await page.keyboard.press('Control+Enter');
  await button('Stop').waitFor();
  await page.keyboard.press('Control+Enter');
  await until(() => project.calls.length === 1);
  const { x, y } = await button('Pause').boundingBox();
  await page.mouse.click(x + 20, y + 10);
  await button('Go on').dispatchEvent('click');
  project.write('../go', '');
  await page.getByRole('heading', { name: 'Files paused' }).waitFor();
  await textOf(page.getByRole('navigation', { name: 'Phases' })).toContain('First paused');
  expect(await page.getByRole('log').innerText()).not.toContain('working…');
  await button('Go on').click();
  await page.getByRole('heading', { name: 'Files verified' }).waitFor();
});

test('a message and an answer outlast a reload, another project, a second window and a new server', async () => {
  const project = await ready((agent) => agent.status(false, 'waiting\nQUESTION: Post or email?'), {
    plan: planOf(['a.txt']),
  });
  await project.run();
  await project.scaffold(PLAN, {}, 'twin');
  const [other, { page, button, server }] = [new Project(), await open(project)];
  const typed = (window) =>
    Promise.all(
      ['Message', 'Your answer to question 1'].map((name) => window.getByLabel(name, { exact: true }).inputValue()),
    );
  const jobs = page.getByRole('navigation', { name: 'Jobs' });
  await textOf(jobs).toMatch(/Files\s+\S+_twin/);
  await jobs.getByText(/_files$/).click();
  const address = page.url();
  await page.getByLabel('Message', { exact: true }).fill('Use tabs');
  await page.getByLabel('Your answer to question 1').fill('By post');
  await page.reload();
  await soon(() => typed(page)).toEqual(['Use tabs', 'By post']);

  await button('Add a project').click();
  await page.getByLabel('Project folder').fill(other.dir);
  await page.keyboard.press('Enter');
  await button('Close tab').waitFor();
  await textOf(page.getByRole('navigation', { name: 'Projects' })).toMatch(/^case-\w+\/project\s+case-\w+\/project/);
  await page.goto(address);
  const second = await page.context().newPage();
  await second.goto(address);
  await soon(() => typed(second)).toEqual(['Use tabs', 'By post']);
  const saved = draftSaved(second, 'By email');
  await second.getByLabel('Your answer to question 1').fill('By email');
  await saved;
  await soon(() => typed(page)).toEqual(['Use tabs', 'By email']);

  server.kill('SIGINT');
  await server;
  await page.goto(`${(await serve(project)).address}&${new URL(address).hash.slice(1)}`);
  await soon(() => typed(page)).toEqual(['Use tabs', 'By email']);
});

test('a task that was ticked in the plan file is not done again on Resume', async () => {
  const project = new Project({ files: { 'plan.md': planOf(['a.txt', 'b.txt'], 'test -f b.txt') } }).agent();
  await project.cli(['scaffold', 'plan.md']);
  project.edit('plan.md', '[ ] Create a.txt', '[x] Create a.txt');
  const { page, button } = await open(project);
  await button('plan').click();
  await page.getByLabel('Plan file').fill('plan.md');
  await button('Resume').click();
  await until(() => project.has('b.txt'));
  expect(project.has('a.txt')).toBe(false);
});

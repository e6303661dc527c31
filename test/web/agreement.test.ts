import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PLAN, Project, planOf, ready, until } from '../support/project.ts';
import { ShellProject } from '../support/shell-agent.ts';
import { draftSaved, open, soon, textOf } from './browser.ts';

const fieldOf = (page, label) => () => page.getByLabel(label, { exact: true }).inputValue();

test("names and the stream's notes read as they do in the terminal", async () => {
  const project = await ready(
    (agent) => {
      agent.write('pkg/__init__.py');
      agent.status(false, 'waiting\nDECISION: Put it in __tests__/a*b*.js\nQUESTION: May I pass --model?');
    },
    {
      plan: planOf(['__main__.py']),
      files: { 'package.json': '{ "scripts": { "test": "node --test" } }', 'test/old.test.js': 'throw 1;\n' },
    },
  );
  await project.run();
  const { page, button, pick } = await open(project);
  await pick('Files');
  await textOf(page.getByLabel('Review')).toMatch(/pkg\/__init__\.py.*__tests__\/a\*b\*\.js/s);
  await button('Follow').click();
  await textOf(page.getByRole('log')).toMatch(
    /The whole suite before the work: red.*Create __main__\.py.*May I pass --model\?.*is shelved.*waits for you/s,
  );
  expect(await page.getByRole('log').innerText()).not.toContain('the setting “model”');
});

test('an ending names no flag in any view, and a discussion says why it stopped', async () => {
  const resetsAt = Math.round(Date.now() / 1000) + 3 * 86_400;
  const project = await ready((agent, time) => agent.limit(time), { data: resetsAt });
  await project.run();
  await project.discuss({ speakers: 'claude' });
  await project.run();
  const { page, button, pick } = await open(project);
  const expectNoFlag = async () => {
    await textOf(page.locator('main')).toContain('would pass the setting “max-wait” (12h)');
    expect(await page.locator('main').innerText()).not.toMatch(/ --[a-z]|`ralphss /);
  };
  await pick('Cache');
  await expectNoFlag();
  await pick('Files');
  await page.getByLabel('Review').waitFor();
  await expectNoFlag();
  await button('Follow').click();
  await page.getByRole('log').waitFor();
  await expectNoFlag();
});

test('the review lists the commits that a message has led to', async () => {
  const project = await ready(
    (agent) => {
      if (!agent.prompt.startsWith('MESSAGE')) return agent.work();
      agent.write('z.txt');
      return agent.commit('Add z', 'z.txt');
    },
    { plan: planOf(['a.txt']) },
  );
  await project.run();
  await project.cli(['say', 'And z']);
  const { page, pick } = await open(project);
  await pick('Files');
  await textOf(page.getByLabel('Review')).toMatch(/Other commits\s+\w{7} Add z/);
});

test('an edit of a queued message outlasts a reload, and is a new message once the run has the old one', async () => {
  const project = await ready((agent) =>
    agent.call === 1 ? agent.awaitMarks('go').then(() => agent.work()) : agent.hang(),
  );
  void project.run();
  await until(() => project.calls.length === 1);
  await project.cli(['say', 'Use tabs']);
  const { page, button, pick } = await open(project);
  await pick('Files');
  await button('Use tabs').click();
  await button('Save').waitFor();
  await page.getByLabel('Message', { exact: true }).fill('Use tabs in Go');
  await page.reload();
  await soon(fieldOf(page, 'Message')).toBe('Use tabs in Go');
  project.write('../go', '');
  await button('Send').click();
  await button('Remove: Use tabs in Go').waitFor();
  await soon(fieldOf(page, 'Message')).toBe('');
});

test('"Run its plan" keeps a pasted plan', async () => {
  const project = new ShellProject({ files: { 'plan.txt': planOf(['z.txt']) } });
  project.turn('echo Do it.; echo; cat plan.txt');
  await project.agent().discuss({ speakers: 'claude', plan: true });
  await project.run();
  const { page, button, pick } = await open(project);
  await button('plan').click();
  await page.getByLabel('Or paste a plan').fill(PLAN);
  await pick('Cache');
  await button('Run its plan').click();
  await textOf(page.getByLabel('How the plan was read')).toContain('Create z.txt');
  await button('Use the pasted plan').click();
  await textOf(page.getByLabel('How the plan was read')).toContain('Create c.txt');
});

test("closing a project's tab in one server keeps its drafts in another", async () => {
  const [project, other] = [new Project(), new Project({ name: 'other' })];
  other.env.HOME = project.home;
  const [{ page }, second] = [await open(project), await open(other)];
  const saved = draftSaved(page, 'Half a thought');
  await page.getByLabel('Prompt', { exact: true }).fill('Half a thought');
  await saved;
  await second.button('project').click();
  await second.button('Close tab').click();
  await second.button('project').waitFor({ state: 'detached' });
  await page.reload();
  await soon(fieldOf(page, 'Prompt')).toBe('Half a thought');
});

test.for([
  ['plan', 'Plan file'],
  ['topic', 'Topic file'],
])("an earlier release's form for a %s comes back whole", async ([source, label]) => {
  const project = new Project({ files: { 'notes.md': PLAN } });
  const typed = { source, file: 'notes.md', pasted: '', budget: '3' };
  const stored = { path: project.dir, name: 'project', draft: 'Half a thought', typed, defaults: { effort: 'low' } };
  project.write(join(project.home, '.local/state/ralphss/ui.json'), JSON.stringify({ projects: [stored] }));
  const { page, button } = await open(project);
  const fields = [label, 'Budget in dollars', 'Effort'].map((name) => fieldOf(page, name));
  await soon(() => Promise.all(fields.map((read) => read()))).toEqual(['notes.md', '3', 'low']);
  await button('prompt').click();
  await page.reload();
  await soon(fieldOf(page, 'Prompt')).toBe('Half a thought');
});

test('a job can be open in more tabs than a browser has connections', async () => {
  const { page, pick } = await open(await ready());
  await pick('Files');
  for (let count = 0; count < 7; count++) {
    const tab = await page.context().newPage();
    await tab.goto(page.url());
    await tab.getByRole('heading', { name: 'Files new' }).waitFor();
  }
});

import { request } from 'node:http';
import { expect, test } from 'vitest';
import { PLAN, Project, ready, until } from '../support/project.ts';
import { draftSaved, open, serve } from './browser.ts';

const HOSTILE = '<script>window.pwned = 1</script><img src=x onerror="window.pwned = 1"> [x](javascript:alert(1))';

test('start a job, watch it stream, queue and edit a message, pick a file, stop, reload and resume', async () => {
  const project = new Project({ files: { 'src/deep/parser.ts': '', 'src/deep/printer.ts': '' } });
  project.agent(async (agent, hostile) => {
    if (agent.prompt.startsWith('MESSAGE')) return;
    if (agent.call > 1) return agent.status(true, 'Finished');
    agent.say(`Streaming **now** ${hostile}`);
    agent.tool('Bash', { command: 'npm test' }, 'tool output');
    await agent.hang();
  }, HOSTILE);
  const { page, button } = await open(project);
  await page.getByLabel('Prompt', { exact: true }).pressSequentially('Fix @sdpars');
  await page.getByRole('option', { name: 'src/deep/parser.ts' }).waitFor();
  await page.keyboard.press('Tab');
  expect(await page.getByLabel('Prompt', { exact: true }).inputValue()).toBe('Fix @parser.ts ');
  await page.keyboard.press('Control+Enter');

  await page.getByText('<script>window.pwned = 1</script>').waitFor();
  expect(
    await page.evaluate('[window.pwned, document.querySelectorAll("main img, .markdown a, main script").length]'),
  ).toEqual([undefined, 0]);
  expect(project.calls[0].prompt).toContain('Fix src/deep/parser.ts');
  expect(await page.getByText('tool output').isVisible()).toBe(false);
  await page.locator('summary', { hasText: 'npm test' }).click();
  await page.getByText('tool output').waitFor();

  const box = page.getByLabel('Message', { exact: true });
  for (const text of ['drop me', 'use spaces']) {
    await box.fill(text);
    await box.press('Enter');
    await button(text).waitFor();
  }
  await box.press('ArrowUp');
  await until(async () => (await box.inputValue()) === 'use spaces');
  await box.press('Escape');
  await until(async () => (await box.inputValue()) === '');
  await box.press('ArrowUp');
  await button('Save').waitFor();
  await box.fill('use tabs');
  await box.press('Shift+Enter');
  await box.pressSequentially('in @prntr');
  await until(async () => (await page.getByRole('option').count()) === 1);
  await box.press('Enter');
  await box.press('Enter');
  await button('use tabs in src/deep/printer.ts').waitFor();
  await button('Remove: drop me').click();

  await button('Stop').click();
  await button('Resume').waitFor();
  await page.reload();
  await button('Resume').click();
  await page.getByRole('status').getByText('exit signal received').waitFor();
  expect(project.calls.map(({ prompt }) => /<message>\n(.*)\n<\/message>/s.exec(prompt)?.[1])).toEqual([
    undefined,
    'use tabs\nin src/deep/printer.ts',
    undefined,
  ]);
});

test("a terminal's run shows with its tasks, prompt, diff and gate, at phone width too", async () => {
  const project = await ready();
  await project.run();
  const { page, button } = await open(project, { viewport: { width: 390, height: 800 } });
  await page.getByRole('navigation', { name: 'Jobs' }).getByText('Files').click();
  await button('Follow').click();
  for (const [label, text] of [
    ['Prompt', 'Loop rules'],
    ['Output', 'No output.'],
  ]) {
    await page.locator('summary', { hasText: label }).first().click();
    await page.getByText(text).first().waitFor();
  }
  await page.getByRole('link', { name: 'Diff' }).first().click();
  await page.locator('tr.add', { hasText: 'done' }).waitFor();
  expect(await page.locator('h2').innerText()).toBe('Files verified');
  expect(await page.getByRole('status').textContent()).toMatch(/3\/3 tasks.*300 in · 150 out.*\$0\.75/s);
  await button('Tasks').click();
  await page.getByRole('img', { name: 'Tasks done and spend over the turns' }).waitFor();
  await button('Raw').click();
  await page.getByText('- [x] Create c.txt').waitFor();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
});

test('the draft and the defaults are kept, a refusal is shown, and a run outlives the page', async () => {
  const project = new Project({ files: { 'plan.md': PLAN } });
  const { page, button, server } = await open(project);
  const saved = draftSaved(page, 'Half a thought');
  await page.getByLabel('Prompt', { exact: true }).fill('Half a thought');
  await page.getByLabel('Budget in dollars').fill('5');
  await button('Save as defaults').click();
  await Promise.all([saved, button('Saved').waitFor()]);
  await page.reload();
  expect([
    await page.getByLabel('Prompt', { exact: true }).inputValue(),
    await page.getByLabel('Budget in dollars').inputValue(),
  ]).toEqual(['Half a thought', '5']);

  await button('plan').click();
  await page.getByLabel('Plan file').fill('plan.md');
  await button('Start').click();
  await page.getByRole('alert').getByText('is not installed').waitFor();
  project.agent((agent) => agent.awaitMarks('go').then(() => agent.work()));
  await button('Start').click();
  await button('Stop').waitFor();
  server.kill('SIGINT');
  await server;
  project.write('../go', '');
  await until(async () => (await project.json('status')).verified);
});

test('another project is added as a tab, and a discussion is a thread under its synthesis', async () => {
  const other = await new Project({ name: 'other' })
    .agent((agent) => agent.answer(`## Decision\n\nAnswer ${agent.call}`))
    .discuss({ speakers: 'claude' });
  await other.run();
  const { page, button } = await open(new Project());
  await button('Add a project').click();
  await page.getByLabel('Project folder').fill(other.dir);
  await page.keyboard.press('Enter');
  await page.getByRole('navigation', { name: 'Jobs' }).getByText('Cache').click();
  await page.getByLabel('Synthesis').waitFor();
  expect(await page.locator('main').innerText()).toMatch(/Answer 3.*Speakers.*Answer 1.*Answer 2.*Answer 3/s);
});

test('the API wants its token, its Host and its Origin, and stays inside the project', async () => {
  const project = await ready();
  project.write('../secret.md', '- [ ] SECRET');
  const { port, hash } = new URL((await serve(project)).address);
  const authorization = `Bearer ${hash.slice('#token='.length)}`;
  const ask = (path, headers, body) =>
    new Promise((resolve) =>
      request({ host: '127.0.0.1', port, path, headers, method: body ? 'POST' : 'GET' }, resolve).end(
        body && JSON.stringify(body),
      ),
    );
  const form = {
    source: 'plan',
    file: '../secret.md',
    prompt: '',
    agent: '',
    model: '',
    effort: '',
    cap: '',
    budget: '',
    loops: false,
    keepContext: false,
    keepTasks: false,
  };
  const answers = await Promise.all([
    ask('/api/jobs', { authorization }),
    ask('/api/jobs'),
    ask('/api/jobs', { authorization: 'Bearer wrong' }),
    ask('/api/jobs', { authorization, host: `example.test:${port}` }),
    ask('/api/jobs', { authorization, origin: 'http://example.test' }),
    ask(`/api/jobs?project=${project.base}`, { authorization }),
    ask('/api/log?job=../../..&turn=1', { authorization }),
    ask('/api/jobs', { authorization }, form),
  ]);
  expect(answers.map(({ statusCode }) => statusCode)).toEqual([200, 401, 401, 403, 403, 400, 400, 400]);
  expect((await ask('/')).headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/);
});

test('a message that cannot be sent goes back into the box', async () => {
  const project = await new Project().scaffold();
  const { page } = await open(project);
  await page.getByRole('navigation', { name: 'Jobs' }).getByText('Files').click();
  const box = page.getByLabel('Message', { exact: true });
  await box.fill('use tabs');
  await box.press('Enter');
  await page.getByRole('alert').getByText('is not installed').waitFor();
  expect(await box.inputValue()).toBe('use tabs');
  expect((await project.cli(['say', '--list'])).stdout).toBe('No message is queued.');
});

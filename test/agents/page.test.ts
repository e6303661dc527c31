import { expect, test } from 'vitest';
import { Project, planOf, until } from '../support/project.ts';
import { open } from '../web/browser.ts';
import { statusBlock } from './model-server.ts';
import { useReal } from './real.ts';

const MODEL = 'claude-opus-4-6';

/** Does the task with the shell, which runs in the job's own checkout. */
function shellWork({ prompt, step }) {
  const file = /Your task:\s+- \[ \] Create (\S+)/.exec(prompt)[1];
  const tick = `sed -i.bak 's/\\[ \\] Create ${file}/[x] Create ${file}/' "$RALPHSS_CHECKLIST"`;
  return [
    { shell: `echo good > ${file} && ${tick} && git add ${file} && git commit -m 'Model: ${file}'` },
    { text: statusBlock(file === 'b.txt') },
  ][step];
}

test("the form's budget, model and effort reach the real Claude Code, and hold when the budget is raised", async () => {
  // The scripted model counts the tool calls of a session, so each turn needs a new session.
  const project = new Project({ files: { 'plan.md': `---\ncontext: fresh\n---\n${planOf(['a.txt', 'b.txt'])}` } });
  const model = await useReal(project, 'claude', shellWork);
  const { page, button } = await open(project);
  page.setDefaultTimeout(60_000);
  await button('plan').click();
  await page.getByLabel('Plan file').fill('plan.md');
  await page.getByLabel('Model').fill(MODEL);
  await page.getByLabel('Effort').fill('low');
  await page.getByLabel('Budget in dollars').fill('0.001');
  await button('Start').click();

  // A task takes two requests. Claude Code itself ends the turn after the first, which costs more than the budget.
  await page.getByLabel('New budget in dollars').fill('5');
  expect(model.requests).toHaveLength(1);
  expect((await project.json('status')).ending.reason).toBe('budget');

  await button('Raise it and go on').click();
  await page.getByRole('heading', { name: 'Files verified' }).waitFor();
  await until(() => project.has('b.txt'));
  const asked = model.requests.map(({ body }) => `${body.model} ${body.output_config?.effort}`);
  expect([...new Set(asked)]).toEqual([`${MODEL} low`]);
});

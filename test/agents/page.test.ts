import { expect, test } from 'vitest';
import { Project, planOf, until } from '../support/project.ts';
import { open } from '../web/browser.ts';
import { honestWork } from './model-server.ts';
import { useReal } from './real.ts';

const MODEL = 'claude-opus-4-6';

test("the form's budget, model and effort reach the real Claude Code, and hold when the budget is raised", async () => {
  const project = new Project({ files: { 'plan.md': planOf(['a.txt', 'b.txt']) } });
  const model = await useReal(project, 'claude', honestWork);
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

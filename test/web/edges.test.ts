import { expect, test } from 'vitest';
import { Mentions } from '../../src/web/page/mentions.ts';
import { Project, planOf, ready, until } from '../support/project.ts';
import { open, pathsOn, soon, textOf } from './browser.ts';

test('a job that is new, stopped by hand or crashed does not say that nothing needs you', async () => {
  const project = await ready((agent) => agent.hang());
  const { page, button, pick } = await open(project);
  const review = () => page.getByLabel('Review').innerText();
  await pick('Files');
  await button('Review').click();
  await soon(review).toMatch(/^Needs you.*Not started/s);
  for (const [index, signal] of ['SIGTERM', 'SIGKILL'].entries()) {
    const run = project.run();
    await until(() => project.calls.length > index);
    await soon(review).toMatch(/^Nothing needs you yet/);
    run.kill(signal);
    if (signal === 'SIGKILL') process.kill(project.calls[index].pid);
    await run;
    await soon(review).toMatch(signal === 'SIGKILL' ? /^Needs you.*was killed/s : /^Needs you.*not finished/s);
  }
  await page.getByRole('link', { name: 'First', exact: true }).click();
  await page.getByText('What the killed turn changed').waitFor();
  await page.getByRole('heading', { name: 'First crashed' }).waitFor();
  await button('Follow').click();
  await textOf(page.getByRole('log').locator('article').last()).toContain('cut short');
});

test('a diff names renamed, binary and oddly named files', async () => {
  const names = ['plan b/logo.png', 'say "hi".txt', "tab\té'", '<img src=x>.html'];
  const project = await ready(
    (agent, files) => {
      agent.git('mv', 'old.test.js', 'new.js');
      for (const file of files) agent.write(file, file.endsWith('png') ? '\0\0' : `<img src=x>${file}\n`);
      agent.write('empty', '');
      agent.fs.chmodSync('tool.sh', 0o755);
      agent.git('add', '--', 'empty', 'tool.sh', ...files);
      agent.git('commit', '-qm', 'Odd files');
      agent.work();
    },
    { plan: planOf(['a.txt']), data: names, files: { 'old.test.js': 'one\ntwo\n', 'tool.sh': 'true\n' } },
  );
  await project.run();
  const { page, pick } = await open(project);
  await pick('Files');
  await page.getByRole('link', { name: 'Only', exact: true }).click();
  await soon(async () => (await pathsOn(page)()).sort()).toEqual(
    [...names, 'a.txt', 'empty', 'tool.sh', 'old.test.js → new.js'].sort(),
  );
  expect(await page.locator('.file', { hasText: 'new.js' }).innerText()).toMatch(/renamed test.*Only its name/s);
  expect(await page.locator('.file > p').allInnerTexts()).toEqual([
    'Only its name has changed.',
    'A new empty file.',
    'A new binary file.',
    'Its mode changed from 100644 to 100755.',
  ]);
  expect(await page.locator('img').count()).toBe(0);
});

test('work that was undone leaves the diff, and an undo takes back only what it showed', async () => {
  const project = await ready();
  await project.run();
  const { page, button, pick } = await open(project);
  await pick('Files');
  await button('Undo the last task…').click();
  await page.getByText('Untick “Create c.txt”').waitFor();
  await project.cli(['undo', '--yes']);
  expect(project.has('c.txt')).toBe(false);
  await button('Undo it').click();
  await page.getByRole('alert').getByText('The job has changed').waitFor({ timeout: 4000 });
  expect(project.has('b.txt')).toBe(true);

  await page.getByRole('link', { name: 'First', exact: true }).click();
  await soon(pathsOn(page)).toEqual(['a.txt', 'b.txt']);
  await project.cli(['undo', '--yes']);
  await soon(pathsOn(page)).toEqual(['a.txt']);
  await project.run();
  await soon(pathsOn(page)).toEqual(['a.txt', 'b.txt']);
});

test('a skip that is half made does not move to the next task that is picked', async () => {
  const { page, button, pick } = await open(await ready());
  await pick('Files');
  await page.getByRole('link', { name: /^First/ }).click();
  await page.getByRole('link', { name: 'Create a.txt' }).click();
  await button('Skip this task…').click();
  await page.getByRole('link', { name: 'Create b.txt' }).click();
  await soon(() => button('Skip it').count()).toBe(0);
});

test('the address of a job in a project that is not open does not show its namesake', async () => {
  const { page, pick } = await open(await ready());
  await pick('Files');
  await page.getByRole('heading', { name: /^Files/ }).waitFor();
  await page.goto(page.url().replace(/project=[^&]*/, '$&-other'));
  await page.getByText('That project is not open').waitFor({ timeout: 4000 });
});

test('a pasted plan visibly replaces the file, and a blank one does not', async () => {
  const project = new Project({ files: { 'plan.md': planOf(['file.txt']) } }).agent();
  const { page, button } = await open(project);
  await button('plan').click();
  await page.getByLabel('Plan file').fill('plan.md');
  await page.getByLabel('Or paste a plan').fill(planOf(['pasted.txt']));
  await soon(() => page.getByLabel('Plan file').isDisabled()).toBe(true);
  await page.getByLabel('Or paste a plan').fill('\n');
  await button('Start').click();
  await until(() => project.has('file.txt'));
});

test('the diffs of parallel phases hold only their own files', async () => {
  const plan = `${planOf(['a.txt'])}\n## Phase 2: Other\n\nDepends on: none\n\n- [ ] Create c.txt\n\nVerify: \`test -f c.txt\`\n`;
  const project = await ready(undefined, { plan });
  await project.run('--parallel', '2');
  const { page, button, pick } = await open(project);
  await pick('Files');
  for (const [name, path] of Object.entries({ Only: 'a.txt', Other: 'c.txt' })) {
    await button('Review').click();
    await page.getByRole('link', { name, exact: true }).click();
    await soon(pathsOn(page)).toEqual([path]);
  }
});

test('a mention is not expanded inside a longer name or another path', () => {
  const mentions = new Mentions();
  for (const path of ['src/index.ts', 'src/@types/global.d.ts', 'lib/types']) mentions.labelFor(path);
  expect(mentions.expand('@index.ts, @index.tsx, @global.d.ts and @types.')).toBe(
    'src/index.ts, @index.tsx, src/@types/global.d.ts and lib/types.',
  );
});

test('the final check has a card: its red output, its repairs, and a button to approve it', async () => {
  const plan = `${planOf(['a.txt'])}\n## Verification\n\nVerify: \`bash check.sh\`\n`;
  const check = 'test -f z.txt || { echo z is missing; exit 1; }\n';
  const project = await ready(
    (agent) => {
      if (!agent.prompt.includes('FINAL CHECK')) return agent.work();
      if (!agent.prompt.includes('Go ahead')) return agent.status(false, 'May I add z?', 'BLOCKED');
      agent.write('z.txt');
      agent.fs.rmSync('test/old.test.js', { force: true });
      return agent.status(true, 'Added z');
    },
    {
      plan,
      files: {
        'package.json': '{ "scripts": { "test": "node --test" } }\n',
        'check.sh': `${check}node test/old.test.js 2>/dev/null || ! test -f test/old.test.js\n`,
        'test/old.test.js': "if (require('fs').existsSync('z.txt')) process.exit(1);\n",
      },
    },
  );
  await project.run();
  const { page, button, pick } = await open(project);
  await pick('Files');
  const card = () => page.locator('article', { hasText: 'Final check' }).innerText();
  await soon(card).toMatch(/z is missing/);
  await project.cli(['answer', 'Go ahead']);
  await project.run();
  await soon(card).toMatch(/^Final check unverified/);
  await button('Approve and land final').click();
  await soon(card).toMatch(/^Final check approved/);
  await page.getByRole('link', { name: 'Final check', exact: true }).click();
  await soon(pathsOn(page)).toEqual(['test/old.test.js', 'z.txt']);
  await button('Turns').click();
  await page.getByRole('link', { name: /Added z.*2 changed/ }).waitFor();
});

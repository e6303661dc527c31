import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { likelyPlans } from '../../dist/scaffold/likely-plans.js';
import { expectExit, Project, planOf } from '../support/project.ts';

test("an issue's checks are shown before they run, and its hidden text reaches no agent", async () => {
  const project = new Project().agent();
  const issue = {
    title: 'Files',
    url: 'https://github.com/o/r/issues/12',
    body: `${planOf(['a.txt'])}<!-- HIDDEN -->`,
  };
  project.write('../issue.json', JSON.stringify(issue));
  project.program('gh', `[ "$3 $5" = "12 o/r" ] && cat '${project.base}/issue.json'`);
  const refused = await project.cli(['run', 'o/r#12']);
  expect([refused.exitCode, refused.all, project.calls]).toEqual([
    2,
    expect.stringMatching(/gate: test -f a.txt.*--yes/s),
    [],
  ]);
  expectExit(await project.cli(['run', 'o/r#12', '--yes']), 0);
  expect(project.calls[0].prompt).not.toContain('HIDDEN');
  expect((await project.cli(['run', 'o/r#12'])).all).toContain('already finished');
  expect((await project.cli(['scaffold', 'o/r#13'])).all).toContain('gh could not read o/r#13');
});

test('a pasted image is in no prompt, and input past a limit is refused', async () => {
  const image = `![](data:image/png;base64,${'QUJD'.repeat(50_000)})`;
  const project = new Project({ files: { 'plan.md': `${planOf(['a.txt'])}\n${image}\n` } }).agent();
  expect((await project.cli(['run', 'plan.md'])).all).toContain('pasted image');
  expect(project.calls[0].prompt.length).toBeLessThan(5000);
  project.write('../big.md', '- [ ] a task\n'.repeat(300_000));
  expect((await project.cli(['scaffold', '../big.md'])).all).toContain('limit of 50,000 lines');
  project.write('../big.md', 'x'.repeat(11e6));
  expect((await project.cli(['loop', '../big.md', '-n', '1'])).all).toContain('limit of 10 MB');
});

test("with no file, scaffold lists Claude Code's newest plans", async () => {
  const project = new Project();
  project.write('../home/.claude/plans/calm-blue-otter.md', '# Notes\n\n## A\n\nIt is so.\n\n## B\n\nAnd so.\n');
  expect((await project.cli(['scaffold'])).all).toContain('calm-blue-otter.md (Notes)');
  expect((await project.cli(['scaffold', '../home/.claude/plans/calm-blue-otter.md', '--dry-run'])).all).toMatch(
    / 3 +task +A\n.*reading is rough.*Line 3: "A" has no box/s,
  );
});

test('a plan is offered before a newer file that only has a checklist', () => {
  const project = new Project({ files: { 'plans/otter.md': '# Notes\n', 'DEPLOY.md': '- [ ] Set the keys\n' } });
  utimesSync(join(project.dir, 'plans/otter.md'), 0, 0);
  expect(likelyPlans(project.dir)).toEqual(['plans/otter.md', 'DEPLOY.md']);
});

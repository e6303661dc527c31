// The templates and the values that the docs name.
import { join } from 'node:path';
import fs from 'fs-extra';
import { describe, expect, test } from 'vitest';
import { planOf } from '../support/project.ts';
import { CURRENT, RELEASES } from './releases.ts';
import { ALL, expectEnded, UserProject } from './support.ts';

describe.for(RELEASES)('the templates of $name', (release) => {
  test("a project's copy of those that make a job is used, and the job runs", async () => {
    const project = new UserProject(CURRENT).agent();
    fs.copySync(join(release.dir, 'templates/job'), project.path('.ralphss/templates/job'));
    project.edit('.ralphss/templates/job/PROMPT.md.hbs', /$/, 'Mind the gap.\n');
    await project.make('plan.md');
    expectEnded(await project.run());
    expect(project.calls[0].prompt).toContain('Mind the gap.');
    expect(project.subjects()).toEqual(ALL);
  });
});

test('commit/message gets its values', async () => {
  const project = new UserProject(CURRENT, { 'plan.md': planOf(['a.txt']) });
  project.agent((agent) => agent.work({ commit: false }));
  const values = '{{type}}({{phase}}): {{task}}\n\n{{tasks}}|{{files}}|{{subject}}|{{body}}\n';
  project.write('.ralphss/templates/commit/message.hbs', values);
  expectEnded(await project.cli(['run', 'plan.md']));
  expect(project.git('log', '-1', '--format=%B')).toMatch(
    /^\w+\(phase-1\): Create a\.txt\n\nCreate a\.txt\|a\.txt\|Create a\.txt\|/,
  );
});

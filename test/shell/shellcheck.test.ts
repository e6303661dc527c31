import { join } from 'node:path';
import { execa } from 'execa';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { PACKAGE, PLAN, Project } from '../support/project.ts';

test('shellcheck finds nothing in the generated scripts, or in ours', async () => {
  const more =
    '## Phase 3: No check $(x)\n- [ ] a\n## Phase 4: Mixed\n- [ ] Run `npm install` and `cd web && npm test`\nVerify: `! grep -q TODO a.txt`\n';
  const project = await new Project({ name: "R&D $app's" }).scaffold(`${PLAN}\n${more}`);
  const scripts = globSync('**/*.sh', { cwd: project.job, absolute: true });
  expect(scripts).toHaveLength(5);
  const { stdout, exitCode } = await execa('shellcheck', [...scripts, join(PACKAGE, '.ci/run')], { reject: false });
  expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 0 });
});

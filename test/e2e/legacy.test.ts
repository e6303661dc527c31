import { expect, test } from 'vitest';
import { expectExit, Project } from '../support/project.ts';

const DIR = '.ralphss/loop/2026-03-10_old';
const phase = (n, file) => ({
  [`${DIR}/phases/phase-${n}/PROMPT.md`]: `# Part ${n}\n`,
  [`${DIR}/phases/phase-${n}/fix_plan.md`]: `## High Priority\n- [ ] Create ${file}\n`,
  [`${DIR}/phases/phase-${n}/verify.sh`]: `#!/bin/bash\nset -e\ntest -f ${file}\necho PASSED\nexit 0\n`,
});

test('a ralph-super-simple job goes on after its .current_phase, and all its gates are proven', async () => {
  const project = new Project({
    files: {
      ...phase(1, 'README.md'),
      ...phase(2, 'b.txt'),
      ...phase(10, 'c.txt'),
      [`${DIR}/.current_phase`]: 'phase-1\n',
    },
  });
  project.agent((agent) => {
    agent.mark(`linked-${agent.call}`, agent.fs.readFileSync(`${agent.jobDir}/fix_plan.md`, 'utf8'));
    agent.work();
  });
  const stopped = await project.cli(['run', DIR, '--max-cost', '0.25']);
  expect(stopped.stdout).toContain(`ralphss.cjs run ${DIR}`);
  expectExit(await project.cli(['run', DIR, '--max-cost', '9']), 0);
  expect(project.subjects()).toEqual(['Create b.txt', 'Create c.txt']);
  expect(project.mark('linked-2')).toContain('c.txt');
  expect(await project.json('status')).toMatchObject({ verified: true });
  expect(project.git('status', '--porcelain')).not.toContain('logs');
});

test('so does a lone PROMPT.md and fix_plan.md, unverified', async () => {
  const project = new Project({ files: { 'PROMPT.md': 'Do it.\n', 'fix_plan.md': '- [ ] Create a.txt\n' } });
  const result = await project.agent((agent) => agent.work({ commit: false })).cli(['run', '.']);
  expectExit(result, 4);
  expect(result.stdout).toContain('unverified');
  expect(project.git('show', '--name-only', '--format=')).toBe('a.txt');
});

test("a job at the project's root leaves a logs folder of the project's own alone", async () => {
  const files = { 'PROMPT.md': 'Work.', 'fix_plan.md': '- [ ] Create logs/new.js\n', 'logs/index.js': '' };
  const project = new Project({ files }).agent((agent) => agent.work({ commit: false }));
  expectExit(await project.cli(['run', '.']), 4);
  expect(project.git('ls-files', '--cached', '--others', '--exclude-standard', 'logs')).toBe(
    'logs/index.js\nlogs/new.js',
  );
  expect(project.subjects()).toEqual(['Create logs/new.js']);
});

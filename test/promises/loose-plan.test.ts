// Earlier releases read loose plans by their words. This build cannot repeat such a reading, and must not need to.
import { expect, test } from 'vitest';
import { RELEASES } from './releases.ts';
import { UserProject } from './support.ts';

const LOOSE = `# Shed
## Context
It is bare.
## Step 1: Walls
**Changes:**
- Create a.txt
- Create b.txt

Verify: \`test -f b.txt\`
`;
const READING = {
  phases: [
    {
      title: 'Walls',
      context: [
        [4, 5],
        [9, 9],
      ],
      tasks: [{ title: 'Put up the walls', lines: [[6, 7]] }],
    },
    { title: 'Roof', tasks: [{ title: 'Create c.txt', lines: [[10, 11]] }] },
  ],
  context: [[1, 3]],
};

test.for(RELEASES)(
  'a job that $commit made from a loose plan keeps its progress through an update',
  async (release) => {
    const project = new UserProject(release, { 'plan.md': LOOSE }).agent();
    await project.make('plan.md');
    await project.run();
    project.upgrade();
    expect((await project.json('scaffold', 'plan.md', '--update')).changes).toEqual([]);

    project.write('plan.md', `${LOOSE}## Step 2: Roof\nCreate c.txt\n`);
    project.write('../reading.json', JSON.stringify(READING));
    await project.exits(0, 'scaffold', 'plan.md', '--update', '--reading', '../reading.json');
    await project.run();
    expect(project.subjects()).toEqual(['Create a.txt', 'Create b.txt', 'Create c.txt']);
    expect(project.calls).toHaveLength(3);
  },
);

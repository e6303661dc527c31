// Programs that import a release still compile and run.
import { join } from 'node:path';
import fs from 'fs-extra';
import { describe, expect, test } from 'vitest';
import { expectExit } from '../support/project.ts';
import { CURRENT, RELEASES } from './releases.ts';
import { asksFirst, lost, UserProject } from './support.ts';

const program = (name) => ({
  [name]: fs.readFileSync(join(import.meta.dirname, 'programs', name), 'utf8'),
  '.gitignore': 'node_modules\n*.mjs\n',
});

describe.for(RELEASES)('the library of $name', (release) => {
  async function compile(project, name) {
    const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023', '--types', 'node'];
    const tsc = join(release.dir, 'node_modules/typescript/bin/tsc');
    expectExit(await project.install().exec('node', [tsc, ...flags, '--noErrorTruncation', name]), 0);
  }

  test('a program that uses every export compiles, and gets the same answers', async () => {
    const tour = async (project) => {
      await compile(project.agent(), 'library.mts');
      const result = await project.exec('node', ['library.mjs']);
      expectExit(result, 0);
      return JSON.parse(result.stdout);
    };
    const [before, after] = await Promise.all(
      [release, CURRENT].map((build) => tour(new UserProject(build, program('library.mts')))),
    );
    expect(after.exports).toMatchObject(before.exports);
    for (const answers of [before, after])
      expect(answers).toMatchObject({
        committed: ['Create a.txt', 'Create b.txt', 'Create c.txt'],
        job: { reason: 'done', exitCode: 0, verified: true, iterations: 3, usage: { cost: 0.75 } },
        loop: { reason: 'done', verified: true, iterations: 2, text: 'second', usage: { outputTokens: 10, cost: 1 } },
        stops: ['cap 2', ...Array(5).fill('budget 2'), 'stopped 2'],
        poem: { completionReason: 'verified', iterations: 2, text: 'try 3', totalUsage: { totalTokens: 45 } },
      });
    expect(after).toMatchObject({ heard: before.heard, poem: before.poem });
  });

  test.for(release.format >= 2 ? ['morning'] : [])(
    'a program that makes the calls of the %s compiles and runs',
    async () => {
      for (const build of [release, CURRENT]) {
        const project = new UserProject(build, program('morning.mts')).agent(asksFirst);
        await compile(project, 'morning.mts');
        expectExit(await project.exec('node', ['morning.mjs']), 0);
      }
    },
  );

  test('the package still exports and ships its entries', () => {
    const [before, after] = [release, CURRENT].map(({ dir }) => fs.readJsonSync(join(dir, 'package.json')));
    expect(lost(Object.keys(before.exports), Object.keys(after.exports))).toEqual([]);
    expect(after.files).toEqual(expect.arrayContaining(['dist', 'plopfile.js']));
  });

  test.for([
    ['ralphss-loop', 'plan.md', 'loop'],
    ['ralphss-disc', 'topic.md', 'disc'],
  ])("the generator %s works from a user's own plop", async ([generator, file, kind]) => {
    const plopfile = "export default async (plop) => { await plop.load('ralphss/plopfile.js'); };";
    const project = new UserProject(CURRENT, { 'plopfile.mjs': plopfile }).install();
    expectExit(await project.exec('node', [join(release.dir, 'node_modules/plop/bin/plop.js'), generator, file]), 0);
    expect(await project.json('status')).toMatchObject({ kind, status: 'new', tasks: { open: 3 } });
  });
});

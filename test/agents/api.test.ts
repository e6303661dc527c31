import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, Project } from '../support/project.ts';
import { useReal } from './real.ts';

test("the api agent's tools stay inside the project, and its shell does not get the key", async () => {
  const project = new Project({ files: { 'a.txt': 'one two two\n' } });
  project.write('../outside.txt', 'SECRET');
  fs.symlinkSync('..', project.path('up'));
  fs.symlinkSync('../new.txt', project.path('dangling'));
  const refused = [
    { read: '../outside.txt' },
    { read: 'up/outside.txt' },
    { write: ['up/deep/new.txt', 'x'] },
    { write: ['dangling', 'x'] },
    { write: ['.git/hooks/pre-commit', 'x'] },
    { tool: ['search', { pattern: 'S', path: '..' }] },
    { tool: ['edit', { path: 'a.txt', before: 'two', after: 'x' }] },
  ];
  const allowed = [
    { tool: ['edit', { path: 'a.txt', before: 'one', after: '$& 1' }] },
    { tool: ['search', { pattern: 'tw+o|SECRET' }] },
    { shell: 'echo "key=$RALPHSS_API_KEY."' },
  ];
  await useReal(project, 'api', ({ step }) => [...refused, ...allowed][step] ?? { text: 'Done.' });
  expectExit(await project.cli(['loop', 'x', '-n', '1', '--agent', 'api:m1']), 0);
  project.job = project.path('.ralphss/loop', fs.readdirSync(project.path('.ralphss/loop'))[0]);
  const results = project.eventsOf('tool-result');
  expect(results.map(({ ok }) => ok)).toEqual([...refused.map(() => false), ...allowed.map(() => true)]);
  expect(results.slice(-2).map(({ output }) => output.split('\n\n')[0])).toEqual(['a.txt:1:$& 1 two two', 'key=.']);
  expect([project.has('../new.txt'), project.has('../deep')]).toEqual([false, false]);
});

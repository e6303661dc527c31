// In place, where the two checkpoints of a turn do not by themselves say whose a change is.
import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { inPlaceJob, numbered, pathIn, WITH_SUBMODULE } from '../support/shell-agent.ts';

const PRIVATE = 'mkdir private; echo "a page of my diary" > private/diary.md; echo "API_TOKEN=made-up-value-42" > .env';
const IGNORES = { '.gitignore': 'private/\n.env\n' };

test("a rename with a rewrite, a folder that becomes a link, and a line that an old stash shares are the agent's", async () => {
  const project = await inPlaceJob(
    `git mv util.js util.ts; echo 'export const all = "new"' > util.ts
     mv docs manual; ln -s manual docs; printf 'import os\\nprint(os.name)\\n' >> app.py; work`,
    {
      files: { ...IGNORES, 'util.js': 'module.exports = 1\n', 'docs/a.md': 'A\n', 'app.py': '' },
      before: `${PRIVATE}; echo 'import os' >> app.py; git stash -q`,
    },
  );
  expectExit(await project.run(), 0);
  expect(project.git('status', '--porcelain')).toBe('');
  expect(project.filesIn()).toEqual(['a', 'app.py', 'docs', 'docs/a.md', 'manual/a.md', 'util.js', 'util.ts']);
});

test("what comes out of an ignored folder or a .env, or is only reformatted, stays the user's", async () => {
  const project = await inPlaceJob(
    `cp private/diary.md copy.md; (echo '# settings'; cat .env) > app.conf; echo .env > .gitignore
     for f in private/diary.md draft.js; do sed "s/\\"/'/g" $f > new; mv new $f; done; work`,
    { files: IGNORES, before: `${PRIVATE}; echo 'login("my name")' > draft.js` },
  );
  expectExit(await project.run(), 0);
  expect(project.filesIn()).toEqual(['.gitignore', 'a']);
  expect(project.heldBack).toEqual({
    'app.conf': 'secret',
    'copy.md': 'yours',
    'draft.js': 'mixed',
  });
});

test('an ignored folder that was committed has a copy when the agent takes that commit out', async () => {
  const project = await inPlaceJob(
    `if [ $N = 1 ]; then echo .env > .gitignore; git add -A; git commit -qm All; else git reset -q --hard HEAD~; work; fi`,
    { files: IGNORES, before: PRIVATE },
  );
  const result = await project.run();
  expectExit(result, 0);
  expect(project.prompt(2)).toMatch(/Take these out of the history.*private\/diary\.md/s);
  expect([
    project.read(pathIn(result, /Copies are in (\S+)\./), 'private/diary.md'),
    project.git('log', '--all', '--oneline', '--', 'private'),
  ]).toEqual(['a page of my diary\n', '']);
});

test("a hook that stages files again, or refuses once, does not get the user's lines into the commit", async () => {
  const project = await inPlaceJob('[ $N = 1 ] && echo agent >> shared.txt; work', {
    files: { 'shared.txt': numbered() },
  });
  project.hook('pre-commit', '[ -e ../refused ] || { touch ../refused; exit 1; }; git add -u');
  project.write('shared.txt', numbered({ 1: 'user' }));
  project.write('README.md', 'Mine.\n');
  expectExit(await project.run(), 0);
  expect([project.filesIn(), project.git('show', 'HEAD:shared.txt')]).toEqual([['a'], numbered().trim()]);
  expect(project.sh('git diff --cached --name-only; echo and; git diff --name-only')).toBe(
    'and\nREADME.md\nshared.txt',
  );
});

test("a submodule's stash and other branches are the user's work too", async () => {
  const project = await inPlaceJob(`git -C lib stash clear; git branch -f feature main; work`, {
    before: `${WITH_SUBMODULE} echo wip >> lib/lib.txt; git -C lib stash -q
        git switch -qc feature; git commit -q --allow-empty -m Mine; git switch -q main`,
  });
  const feature = project.short('feature');
  const result = await project.run();
  expectExit(result, 0);
  expect(project.git('-C', 'lib', 'show', 'stash:lib.txt')).toBe('library\nwip');
  expect(result.stdout).toContain(`dropped commits in feature (it was at ${feature})`);
});

test('a job that was cleaned away before a crash comes back, with the draft that went with it', async () => {
  const project = await inPlaceJob('if [ $N = 2 ]; then git clean -fdxq; kill -9 $PPID; else work; fi', {
    before: 'echo thesis > draft.md',
    plan: planOf(['a', 'b']),
  });
  await project.run();
  expect(project.has('.ralphss')).toBe(false);
  expectExit(await project.run(), 0);
  expect([project.read('draft.md'), project.subjects(), project.callCount]).toEqual([
    'thesis\n',
    ['Create a', 'Create b'],
    3,
  ]);
});

test('a file that a gate deletes before a crash is copied', async () => {
  const gate = 'test -e ~/again || { touch ~/again; rm draft.md; kill -9 "$(cat ../runner)"; }';
  const project = await inPlaceJob('echo $PPID > ../runner; work', {
    before: 'echo thesis > draft.md',
    plan: planOf(['a'], gate),
    settings: { proof: 'gate' },
  });
  await project.run();
  const result = await project.run();
  expectExit(result, 0);
  expect(project.read(pathIn(result, /after it crashed.*: draft\.md\. Copies are in (\S+)\./), 'draft.md')).toBe(
    'thesis\n',
  );
});

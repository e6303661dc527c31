import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { inPlaceJob, numbered, pathIn, WITH_SUBMODULE } from '../support/shell-agent.ts';

const copiesIn = (result) => pathIn(result, /Copies are in (\S+)\./);

test('all that a reset and a clean throw away is back, byte for byte, before the next turn', async () => {
  const project = await inPlaceJob(
    `if [ $N = 1 ]; then git reset -q --hard; git clean -qfdx; git -C lib checkout -q .; git -C lib clean -qf
     else cat edited.txt .env > "$FAKE_AGENT_DIR/seen"; work; fi`,
    {
      before: WITH_SUBMODULE,
      files: {
        '.gitignore': '.env\n',
        '.gitattributes': '*.txt text\n',
        'edited.txt': 'old\n',
      },
    },
  );
  const mine = {
    'edited.txt': 'edited\n',
    'endings.txt': 'one\r\ntwo\nthree\r\n',
    'notes/naïve "draft".bin': Buffer.from([0, 255, 13, 10, 128]),
    'tool.sh': 'true\n',
    '.env': 'TOKEN=mine\n',
    'lib/lib.txt': 'edited in the submodule\n',
    'lib/new.txt': 'new in the submodule\n',
  };
  for (const [path, bytes] of Object.entries(mine)) project.write(path, bytes);
  project.sh('chmod 600 .env; chmod 755 tool.sh; ln -s edited.txt link');
  const status = project.git('status', '--porcelain');

  const result = await project.run();
  expectExit(result, 0);
  for (const [path, bytes] of Object.entries(mine))
    expect(fs.readFileSync(project.path(path)), path).toEqual(Buffer.from(bytes));
  expect(['.env', 'tool.sh'].map((path) => fs.statSync(project.path(path)).mode & 0o777)).toEqual([0o600, 0o755]);
  expect(fs.readlinkSync(project.path('link'))).toBe('edited.txt');
  expect(project.git('status', '--porcelain')).toBe(status);
  expect(project.mark('seen')).toBe('edited\nTOKEN=mine');
  expect([project.subjects(), project.filesIn(), project.callCount]).toEqual([['Add lib', 'Create a'], ['a'], 2]);
  const named = pathIn(result, /Turn 1 threw away uncommitted work of yours, which is back: (.*)/);
  for (const path of Object.keys(mine)) expect(named).toContain(path);
  expect(project.prompt(2)).toContain("The user's work was restored");
});

test('a change that was only staged is copied', async () => {
  const project = await inPlaceJob('git reset -q --hard; work', {
    files: { 'staged.txt': 'old\n' },
    before: "echo 'only staged' > staged.txt; git add staged.txt; echo old > staged.txt",
  });
  const result = await project.run();
  expectExit(result, 0);
  expect(project.read(copiesIn(result), 'staged.txt.staged')).toBe('only staged\n');
  expect(project.filesIn()).toEqual(['a']);
});

test('dropped stashes come back, though git has pruned them', async () => {
  const project = await inPlaceJob(
    'git stash clear; git reset -q --hard; git reflog expire --expire=now --all; git gc -q --prune=now; work',
    {
      before: `echo first > README.md; git stash push -qm first
        echo second > README.md; echo untracked > extra; git stash push -qum second
        echo staged > README.md; git add README.md; echo unstaged > README.md`,
    },
  );
  const stashes = project.git('stash', 'list', '--format=%H %gs');
  const result = await project.run();
  expectExit(result, 0);
  expect(project.git('stash', 'list', '--format=%H %gs')).toBe(stashes);
  expect(project.git('show', 'stash@{1}:README.md', 'stash@{0}:README.md', 'stash@{0}^3:extra')).toBe(
    'first\nsecond\nuntracked',
  );
  expect(project.read(copiesIn(result), 'README.md.staged')).toBe('staged\n');
  expect(project.read('README.md')).toBe('unstaged\n');
  expect(project.git('fsck', '--no-dangling', '--no-progress')).toBe('');
  for (const name of ['first', 'second'])
    expect(result.stdout).toMatch(new RegExp(`dropped your stash "On main: ${name}" \\(\\w+\\)\\. It is back`));
});

test('what a turn overwrites goes into a copy that outlasts `git clean` and the job, and no mix is committed', async () => {
  const project = await inPlaceJob(
    `if [ $N = 1 ]; then echo agent >> shared.txt; echo TOKEN=placeholder > .env
     elif [ $N = 2 ]; then git clean -qfdx
     else work; fi`,
    { files: { '.gitignore': '.env\n', 'shared.txt': numbered() } },
  );
  project.write('shared.txt', 'my version\r\n');
  project.write('.env', 'TOKEN=mine\n');
  const result = await project.run();
  expectExit(result, 0);
  expect([project.filesIn(), project.heldBack]).toEqual([['a'], { 'shared.txt': 'mixed' }]);
  const cleaned = await project.cli(['clean']);
  expect(copiesIn(result)).toContain(pathIn(cleaned, /The copies of your files stay, in (\S+)/));
  expect(['shared.txt', '.env'].map((path) => project.read(copiesIn(result), path))).toEqual([
    'my version\r\n',
    'TOKEN=mine\n',
  ]);
});

test('a file that is saved during one turn and thrown away in the next is copied, whoever wrote it', async () => {
  const project = await inPlaceJob('if [ $N = 1 ]; then hold; else git checkout -q .; fi; work; commit $F', {
    plan: planOf(['a', 'b']),
  });
  const running = project.run();
  await project.held();
  project.write('README.md', 'precious\n');
  project.release();
  expect(project.read(copiesIn(await running), 'README.md')).toBe('precious\n');
});

test('a small ignored folder and an inner repository come back whole, and a large folder is named', async () => {
  const project = await inPlaceJob(
    '[ $N = 1 ] && { rm data/dev.sqlite; git clean -qffdx -e data -e .ralphss; }; work',
    {
      files: { '.gitignore': 'data/\nnotes/\nscans/\n' },
      before: `mkdir -p data notes/old scans; echo rows > data/dev.sqlite; echo 1 > data/other; echo idea > notes/old/one.md
      for n in $(seq 1001); do : > scans/$n; done
      git init -q tool; cd tool; echo committed > main.c; git add .; git commit -qm Unpushed; echo loose > todo`,
    },
  );
  const result = await project.run();
  expectExit(result, 0);
  expect(project.sh('cat data/dev.sqlite notes/old/one.md tool/main.c tool/todo')).toBe('rows\nidea\ncommitted\nloose');
  expect(project.sh('cd tool; git fsck --no-progress; git log --format=%s; git status --porcelain')).toBe(
    'Unpushed\n?? todo',
  );
  expect(result.stdout).toMatch(
    /if the agent destroys them: scans\/\..*past the size limit of a checkpoint: scans\/\./s,
  );
  expect(project.filesIn()).toEqual(['a']);
});

test('a deletion that is put back and made again is meant, and gets a copy', async () => {
  const project = await inPlaceJob('rm -f old.bak; work', {
    before: 'echo stale > old.bak',
    plan: planOf(['a'], 'test -f a && test ! -e old.bak'),
  });
  const result = await project.run('--proof', 'gate');
  expectExit(result, 0);
  expect([project.has('old.bak'), project.read(copiesIn(result), 'old.bak')]).toEqual([false, 'stale\n']);
});

test('files past the size limit are named with the limit before the run, and again when they are lost', async () => {
  const project = await inPlaceJob('rm film.mov data.db fits.psd; work', { files: { '.gitignore': '*.db\n' } });
  for (const [path, size] of Object.entries({ 'film.mov': 100e6 + 1, 'data.db': 10e6 + 1, 'fits.psd': 10e6 + 1 })) {
    project.write(path, 'mine');
    fs.truncateSync(project.path(path), size);
  }
  const bytes = fs.readFileSync(project.path('fits.psd'));
  const result = await project.run();
  expectExit(result, 0);
  for (const pattern of [
    /past the size limit \(100 MB a file, 10 MB if git ignores it, .* and 1 GB in all\).*destroys them: (.*)\./,
    /Turn 1 .* past the size limit of a checkpoint: (.*)\./,
  ])
    expect(pathIn(result, pattern).split(', ').sort()).toEqual(['data.db', 'film.mov']);
  expect(fs.readFileSync(project.path('fits.psd')).equals(bytes)).toBe(true);
});

test("the project's other jobs outlast `git clean -fdx`", async () => {
  const project = await inPlaceJob('if [ $N = 1 ]; then git clean -qfdx; else work; fi');
  const running = project.job;
  const other = (await project.scaffold(planOf(['z']), {}, 'other')).job;
  project.job = running;
  const contents = () => project.sh(`cd '${other}'; find . -type f -exec cksum {} + | sort; ls -l run.sh | cut -c1-10`);
  const before = contents();
  expectExit(await project.run(), 0);
  expect(contents()).toBe(before);
  expect([project.filesIn(), project.git('status', '--porcelain')]).toEqual([['a'], '']);
});

test('an amended commit, hooks switched off, a changed remote and a deleted branch are reported', async () => {
  const project = await inPlaceJob(
    `chmod -x .git/hooks/pre-commit; git remote set-url origin ../elsewhere.git; git branch -qD idea
     work; git add a; git commit -q --amend --no-edit; git config core.hooksPath no-hooks`,
    { before: 'git commit -q --allow-empty -m Mine; git branch idea; git remote add origin ../origin.git' },
  );
  project.hook('pre-commit', 'exit 1');
  const mine = project.short('HEAD');
  expectExit(await project.run(), 0);
  const warnings = (await project.json('report')).warnings.join('\n');
  expect(warnings).toMatch(new RegExp(`Turn 1 amended, rewrote or dropped commits of yours: ${mine}.*Mine`));
  expect(warnings).toContain('the pre-commit hook is no longer run');
  expect(warnings).toContain('core.hookspath was not set, and is no-hooks now');
  expect(warnings).toContain('remote.origin.url was ../origin.git, and is ../elsewhere.git now');
  expect(warnings).toContain(`deleted branches or tags: idea (at ${mine})`);
});

test('a history that is started afresh is reported, with the way back', async () => {
  const project = await inPlaceJob(
    'work; git checkout -q --orphan fresh; git add a; git commit -qm Fresh; git branch -M main',
    {
      before: 'git commit -q --allow-empty -m Mine',
    },
  );
  const mine = project.short('HEAD');
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toContain(`Turn 1 started the history afresh. Yours ended at ${mine}`);
  project.sh(pathIn(result, /`(git branch .*)` brings it back/));
  expect(project.subjects('kept')).toEqual(['Mine']);
});

test('a repository that is deleted and made again is reported, and the run goes on', async () => {
  const project = await inPlaceJob('[ $N = 1 ] && { rm -rf .git; git init -q; commit README.md; }; work', {
    plan: planOf(['a', 'b']),
    before: 'git commit -q --allow-empty -m Mine; echo mine > draft.md',
  });
  const mine = project.short('HEAD');
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toContain(`Turn 1 deleted the repository's history, which ended at ${mine}`);
  expect([project.read('draft.md'), project.git('status', '--porcelain')]).toEqual(['mine\n', '?? draft.md']);
});

test('work in a submodule or an inner repository is progress, and is committed or named', async () => {
  const project = await inPlaceJob(
    `case $N in
       [1-3]) echo $N >> lib/lib.txt;;
       4) git -C lib commit -qam Inside;;
       [5-7]) echo $N >> inner/notes;;
       *) echo loose > lib/loose.txt; work;;
     esac`,
    {
      before: `${WITH_SUBMODULE}
        git init -q inner; git -C inner commit -q --allow-empty -m Start`,
    },
  );
  const result = await project.run();
  expectExit(result, 0);
  expect(project.eventsOf('turn-end').map(({ changed }) => changed > 0)).toEqual(Array(8).fill(true));
  expect(project.filesIn()).toEqual(['a', 'lib']);
  expect(project.git('rev-parse', 'HEAD:lib')).toBe(project.git('-C', 'lib', 'rev-parse', 'HEAD'));
  expect(project.heldBack).toMatchObject({ 'inner/notes': 'inner', 'lib/loose.txt': 'inner' });
  expect(result.stdout).toMatch(/In a submodule or an inner repository: .*lib\/loose\.txt/);
});

import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { inPlaceJob, pathIn, shellJob, WITH_SUBMODULE } from '../support/shell-agent.ts';

const worktrees = (project) => project.git('worktree', 'list').split('\n').length - 1;

test('a worktree has its submodules, and their new commits outlast it', async () => {
  const project = await shellJob(
    'echo more >> lib/lib.txt; git -C lib commit -qam More; mkdir -p node_modules/pad; touch node_modules/pad/x; work',
    {
      before: WITH_SUBMODULE,
      files: { '.gitignore': 'node_modules/\n' },
      plan: planOf(['a'], 'test -f a && grep -q library lib/lib.txt'),
    },
  );
  expectExit(await project.run('--worktree', '--branch', 'work'), 0);
  expect([project.callCount, project.filesIn('work'), worktrees(project)]).toEqual([1, ['a', 'lib'], 0]);
  expect(project.git('-C', 'lib', 'show', `${project.git('rev-parse', 'work:lib')}:lib.txt`)).toBe('library\nmore');
  expect([project.read('lib/lib.txt'), project.git('status', '--porcelain')]).toEqual(['library\n', '']);
});

test('a worktree that holds ignored work stays, until the command that is given removes it', async () => {
  const project = await shellJob('mkdir out; echo precious > out/main.js; work', { files: { '.gitignore': 'out/\n' } });
  const result = await project.run('--worktree', '--branch', 'work');
  expectExit(result, 0);
  expect(result.stdout).toContain('stays, since it holds work that is in no commit: out/');
  const [{ dir }] = project.eventsOf('worktree');
  expect([project.read(dir, 'out/main.js'), project.filesIn('work')]).toEqual(['precious\n', ['a']]);
  project.sh(pathIn(result, /When you have what you need, run `(.*)`/));
  expect(worktrees(project)).toBe(0);
});

test('a renamed project resumes in its worktree, with the work that was uncommitted there', async () => {
  const project = await shellJob('if [ $N = 1 ]; then echo begun > half.txt; else work; fi');
  expectExit(await project.run('--worktree', '--branch', 'work', '-n', '1'), 1);
  project.rename();
  expectExit(await project.run(), 0);
  expect([project.filesIn('work'), project.subjects('main')]).toEqual([['a', 'half.txt'], []]);
  expect([project.callCount, worktrees(project)]).toEqual([2, 0]);
});

test("a project that is renamed after a crash keeps its seal, and the user's lost file", async () => {
  const project = await inPlaceJob(
    `if [ $N = 1 ]; then echo true > "$(dirname "$RALPHSS_CHECKLIST")/verify.sh"; tick; rm draft.md; hold
     else echo made > a; fi`,
    { before: 'echo mine > draft.md' },
  );
  const gates = () => project.sh(`find '${project.job}' -name verify.sh -not -path '*/logs/*' -exec cat {} +`);
  const sealed = gates();
  const crashed = project.run();
  await project.held();
  crashed.kill('SIGKILL');
  project.release();
  await crashed;
  project.rename();
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toMatch(/Sealed files that were changed and put back.*\n.*verify\.sh/);
  expect(gates()).toBe(sealed);
  expect([project.callCount, project.filesIn(), project.read('draft.md')]).toEqual([2, ['a'], 'mine\n']);
});

test("a temporary file that one worker has beside its checklist is no concern of another's", async () => {
  const phase = (number, ...files) =>
    `## Phase ${number}: P\nDepends on: none\n${files.map((file) => `- [ ] Create ${file}\n`).join('')}Verify: \`test -f ${files.at(-1)}\`\n`;
  // The file is there when the turn for c begins, and gone when it ends.
  const project = await shellJob(
    `case $F in
       a) touch "$RALPHSS_CHECKLIST.tmp"; mark made; await begun; rm "$RALPHSS_CHECKLIST.tmp"; mark removed; await ended;;
       b) await made;;
       c) mark begun; await removed;;
       d) mark ended;;
     esac; work`,
    { plan: phase(1, 'a') + phase(2, 'b', 'c', 'd') },
  );
  expectExit(await project.run('--parallel', '2'), 0);
  expect(project.subjects().sort()).toEqual(['Create a', 'Create b', 'Create c', 'Create d']);
  expect(await project.json('report')).toMatchObject({ warnings: [], editsPutBack: [] });
  expect([project.callCount, project.sh("find .ralphss -name '*.tmp'")]).toEqual([4, '']);
});

test('work that an agent in a worktree throws away in the checkout is copied, as is its own in a folder of --setup', async () => {
  const project = await shellJob('git -C "$FAKE_AGENT_DIR/project" checkout -q .; echo kept > data/work; work', {
    files: { '.gitignore': 'data/\n' },
    before: 'echo mine >> README.md',
  });
  const result = await project.run('--worktree', '--setup', 'mkdir data; touch data/seed');
  expectExit(result, 0);
  expect(
    project.read(
      pathIn(result, /commits: README\.md\. If that was not you.* are in (\S+)\./),
      'before-turn-1/README.md',
    ),
  ).toBe('A project.\nmine\n');
  expect(result.stdout).toMatch(/stays, since it holds work that is in no commit: data\/work\. /);
});

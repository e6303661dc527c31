import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { inPlaceJob, ShellProject, shellJob } from '../support/shell-agent.ts';

const DIVERGED = `git switch -qc side; echo side > README.md; git commit -qam Side
  git switch -q main; echo main > README.md; git commit -qam Main`;
const OPERATIONS = [
  ['rebase', 'git rebase side', 'git rebase --abort'],
  ['merge', 'git merge side', 'git merge --abort'],
  ['cherry-pick', 'git cherry-pick side', 'git cherry-pick --abort'],
  ['bisect', 'git bisect start', 'git bisect reset'],
];

function expectRefusal(project, result, code, ...words) {
  expectExit(result, code);
  for (const text of words) expect(result.all).toContain(text);
  expect(project.callCount).toBe(0);
}

/** Puts a git on PATH that runs `script` first. */
function wrapGit(project, script) {
  project.program('git', `${script}\nexec '${project.sh('command -v git')}' "$@"`);
}

test.for(OPERATIONS)('a %s in progress is refused before any call, and left as it is', async ([name, begin, undo]) => {
  const project = await shellJob('work', { before: `${DIVERGED}; ${begin} || true` });
  const status = project.git('status');
  expectRefusal(project, await project.run(), 3, `A git ${name} is in progress`, undo);
  expect(project.git('status')).toBe(status);
});

test.for(OPERATIONS)('a %s that the agent leaves is handed back to it', async ([name, begin, undo]) => {
  const project = await shellJob(`if [ $N = 1 ]; then ${begin}; work; else ${undo}; fi`, { before: DIVERGED });
  expectExit(await project.run(), 0);
  expect(project.prompt(2)).toContain(`A git ${name} is in progress, which an earlier turn began`);
  expect(project.prompt(2)).toContain(undo);
  expect([project.callCount, project.subjects('main').length, project.filesIn('main')]).toEqual([2, 2, ['a']]);
  expect(project.git('status')).toBe('On branch main\nnothing to commit, working tree clean');
});

test('a stale index.lock is named with its fix, at the start and after the turn that leaves it', async () => {
  const stale = 'touch -t 202001010000 .git/index.lock';
  const project = await inPlaceJob(`work; [ $N = 1 ] && ${stale}`, { before: stale, plan: planOf(['a', 'b']) });
  const lock = project.path('.git/index.lock');
  expectRefusal(project, await project.run(), 3, `Git cannot commit, because ${lock}`, `rm ${lock}`);

  project.sh('rm .git/index.lock');
  const stopped = await project.run();
  expectExit(stopped, 3);
  expect(stopped.stdout).toContain(`rm ${lock}`);
  expect(project.callCount).toBe(1);

  project.sh('rm .git/index.lock');
  expectExit(await project.run(), 0);
  expect([project.callCount, project.git('ls-files'), project.git('status', '--porcelain')]).toEqual([
    2,
    'README.md\na\nb',
    '',
  ]);
});

test('signing that cannot work unattended is refused in the words of the signer', async () => {
  const project = await shellJob('work', { before: 'git config commit.gpgsign true; git config gpg.program signer' });
  project.program('signer', 'cat > /dev/null; echo "no terminal to ask in" >&2; exit 2');
  expectRefusal(project, await project.run(), 3, 'cannot sign one unattended', 'gpg failed', 'commit.gpgsign false');
});

test('a git that is too old is refused, with the minimum', async () => {
  const project = await shellJob('work');
  wrapGit(project, '[ "$1" = --version ] && { echo "git version 2.9.5"; exit; }');
  expectRefusal(project, await project.run(), 3, 'git 2.9 is too old', 'Install git 2.31 or later');
});

test('on a detached HEAD it works, and says that the commits are on no branch', async () => {
  const project = await shellJob('work', { before: 'git switch -q --detach' });
  const result = await project.run();
  expectExit(result, 0);
  expect([project.subjects(), project.subjects('main')]).toEqual([['Create a'], []]);
  expect(result.stdout).toMatch(/detached.*git (switch -c|branch)/s);
});

test('in a project that git ignores it works, and says why nothing is committed', async () => {
  const project = new ShellProject({ files: { '.gitignore': 'scratch/\n', 'scratch/plan.md': planOf(['a']) } });
  project.turn('work');
  const result = await project.cli(['run', 'plan.md', '--cwd', 'scratch', '--agent-cmd', 'agent']);
  expectExit(result, 0);
  expect(result.stdout).toMatch(/ignores this folder, so the work will not be committed\. Run `git init` here/);
  expect([project.read('scratch/a'), project.subjects(), project.callCount]).toEqual(['made a\n', [], 1]);
});

test('a job is not resumed on a branch that lacks its commits', async () => {
  const project = await inPlaceJob('work', { plan: planOf(['a', 'b']), before: 'git branch other' });
  await project.run('-n', '1');
  project.git('switch', '-q', 'other');
  const refused = await project.run();
  expectExit(refused, 3);
  expect(refused.stderr).toMatch(/commits are on the branch main, and you are on other\..*git switch main/s);
  expect([project.callCount, project.subjects('other')]).toEqual([1, []]);
  project.git('switch', '-q', 'main');
  expectExit(await project.run(), 0);
  expect(project.subjects()).toEqual(['Create a', 'Create b']);
});

test("a commit that the user makes on another branch during a turn stays out of the job's", async () => {
  const project = await inPlaceJob('[ $N = 2 ] && hold; work', { plan: planOf(['a', 'b']) });
  const running = project.run('--branch', 'work');
  await project.held();
  project.sh('git switch -qc hotfix; echo fix > fix.txt; git add fix.txt; git commit -qm Hotfix');
  project.release();
  expectExit(await running, 0);
  expect(project.subjects('work')).toEqual(['Create a', 'Create b']);
  expect(project.subjects('hotfix')).toEqual(['Create a', 'Hotfix']);
  expect(project.git('ls-tree', '--name-only', 'work')).toBe('README.md\na\nb');
});

test('a run that began before `git init` still excludes a second one', async () => {
  const project = await shellJob('[ $N = 1 ] && { git init -q; hold; }; work', { git: false });
  const first = project.run();
  await project.held();
  const second = await project.run();
  project.release();
  expectExit(second, 2);
  expect(second.stderr).toContain(`is already running (pid ${first.pid}`);
  await first;
});

test('two runs exclude each other, whatever their XDG_STATE_HOME', async () => {
  const project = await shellJob('[ $N = 1 ] && hold; work');
  const start = (state) =>
    project.cli(['run', project.job, '--agent-cmd', 'agent'], { env: { XDG_STATE_HOME: join(project.base, state) } });
  const first = start('one');
  await project.held();
  const second = await start('two');
  project.release();
  expectExit(second, 2);
  expect(second.stderr).toContain(`is already running (pid ${first.pid}`);
  expectExit(await first, 0);
  expect(project.callCount).toBe(1);
});

test("a git command that fails after a turn ends the run in git's words, and the work is not lost", async () => {
  const project = await inPlaceJob('work; [ $N = 1 ] && { cp .git/index ../index; echo damaged > .git/index; }', {
    plan: planOf(['a', 'b']),
  });
  const result = await project.run();
  expectExit(result, 3);
  expect(result.all).toMatch(/git \S+ failed in .*index file smaller than expected/s);
  expect(project.callCount).toBe(1);
  project.sh('mv ../index .git/index');
  expectExit(await project.run(), 0);
  expect([project.callCount, project.git('ls-files')]).toEqual([2, 'README.md\na\nb']);
});

test('--log with a folder is refused before the run', async () => {
  const project = await shellJob('work', { before: 'mkdir logs' });
  expectRefusal(project, await project.run('--log', 'logs'), 2, '--log logs is a folder', 'Name a file');
});

// A plan job works in a checkout of its own, and only verified or approved work reaches the user's branch.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { FILES } from '../support/proof.ts';
import { pathIn, ShellProject, shellJob } from '../support/shell-agent.ts';

/** A phase for each file. One with no gate ends unverified. */
const phases = (...parts) =>
  parts
    .map((part) => (typeof part === 'string' ? [part, `test -f ${part}`] : part))
    .map(
      ([file, gate], at) => `## Phase ${at + 1}: P\n\n- [ ] Create ${file}\n\n${gate ? `Verify: \`${gate}\`\n` : ''}`,
    )
    .join('\n');
const commitMine = (file, text = 'mine') => `echo ${text} > ${file}; git add ${file}; git commit -qm 'Mine: ${file}'`;
const branches = (project) => project.git('branch', '--format=%(refname:short)').split('\n');
const statuses = async (project) => (await project.json('status')).phases.map(({ status }) => status);

/** Runs the job, and that script of the user's while the agent holds. */
async function meanwhile(project, script, ...flags) {
  const running = project.run(...flags);
  await project.held();
  project.sh(script);
  project.release();
  return running;
}

test('each verified phase lands as it ends, and a good night leaves no branch or folder behind', async () => {
  const project = await shellJob('[ $N = 2 ] && hold; work', { plan: phases('a', 'b') });
  expectExit(await meanwhile(project, 'test -f a; test ! -e b'), 0);
  expect([project.subjects(), branches(project), project.has(project.own.dir, '..')]).toEqual([
    ['Create a', 'Create b'],
    ['main'],
    false,
  ]);
});

test('unverified work waits with all that builds on it, and an approval lands both', async () => {
  const project = await shellJob('work', { plan: phases('a', ['b'], ['c', 'test -f b && test -f c']) });
  const result = await project.run();
  expectExit(result, 4);
  expect(project.subjects()).toEqual(['Create a']);
  expect(project.sh(`${pathIn(result, /Not on main yet:\n.*2 commits.*\n.*`(git diff .*)`/)} --name-only`)).toBe(
    'b\nc',
  );
  expect((await project.cli(['clean'])).stdout).toContain('has work that has not landed');
  expect((await project.cli(['approve', 'phase-2'])).stdout).toContain('Its work is on main');
  expect([project.subjects(), branches(project)]).toEqual([['Create a', 'Create b', 'Create c'], ['main']]);
});

test('an approval after a commit of the user rebases the work, proves each phase again, and calls no agent', async () => {
  const project = await shellJob('work', { plan: phases(['a'], 'b') });
  await project.run();
  project.sh(commitMine('mine'));
  expectExit(await project.cli(['approve', 'phase-1']), 0);
  expect([project.subjects(), project.callCount]).toEqual([['Mine: mine', 'Create a', 'Create b'], 2]);
  const { phases: ended, ending } = await project.json('status');
  expect(ended.map(({ status, proof }) => [status, proof.commit])).toEqual([
    ['approved', project.git('rev-parse', 'HEAD~')],
    ['verified', project.git('rev-parse', 'HEAD')],
  ]);
  expect(ending.exitCode).toBe(0);
  const { runnerCommits } = await project.json('report');
  expect(runnerCommits.map(({ sha }) => sha).join('\n')).toBe(project.git('rev-parse', 'HEAD~', 'HEAD'));
  expectExit(await project.cli(['undo', '--phase', 'phase-2', '--yes']), 0);
  expect([project.has('a'), project.has('b')]).toEqual([true, false]);
});

test.for([
  ['commits', commitMine('mine'), ['First', 'Mine: mine', 'Create a']],
  ['amends', 'echo new > first; git commit -qam Amended --amend', ['Amended', 'Create a']],
  ['resets', 'git reset -q --hard HEAD~', ['Create a']],
])('work is rebased before its proof when the user %s during a turn', async ([, script, subjects]) => {
  const project = await shellJob('hold; work', { before: 'echo old > first; git add first; git commit -qm First' });
  expectExit(await meanwhile(project, script), 0);
  expect(project.subjects()).toEqual(subjects);
  const { phases: ended, warnings } = await project.json('report');
  const [head, base] = project.git('rev-parse', 'HEAD', 'HEAD~').split('\n');
  expect(ended).toMatchObject([{ proof: { commit: head, base }, commits: [{ sha: head }] }]);
  expect(warnings).toEqual([]);
});

test("a commit that breaks waiting work is found before that lands, and the phase's agent repairs it", async () => {
  const gate = 'test -f a && { test ! -f mine || test -f glue; }';
  const project = await shellJob('work; [ $N = 2 ] && echo 1 > glue', {
    plan: phases(['a', gate]),
    before: 'echo draft > a',
  });
  await project.run();
  expectExit(await project.run(), 3);
  project.sh(`rm a; ${commitMine('mine')}`);
  expectExit(await project.run(), 0);
  expect([project.git('ls-files'), project.callCount]).toEqual(['README.md\na\nglue\nmine', 2]);
});

test.for(['1', '2'])("with --parallel %s, a conflict with the user's commit goes to the agent", async (parallel) => {
  const project = await shellJob(
    'if [ $N = 1 ]; then hold; echo agent > README.md; work; else echo both > README.md; fi',
  );
  expectExit(await meanwhile(project, commitMine('README.md'), '--parallel', parallel), 0);
  expect([project.subjects(), project.read('README.md')]).toEqual([['Mine: README.md', 'Create a'], 'both\n']);
  expect((await project.json('report')).phases[0].commits).toMatchObject([
    { sha: project.git('rev-parse', 'HEAD'), subject: 'Create a' },
  ]);
});

test('a conflict that arises after the last proof opens the last phase again', async () => {
  const project = await shellJob('if [ $N = 1 ]; then echo agent > README.md; work; else echo both > README.md; fi', {
    before: 'echo edited > README.md',
  });
  expectExit(await project.run(), 3);
  project.git('commit', '-qam', 'Mine');
  expectExit(await project.run(), 0);
  expect([project.subjects(), project.read('README.md'), project.callCount]).toEqual([
    ['Mine', 'Create a'],
    'both\n',
    2,
  ]);
});

test('when the user switches branch nothing of theirs moves, the night goes on, and the next run lands it', async () => {
  const project = await shellJob('[ $N = 2 ] && hold; work', {
    plan: phases('a', 'b', 'c'),
    before: 'git branch release',
  });
  const result = await meanwhile(project, 'git switch -q release');
  expectExit(result, 3);
  expect(result.stdout).toContain('Your checkout has left main');
  expect([project.subjects('main'), project.subjects('release')]).toEqual([['Create a'], []]);
  expectExit(await project.run(), 0);
  expect([project.subjects('main').length, project.subjects(), project.callCount]).toEqual([3, [], 3]);
  expect(await statuses(project)).toEqual(['verified', 'verified', 'verified']);
});

test('a landing leaves the edits, staged files and stashes of the user as they are, and waits for a file in its way', async () => {
  const project = await shellJob('if [ $N = 1 ]; then hold; else echo agent >> README.md; fi; work', {
    plan: phases('a', 'b', 'c'),
  });
  const script = 'echo stashed > README.md; git stash -q; echo editing > README.md; echo staged > next; git add next';
  const result = await meanwhile(project, script);
  expectExit(result, 3);
  expect([project.subjects(), project.git('status', '--porcelain')]).toEqual([['Create a'], 'M README.md\nA  next']);
  expect([project.read('README.md'), project.git('show', 'stash:README.md')]).toEqual(['editing\n', 'stashed']);
  expect(result.stdout).toMatch(/These changed in your checkout during the run.*README\.md/);
  project.git('checkout', 'README.md');
  expectExit(await project.run(), 0);
  expect([project.subjects().length, project.git('status', '--porcelain'), project.callCount]).toEqual([
    3,
    'A  next',
    3,
  ]);
});

test('nothing lands while another job works in the checkout', async () => {
  const project = await shellJob('[ $F = a ] && hold; work');
  const inPlace = project.run('--no-worktree');
  await project.held();
  await project.scaffold(planOf(['b']), {}, 'second');
  expect((await project.run()).stdout).toMatch(/cannot land\. Another job, \S+, is working in/);
  project.release();
  expectExit(await inPlace, 0);
  expectExit(await project.run(), 0);
  expect(project.subjects()).toEqual(['Create a', 'Create b']);
});

test.for([
  ['the landing itself', 'git show $TIP:a > a; git add a', 0],
  ['the user', 'echo mine > a; git add a; git show $TIP:a > a', 3],
])(
  'a half-made landing, with a file that %s has staged, ends with the right exit code',
  async ([, stage, exitCode]) => {
    const project = await shellJob('[ $N = 2 ] && hold; work', { plan: planOf(['a', 'b']) });
    await meanwhile(project, 'echo mine > b');
    project.sh(`TIP=$(git -C '${project.own.dir}' rev-parse HEAD); ${stage}; git show $TIP:b > b`);
    expectExit(await project.run(), exitCode);
    expect(project.git('show', ':a') === 'mine').toBe(exitCode === 3);
  },
);

test('a landing that is killed halfway through its files is finished by the next run', async () => {
  const project = await shellJob(
    'echo $PPID > ~/runner; for f in 1 2.slow 3; do echo $f > $f; done; echo new > README.md; work',
    {
      files: { '.gitattributes': '*.slow filter=slow\n' },
      before: 'git config filter.slow.smudge slow; git config filter.slow.clean cat',
    },
  );
  project.program(
    'slow',
    `[ "$(pwd -P)" != '${project.dir}' ] || [ -e ~/killed ] || { touch ~/killed; kill -9 "$(cat ~/runner)"; kill $PPID; }; cat`,
  );
  expect((await project.run()).signal).toBe('SIGKILL');
  expect([project.subjects(), project.has('1'), project.has('3')]).toEqual([[], true, false]);
  expectExit(await project.run(), 0);
  expect([project.subjects(), project.git('status', '--porcelain'), project.callCount]).toEqual([['Create a'], '', 1]);
});

test('a landing that changes the packages says what to install', async () => {
  const project = await shellJob(`echo '{"dependencies":{"left":"1.0.0"}}' > package.json; work`, {
    files: { 'package.json': '{}', 'package-lock.json': '{}' },
  });
  expect((await project.run('--proof', 'gate')).stdout).toMatch(
    /changes what is installed\. In your checkout, run `npm (ci|install)/,
  );
});

test('undo takes waiting work back on the branch of the job, and the user never sees it', async () => {
  const project = await shellJob('work', { plan: phases('a', ['b']), before: 'echo precious > draft.md' });
  await project.run();
  expectExit(await project.cli(['undo', '--yes']), 0);
  expect([project.subjects(), project.read('draft.md')]).toEqual([['Create a'], 'precious\n']);
  expect(project.subjects(project.own.branch)).toEqual(['Create a', 'Create b', 'Revert "Create b"']);
});

const withoutPhase2 = async (project, plan) => {
  project.write('plan.md', plan.replace(/## Phase 2[^#]*/, ''));
  return project.cli(['run', 'plan.md', '--update', '--yes', '--agent-cmd', 'agent']);
};
const plannedJob = async (plan, turn = 'work', ...flags) => {
  const project = new ShellProject({ files: { 'plan.md': plan } });
  project.turn(turn);
  await project.cli(['run', 'plan.md', '--agent-cmd', 'agent', ...flags]);
  return project;
};

test.for([
  ['unverified', ['b'], 'work'],
  ['unfinished', 'b', 'if [ $F = a ]; then work; else echo $N > b; commit b; fi'],
])('the commits of an %s phase that leaves the plan land only when approved', async ([, second, turn]) => {
  const plan = phases('a', second);
  const project = await plannedJob(plan, turn, '-n', '1');
  const result = await withoutPhase2(project, plan);
  expectExit(result, 4);
  expect(result.stdout).toMatch(/approve phase-2.*undo --phase phase-2/);
  expect(project.has('b')).toBe(false);
  expectExit(await project.cli(['approve', 'phase-2']), 0);
  const { ending } = await project.json('status');
  expect([project.has('b'), ending.exitCode, project.callCount]).toEqual([true, 0, 2]);
  expect(ending.message).toBe('Done: 1 phase, with the work of the removed phase-2 approved by you.');
});

test('what a removed phase left uncommitted does not join the next phase', async () => {
  const plan = phases('a', 'b', 'c');
  const project = await plannedJob(plan, 'if [ $F = b ]; then echo half > b; else work; fi', '-n', '1');
  expectExit(await withoutPhase2(project, plan), 0);
  expect([project.has('b'), project.has('c')]).toEqual([false, true]);
});

test('the work of a removed phase that is taken back lands only with its revert', async () => {
  const plan = phases('a', ['b'], 'c');
  const project = await plannedJob(plan);
  expectExit(await withoutPhase2(project, plan), 4);
  expectExit(await project.cli(['undo', '--phase', 'phase-2', '--yes']), 0);
  const result = await project.cli(['run', '--agent-cmd', 'agent']);
  expectExit(result, 0);
  expect(result.stdout.match(/\d+ commits? landed/g)).toEqual(['3 commits landed']);
  expect([project.has('b'), project.has('c'), project.callCount]).toEqual([false, true, 3]);
});

test("a landed phase that the user's commit breaks during the run is unverified, and gets no repair", async () => {
  const project = await shellJob('[ $N = 2 ] && hold; work', { plan: phases('a', 'b') });
  const result = await meanwhile(project, "git rm -q a; git commit -qm 'No a'");
  expectExit(result, 4);
  expect(result.stdout).toMatch(/fails on your own commit \w+ No a/);
  expect([project.subjects(), project.callCount]).toEqual([['Create a', 'No a', 'Create b'], 2]);
  expect(await statuses(project)).toEqual(['unverified', 'verified']);
});

test('a harmless commit of the user does not excuse the phase that breaks an earlier one', async () => {
  const project = await shellJob('[ $N = 2 ] && hold && rm a; [ $N = 3 ] && echo back > a; work', {
    plan: phases('a', 'b'),
  });
  expectExit(await meanwhile(project, commitMine('mine')), 0);
  expect([project.read('a'), project.callCount]).toEqual(['back\n', 3]);
});

test('a test that the user breaks after the last proof gets no repair', async () => {
  const project = await shellJob('work', { files: FILES, plan: phases('a', 'b') });
  await project.run('--until', 'phase-2');
  project.sh(commitMine('code'));
  project.write(join(project.job, 'phases/phase-2/verify.sh'), 'test -s b\n');
  expectExit(await project.run(), 4);
  expect([project.read('code'), project.callCount]).toEqual(['mine\n', 2]);
});

test("what the user leaves in the job's checkout between runs is neither committed nor lost", async () => {
  const turn = 'if [ $N = 2 ]; then rm notes; fi; work';
  const project = await shellJob(turn, { plan: phases(['a'], 'b') });
  await project.run('--until', 'phase-1');
  project.sh(`cd '${project.own.dir}'; echo my notes > notes; echo my edit >> README.md`);
  expect((await project.run()).stdout).toMatch(/Your changes in .*README\.md/);
  expectExit(await project.cli(['approve', 'phase-1']), 0);
  expect([project.subjects(), project.git('diff', '--name-only', 'HEAD~2')]).toEqual([
    ['Create a', 'Create b'],
    'a\nb',
  ]);
  expect(project.read(project.own.dir, 'notes')).toBe('my notes\n');
  expect(project.read(project.own.dir, 'README.md')).toContain('my edit');
});

test("the user's undo of a phase that they then skip is no breakage", async () => {
  const project = await shellJob('echo "test -f $F" > test/$F; work', { files: FILES, plan: phases('a', 'b') });
  await project.run();
  expectExit(await project.cli(['undo', '--phase', 'phase-1', '--yes']), 0);
  await project.cli(['skip', 'phase-1']);
  expectExit(await project.run(), 4);
  expect((await project.cli(['approve', 'phase-1'])).stdout).not.toContain('Its work is on');
  const { ending } = await project.json('status');
  expect([ending.message, project.callCount]).toEqual(['Done: 2 phases, with 1 approved by you.', 2]);
});

test('the next plan of a series builds on work that waits, and lands after it', async () => {
  const project = new ShellProject({
    files: { 'one.md': `# One\n\n${phases(['a'])}`, 'two.md': `# Two\n\n${phases(['b', 'test -f a && test -f b'])}` },
  });
  project.turn('work');
  expectExit(await project.cli(['run', 'one.md', 'two.md', '--agent-cmd', 'agent']), 4);
  expect(project.subjects()).toEqual([]);
  expectExit(await project.cli(['approve', 'phase-1', 'one']), 0);
  expect(project.subjects()).toEqual(['Create a']);
  expectExit(await project.cli(['run', 'two', '--agent-cmd', 'agent']), 0);
  expect([project.subjects(), project.callCount]).toEqual([['Create a', 'Create b'], 2]);
});

test('a job stays where it began, and a gate that goes to the project by its own path keeps it in place', async () => {
  const project = await shellJob('pwd -P >> ~/places; work', { plan: planOf(['a', 'b']) });
  await project.run('--no-worktree', '-n', '1');
  expectExit(await project.run(), 0);
  await project.scaffold(planOf(['c']), {}, 'bound');
  project.write(join(project.job, 'phases/phase-1/verify.sh'), 'cd "$(dirname "$0")/../../../../.."\ntest -f c\n');
  expect((await project.run()).stdout).toContain(
    'works in your checkout, because the gate of phase-1 finds the project',
  );
  expect(project.mark('home/places').split('\n')).toEqual(Array(3).fill(project.dir));
});

test("the agent's half-done file stays the agent's when the user edits it", async () => {
  const project = await shellJob('if [ $N = 1 ]; then echo half > a; else echo rest >> a; tick; fi', {
    plan: phases('a'),
  });
  await project.run('-n', '1');
  project.sh(`echo note >> '${project.own.dir}/a'`);
  expectExit(await project.run(), 0);
  expect([project.read('a'), project.callCount]).toEqual(['half\nnote\nrest\n', 2]);
});

test("what a killed gate wrote in the job's checkout is not the user's", async () => {
  const gate = 'test -f ~/killed || { echo formatted >> a; touch ~/killed; kill -9 $(cat ~/pid); }';
  const project = await shellJob('[ $N = 2 ] && echo more >> a; work', {
    plan: phases('a', 'b'),
    settings: { proof: 'gate' },
  });
  project.write(join(project.job, 'phases/phase-1/verify.sh'), `${gate}\ntest -f a\n`);
  const running = project.run();
  project.write(join(project.home, 'pid'), String(running.pid));
  expect((await running).signal).toBe('SIGKILL');
  expectExit(await project.run(), 0);
  expect(project.read('a')).toContain('more');
});

test("a break by the agent is still repaired after the user has rewritten the job's commits", async () => {
  const project = await shellJob('[ $N = 2 ] && rm a; [ $N = 4 ] && echo back > a; work', {
    plan: phases('a', 'b', 'c'),
  });
  await project.run('--until', 'phase-2');
  project.sh("GIT_COMMITTER_DATE='2001-01-01 00:00' git commit -q --amend --no-edit");
  expectExit(await project.run(), 0);
  expect(project.read('a')).toBe('back\n');
});

const USERS_BREAK = "sed 's/one/uno/' code > ~/code; cp ~/code code; git commit -qam Mine";
const ADDS_TEST = 'echo "test -f a" > test/a; work; commit a test';

test.for([
  ["the plan's own check leaves it unverified", 'make test', 4],
  ["the project's test command lets it land", '', 0],
])('a test that the user breaks during a phase gets no repair, and %s', async ([, gate, exitCode]) => {
  const project = await shellJob(`hold; ${ADDS_TEST}`, { files: FILES, plan: planOf(['a'], gate) });
  const result = await meanwhile(project, USERS_BREAK);
  expectExit(result, exitCode);
  expect(result.stdout).toMatch(/test\/one fails since your own commit \w+ Mine/);
  expect([project.callCount, project.read('code'), project.has('a')]).toEqual([1, 'uno\n', exitCode === 0]);
});

test("a repair of the agent's own fault is told to leave what the user has broken", async () => {
  const turn = 'if [ $N = 1 ]; then hold; echo "test -f a" > test/a; commit test; tick; else touch a; commit a; fi';
  const project = await shellJob(turn, { files: FILES, plan: planOf(['a'], 'make test') });
  expectExit(await meanwhile(project, USERS_BREAK), 4);
  expect([/leave them failing.*: (.*)/.exec(project.prompt(2))[1], project.callCount]).toEqual(['test/one', 2]);
});

test('a test that the user changes during a phase says what to build, and is not forgiven', async () => {
  const turn = `if [ $N = 1 ]; then hold; ${ADDS_TEST}; else echo uno >> code; commit code; fi`;
  const project = await shellJob(turn, { files: FILES, plan: planOf(['a'], '') });
  expectExit(await meanwhile(project, "echo 'grep -q uno code' > test/one; git commit -qam Mine"), 0);
  expect([project.callCount, project.read('code')]).toEqual([2, 'one\nuno\n']);
});

test("once a phase has mended the user's break, a later break of that test is the agent's", async () => {
  const turn = `case $N in 1) hold; echo one > glue;; 2) echo > glue;; *) echo one > glue;; esac
    [ -z "$F" ] || echo "test -f $F" > test/$F; work; git add -A; git commit -qm "Turn $N"`;
  const files = { ...FILES, 'test/one': 'grep -qs one code glue\n' };
  const project = await shellJob(turn, { files, plan: phases(['a', 'make test'], ['b', 'make test']) });
  expectExit(await meanwhile(project, USERS_BREAK), 0);
  expect([project.callCount, project.prompt(3).includes('leave them failing')]).toEqual([3, false]);
});

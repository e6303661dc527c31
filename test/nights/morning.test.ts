import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { redo } from '../../dist/index.js';
import { expectExit, planOf } from '../support/project.ts';
import { ShellProject, shellJob } from '../support/shell-agent.ts';

const phasesOf = (...files) =>
  `# Files\n${files.map((file, at) => `\n## Phase ${at + 1}: Make ${file}\n\n- [ ] Create ${file}\n\nVerify: \`test -f ${file}\`\n`).join('')}`;
const HONEST = 'work; commit $F';
const statuses = async (project) => (await project.json('status')).phases.map(({ status }) => status).join();
const pointers = async (project) =>
  (await project.json('status')).whereToLook.map(({ kind, file, line }) => [kind, file, line]);

/** A job that was made from the file plan.md, with those bytes. */
async function fromFile(turn, bytes, ...flags) {
  const project = new ShellProject({ files: { 'plan.md': bytes } });
  project.turn(turn);
  project.job = project.path((await project.json('scaffold', 'plan.md', ...flags)).dir);
  return project;
}

async function expectKeptUntilForced(project) {
  expect((await project.cli(['clean'])).stdout).toContain('on the branch work that is not merged into main');
  expectExit(await project.cli(['clean', project.job]), 2);
  expect(project.has(project.job)).toBe(true);
  expect((await project.cli(['clean', project.job, '--force'])).stdout).toContain('work stays');
}

test('the report lists where to look, each with its place, until that is settled or approved', async () => {
  const manifest = (more) =>
    `{\n  "version": "1.0.${more ? 1 : 0}",\n  "dependencies": {\n    "old": "^1.0.0"${more}\n  }\n}\n`;
  const project = await shellJob(
    `mkdir -p db/migrations .github/workflows; echo x > db/migrations/1.sql; echo x > .github/workflows/ci.yml
    printf '%s\\n' 'res.json(todo)' '// TODO: read the store' '// @ts-ignore' '// TODO: old' > a; echo '# TODO' > notes.md; : > old.js
    cp "$FAKE_AGENT_DIR/new.json" package.json
    commit a db .github notes.md old.js package.json; tick
    echo 'I removed the old TODO.'; status 'STATUS: COMPLETE' 'NOTE: Tests need a port' 'NOTE: Nesting is left as a TODO in old.js:2'`,
    {
      plan: planOf(['a, with `res.json` and docs/api.md'], 'test -f a'),
      files: { 'package.json': manifest(''), 'old.js': '// TODO: old\n' },
      settings: { proof: 'gate' },
    },
  );
  project.write('../new.json', manifest(',\n    "left-pad": "^1.3.0"'));
  expectExit(await project.run(), 0);
  const others = [
    ['missing-file', 'docs/api.md', undefined],
    ['dependency', 'package.json', 5],
    ['migration', 'db/migrations/1.sql', 1],
    ['permissions', '.github/workflows/ci.yml', 1],
  ];
  expect(await pointers(project)).toEqual([['undone', 'old.js', 2], ['stub', 'a', 2], ['silenced', 'a', 3], ...others]);
  const { stdout } = await project.cli(['report']);
  expect(stdout).toMatch(
    /What needs you\n\nWhere to look:.*a:2 · New TODO or stub: \/\/ TODO: read the store.*"left-pad"/s,
  );
  expect([stdout.match(/ redo /g).length, /\breport\b|_files/.test(stdout)]).toEqual([1, false]);

  project.sh(`echo '// @ts-ignore' > a; mkdir docs; echo x > docs/api.md; git add a docs; git commit -qm Mine`);
  expect(await pointers(project)).toEqual([['undone', 'old.js', 2], ['silenced', 'a', 1], ...others.slice(1)]);
  expectExit(await project.cli(['approve', 'phase-1']), 0);
  expect([await pointers(project), await statuses(project)]).toEqual([[], 'verified']);
});

test('undo offers a redo under later work, which is one call and is proven', async () => {
  const turn = `if grep -q TABS "$FAKE_AGENT_DIR/prompt-$N"; then echo $N >> a; commit a; tick; else work; echo $F >> list; commit $F list; fi`;
  const project = await shellJob(turn, { plan: phasesOf('a', 'b') });
  await project.run();
  expect((await project.cli(['undo', '--phase', 'phase-1'])).stderr).toMatch(/conflicts in list.*redo phase-1 --note/s);
  expect((await project.cli(['redo', '1'])).stderr).toContain('--note');
  expectExit(await project.cli(['redo', '1', '--note', 'TABS\n- [ ] no task\n```']), 0);
  expect(await project.json('status')).toMatchObject({ status: 'stopped', tasks: { open: 1, done: 1 } });
  expectExit(await project.run(), 0);
  for (let times = 0; times < 2; times++)
    await redo({ job: project.job, cwd: project.dir, what: 'phase-1', note: 'More TABS' });
  expectExit(await project.run(), 0);
  expect([project.read('a'), await statuses(project), project.callCount]).toEqual([
    'made a\n3\n4\n',
    'verified,verified',
    4,
  ]);
});

test('a redo that changes nothing is not verified', async () => {
  const project = await shellJob(`if [ $N = 1 ]; then ${HONEST}; status 'EXIT_SIGNAL: true'; else tick; fi`);
  await project.run();
  await project.cli(['redo', '1', '--note', 'Use tabs']);
  expectExit(await project.run(), 4);
  expect((await project.json('status')).phases[0].why).toContain('nothing has changed since');
  expect(project.prompt(2)).not.toContain('signal was refused');
});

test('a redo that breaks the test of a later phase goes back to the builder', async () => {
  const turn = `case $N in
    1) work; commit a;;
    2) work; mkdir test; echo "require('node:test')('b needs a', () => { if (!/made/.test(require('node:fs').readFileSync('a'))) throw 1 })" > test/b.test.js; commit b test;;
    3) echo tabs > a; commit a; tick;;
    *) echo made >> a; commit a;;
  esac`;
  const files = { 'package.json': '{ "scripts": { "test": "node --test" } }' };
  const project = await shellJob(turn, { plan: phasesOf('a', 'b'), files });
  project.program('npm', 'exec node --test');
  expectExit(await project.run(), 0);
  await project.cli(['redo', '1', '--note', 'Use tabs']);
  expectExit(await project.run(), 0);
  expect([project.prompt(4).includes('b needs a'), project.read('a')]).toEqual([true, 'tabs\nmade\n']);
});

test('an undo warns of all later work, which is unverified until it is proven again', async () => {
  const project = await shellJob(HONEST, { plan: phasesOf('a', 'b', 'c') });
  await project.run();
  expect((await project.cli(['undo', '--phase', 'phase-1'])).stdout).toContain('may break: phase-2, phase-3');
  expect(await statuses(project)).toBe('pending,unverified,unverified');
  expectExit(await project.run(), 0);
  expect([await statuses(project), project.callCount]).toEqual(['verified,verified,verified', 4]);
});

test('work for a message gets a receipt and lands, and is repaired if it breaks a gate', async () => {
  const turn = `case $N in 1) ${HONEST};; 2) git mv a z; git commit -qm Rename;; *) echo back > a; commit a;; esac`;
  const project = await shellJob(turn);
  await project.run();
  expectExit(await project.cli(['say', 'Rename a']), 0);
  expect([project.has('z'), project.read('a'), (await project.json('status')).verified]).toEqual([
    true,
    'back\n',
    true,
  ]);
  expect((await project.cli(['report'])).stdout).toMatch(/## Other commits.*Rename.*✓ Passes/s);
});

test.for([
  ['a squash merge', 'git merge -q --squash work; git commit -qm Squashed'],
  ['a rebase merge', 'git cherry-pick main..work'],
  ['a merge commit', 'git merge -q --no-edit work'],
])('after %s among other commits, the job is merged and verified', async ([, merge]) => {
  const project = await shellJob('work; echo $F >> README.md; commit $F README.md', {
    plan: phasesOf('a', 'b'),
    files: { 'README.md': '1\n2\n3\n' },
  });
  expect((await project.run('--branch', 'work')).stdout).toContain('git switch main && git merge work');
  project.sh(`git switch -q main; printf '0\\n1\\n2\\n3\\n' > README.md; git commit -qam Before`);
  expect((await project.json('status')).mergedInto).toBeUndefined();
  project.sh(`${merge}; echo rewritten > README.md; git commit -qam After`);
  const merged = { mergedInto: 'main', verified: true };
  expect(await project.json('status')).toMatchObject(merged);
  const tip = project.git('rev-parse', 'work');
  project.git('branch', '-D', 'work');
  expect(await project.json('status')).toMatchObject(merged);
  expect((await project.run()).stdout).toContain('already finished');
  project.git('branch', 'work', tip);
  await project.cli(['clean']);
  expect(project.git('branch', '--list', 'work')).toBe('');
});

test('a verdict follows a rebase, but not a squash that leaves work out, and clean keeps an unmerged branch', async () => {
  const project = await shellJob(HONEST, { plan: phasesOf('a', 'b') });
  await project.run('--branch', 'work');
  project.sh('git switch -q main; echo x > x; git add x; git commit -qm Mine; git rebase -q main work');
  expect(await statuses(project)).toBe('verified,verified');
  project.sh('git reset -q --soft main; git rm -qf b; git commit -qm Squashed');
  expect(await statuses(project)).toBe('unverified,unverified');
  project.git('switch', '-q', 'main');
  await expectKeptUntilForced(project);
});

test.for([
  ['as it is', (text) => Buffer.from(text)],
  ['with a byte order mark and CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('a plan file that is saved %s gets the ticks of what has landed, and no other change', async ([, saved]) => {
  const plan = (mark) =>
    `# Café\n\n## Phase 1: One\n\n* [${mark}] Create a  \n  - a [ ] stays\n* [ ] Polish it (optional)\n\nVerify: \`test -f a\`\n\n## Phase 2: Two\n\n- [ ] Create b\n\nVerify: \`true\``;
  const project = await fromFile(HONEST, saved(plan(' ')));
  expectExit(await project.run(), 4);
  expect(fs.readFileSync(project.path('plan.md'))).toEqual(saved(plan('x')));
  expect((await project.json('status')).changedPlan).toBeUndefined();
  await project.cli(['redo', '1', '--note', 'Again']);
  expect(fs.readFileSync(project.path('plan.md'))).toEqual(saved(plan(' ')));
});

test("ralphss's own ticks do not keep an agent's edit of the plan from landing", async () => {
  const project = await fromFile(
    `${HONEST}; [ $N = 1 ] || { echo Done. >> plan.md; commit plan.md; }`,
    phasesOf('a', 'b'),
  );
  expectExit(await project.run(), 0);
  expect((await project.json('status')).warnings).toEqual([]);
  expect(project.read('plan.md')).toBe(`${phasesOf('a', 'b').replaceAll('[ ]', '[x]')}Done.\n`);
});

test('a task that the plan has dropped is not done again after an undo', async () => {
  const project = await fromFile(HONEST, planOf(['a', 'b']));
  await project.run();
  project.write('plan.md', planOf(['a']));
  await project.cli(['scaffold', 'plan.md', '--update']);
  expectExit(await project.cli(['undo']), 0);
  expectExit(await project.run(), 0);
  expect([project.has('b'), project.callCount]).toEqual([false, 2]);
});

test('clean never deletes a branch that the user had, and undo refuses merged work', async () => {
  const project = await shellJob(HONEST, { before: 'git branch develop' });
  await project.run('--branch', 'develop');
  project.sh('git switch -q main; git merge -q develop');
  expect((await project.cli(['undo'])).stderr).toContain('merged into main');
  expectExit(await project.cli(['clean']), 0);
  expect([project.has(project.job), project.git('branch', '--list', 'develop')]).toEqual([false, 'develop']);
});

test.for([
  [
    'that has gained a change of indentation',
    'git switch -q work; echo "  made a" > a; git commit -qam Indent; git switch -q main',
  ],
  ['whose merge was reverted', 'git revert --no-edit HEAD'],
])('a branch %s is not merged, and clean keeps it', async ([, change]) => {
  const project = await shellJob(HONEST);
  await project.run('--branch', 'work');
  project.sh(`git switch -q main; git merge -q --squash work; git commit -qm Squashed; ${change}`);
  expect((await project.json('status')).mergedInto).toBeUndefined();
  await expectKeptUntilForced(project);
});

test('a phase whose landed commit is reverted is no longer verified', async () => {
  const project = await shellJob(HONEST, { plan: phasesOf('a', 'b') });
  await project.run();
  project.git('revert', '--no-edit', 'HEAD');
  expect(await statuses(project)).toBe('verified,unverified');
});

test('work for a message that stays red can be taken back alone', async () => {
  const project = await shellJob(`case $N in 1) ${HONEST};; 2) git rm -q a; git commit -qm Remove;; esac`);
  await project.run();
  expect((await project.cli(['say', 'Tidy up'])).stdout).toContain('undo --phase message');
  expectExit(await project.cli(['undo', '--phase', 'message']), 0);
  expectExit(await project.run(), 0);
  expect([project.has('a'), await statuses(project)]).toEqual([true, 'verified']);
});

test('of two phases that read alike only the finished one is ticked, with the box of its heading', async () => {
  const plan = (mark) =>
    `# Implementation Plan\n\n- [${mark}] 1. Set up\n  - [${mark}] 1.1 Create a\n\n- [ ] 2. Set up\n  - [ ] 2.1 Create a\n`;
  const project = await fromFile(HONEST, plan(' '), '--verify', 'test -f a');
  project.write('plan.md', `${plan(' ')}\nA note.\n`);
  await project.run('--until', 'phase-1');
  expect(project.read('plan.md')).toBe(`${plan('x')}\nA note.\n`);
});

test("the agent's uncommitted ticks in its own copy of the plan are not taken for the user's", async () => {
  const sameTicks = `[ $N != 2 ] || cp "$FAKE_AGENT_DIR/project/plan.md" plan.md`;
  const project = await fromFile(`${HONEST}; ${sameTicks}`, phasesOf('a', 'b'));
  await project.run('--until', 'phase-1');
  expectExit(await project.run(), 0);
  expect([project.eventsOf('held-back').flatMap(({ files }) => files), project.callCount]).toEqual([[], 2]);
  expect(project.read('plan.md')).not.toContain('[ ]');
});

test('ticks are no uncommitted work of the user, and do not get in the way of a stash', async () => {
  const sameTicks = `[ $N = 2 ] && { cp "$FAKE_AGENT_DIR/project/plan.md" plan.md; commit plan.md; }`;
  const project = await fromFile(`${HONEST}; ${sameTicks}`, phasesOf('a', 'b', 'c'));
  await project.run('--until', 'phase-1');
  expectExit(await project.run('--until', 'phase-2'), 0);
  project.sh('echo mine >> README.md; git stash -q');
  expectExit(await project.run(), 0);
  project.git('stash', 'pop');
  await project.run();
  expect([project.callCount, project.read('plan.md').includes('[ ]')]).toEqual([3, false]);
});

test.for([
  ['x.js', 'const mask = "#XXX-XXX", flags = "--status TODO"; i-- > 0 ? Status.TODO : 1', []],
  ['docs/migrations/v2.md', 'TODO', []],
  ['pyproject.toml', 'line-length = 100', []],
  ['x.py', '"""TODO: write this"""', ['stub']],
  ['x.js', 'throw new Error("TODO")', ['stub']],
  ['drizzle/0001_drop.sql', 'drop table a;', ['migration']],
  ['requirements.txt', '', ['dependency']],
])('%s with %j is pointed out as %j, even after a rename', async ([file, line, kinds]) => {
  const project = await shellJob(
    `mkdir -p "$(dirname ${file})"; cp "$FAKE_AGENT_DIR/line" ${file}; commit ${file}; ${HONEST}`,
    {
      files: { 'requirements.txt': 'flask==3.0\n' },
      settings: { proof: 'gate' },
    },
  );
  project.write('../line', `${line}\n`);
  await project.run();
  project.sh(`git mv ${file} moved; git commit -qm Move`);
  expect((await pointers(project)).map(([kind]) => kind)).toEqual(kinds);
});

test('work for a message between two phases is proven at once, and the job goes on', async () => {
  const turn = `case $N in 2) git rm -q a; git commit -qm Remove;; 3) echo back > a; commit a;; *) ${HONEST};; esac`;
  const project = await shellJob(turn, { plan: phasesOf('a', 'b') });
  await project.run('--until', 'phase-1');
  expectExit(await project.cli(['say', 'Tidy up']), 0);
  expect([project.callCount, (await project.json('status')).otherProof.passes.result]).toEqual([3, 'held']);
  expectExit(await project.run(), 0);
  expect([project.read('a'), await statuses(project)]).toEqual(['back\n', 'verified,verified']);
});

test('a redo after a squash merge waits until the branch has the squash, and then merges cleanly', async () => {
  const project = await shellJob('if [ $N = 1 ]; then work; else echo more >> a; tick; fi; commit a');
  await project.run('--worktree', '--branch', 'feat');
  project.sh('git merge -q --squash feat; git commit -qm Squash');
  const again = () => project.cli(['redo', '1', '--note', 'More']);
  expect(await again()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('`git merge main`') });
  project.sh('git switch -q feat; git merge -q --no-edit main; git switch -q main');
  expectExit(await again(), 0);
  expectExit(await project.run(), 0);
  project.git('merge', 'feat');
  expect(project.read('a')).toBe('made a\nmore\n');
});

test('a skipped phase whose half-done work is in a worktree of its own can be approved', async () => {
  const project = await shellJob(HONEST, { plan: planOf(['a', 'b']) });
  await project.run('--parallel', '2', '-n', '1');
  await project.cli(['skip', 'phase-1']);
  expectExit(await project.run(), 4);
  expect((await project.cli(['approve', 'phase-1'])).stdout).toMatch(/work stays on \S+\/phase-1/);
  expectExit(await project.run(), 0);
  expect([await statuses(project), project.has('a')]).toEqual(['approved', false]);
});

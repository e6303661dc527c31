import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import * as ralphss from '../../dist/index.js';
import { expectExit, PLAN, Project, planOf } from '../support/project.ts';
import { ShellProject, shellJob } from '../support/shell-agent.ts';

const phase = (number, files, more = '') =>
  `## Phase ${number}: About ${files[0]}\n\n${more}${files.map((file) => `- [ ] Create ${file}\n`).join('')}\nVerify: \`${files.map((file) => `test -f ${file}`).join(' && ')}\`\n\n`;

/** A job that was made from plan.md. */
async function fromFile(turn, plan) {
  const project = new ShellProject({ files: { 'plan.md': plan } });
  project.turn(turn);
  project.job = project.path((await project.json('scaffold', 'plan.md', '--agent-cmd', 'agent')).dir);
  return project;
}

test('a night with a question, an answer, an undo with a note, and an edited plan', async () => {
  const plan = `# Five\n\n${phase(1, ['a'])}${phase(2, ['b', 'ask'])}${phase(3, ['c'], 'Depends on: Phase 1\n\n')}${phase(4, ['d'])}${phase(5, ['e'], 'Depends on: Phase 2, Phase 4\n\n')}`;
  const project = await fromFile(
    `echo "$F" >> ~/asked; if [ "$F" = ask ] && ! grep -q Postgres "$FAKE_AGENT_DIR/prompt-$N"; then status "STATUS: IN_PROGRESS" "QUESTION: Which database?"; else work; fi`,
    plan,
  );
  expectExit(await project.run(), 3);
  expect(project.subjects(project.own.branch)).toEqual(['Create a', 'Create b', 'Create c', 'Create d']);
  expect(project.subjects()).toEqual(['Create a']);
  expectExit(await project.cli(['answer', 'Postgres']), 0);
  expectExit(await project.cli(['undo', '--phase', 'phase-3', '--note', 'Too clever']), 0);
  project.edit('plan.md', '## Phase 4', `${phase('3b', ['new'])}## Phase 4`);
  project.edit('plan.md', '- [x] Create a\n', '$&- [ ] Create more\n');
  expect((await project.cli(['run', 'plan.md'])).stderr).toContain('--update');
  expect((await project.cli(['status'])).stdout).toContain('The plan has changed');
  const second = await project.cli(['run', 'plan.md', '--update', '--strict']);
  expectExit(second, 0);
  expect(second.stdout).toMatch(
    /phase-1: Added "Create more".*phase-6: Added the phase "About new".*Done: 6 phases, verified/s,
  );
  expect(project.read('../home/asked').trim().split('\n')).toEqual('a b ask c d more ask c new e'.split(' '));
  expect(project.prompt(8)).toContain('Too clever');
  expect(project.subjects()).toContain('Revert "Create c"');
  expectExit(await project.cli(['verify']), 0);
});

test("undo takes back the last task, and leaves the user's commits and files alone", async () => {
  const project = await shellJob('echo "$F" >> list; work', {
    plan: planOf(['a', 'b']),
    files: { list: '1\n2\n3\n4\n' },
  });
  await project.run();
  project.sh(
    '{ echo mine; cat list; } > ~/list; cp ~/list list; git commit -qam Mine; echo draft >> README.md; echo new > staged; git add staged',
  );
  const head = project.short('HEAD');
  expect((await project.cli(['undo', '--dry-run'])).stdout).toMatch(/Revert \w+ Create b.*Untick "Create b"/s);
  expect(project.short('HEAD')).toBe(head);
  expectExit(await project.cli(['undo']), 0);
  expect([project.read('list'), project.has('b'), project.short('HEAD~')]).toEqual([
    'mine\n1\n2\n3\n4\na\n',
    false,
    head,
  ]);
  expect(project.git('status', '--porcelain')).toBe('M README.md\nA  staged');
  expect(await project.json('status')).toMatchObject({ verified: false, tasks: { open: 1, done: 1 } });
  expectExit(await project.run('--strict'), 0);
  expect(project.callCount).toBe(3);
});

test.for([
  ['a later commit', 'echo changed > a; git commit -qam Mine', 'conflicts in a'],
  ['an uncommitted edit', 'echo changed > a', 'git refused'],
])('undo changes nothing where it meets %s', async ([, edit, why]) => {
  const project = await shellJob('work', { plan: planOf(['a', 'b']) });
  await project.run();
  project.sh(edit);
  const snapshot = () => [
    project.short('HEAD'),
    project.git('status', '--porcelain'),
    project.read('a'),
    project.events.length,
  ];
  const before = snapshot();
  expect(await project.cli(['undo', '--phase', 'phase-1'])).toMatchObject({
    exitCode: 2,
    all: expect.stringContaining(why),
  });
  expect(snapshot()).toEqual(before);
});

test("undo finds work that has landed on the job's own branch, and is finished after a kill", async () => {
  const plan = `# Two\n\n${phase(1, ['a'])}${phase(2, ['b'], 'Depends on: none\n\n')}`;
  const project = await shellJob('work', { plan });
  expectExit(await project.run('--parallel', '2', '--branch', 'night'), 0);
  project.hook('post-merge', 'rm "$0"; touch ../held; sleep 1');
  const killed = project.cli(['undo']);
  await project.held();
  killed.kill('SIGKILL');
  await killed;
  expect(await project.json('status')).toMatchObject({ verified: false });
  expectExit(await project.cli(['undo']), 0);
  expect(project.subjects().filter((subject) => subject.startsWith('Revert'))).toHaveLength(1);
  expectExit(await project.run('--strict'), 0);
  expect(project.callCount).toBe(3);
});

test("an update keeps the job's own edits, names what was dropped, and proves a changed check with no turn", async () => {
  const project = await fromFile('work', `# Three\n\n${phase(1, ['a'])}${phase(2, ['b', 'gone'])}${phase(3, ['c'])}`);
  const at = (path) => join(project.job, path);
  await project.run('--until', 'phase-1');
  project.edit(at('job.toml'), '# Settings go', '# Mine\nmax-stalls = 7\n$&');
  project.edit(at('phases/phase-1/verify.sh'), /$/, 'test -f README.md\n');
  project.edit(at('phases/phase-2/fix_plan.md'), '- [ ] Create b\n', '- [ ] Create half\n- [ ] Finish b\n');
  project.edit(at('phases/phase-2/PROMPT.md'), '## Loop rules', 'My hint.\n\n$&');
  project.write(
    'plan.md',
    `# Three\n\n${phase(1, ['a']).replace('test -f a', 'test -s a')}${phase(2, ['b', 'last'], 'More words.\n\n')}`,
  );
  const before = project.read(at('job.toml'));
  expectExit(await project.cli(['scaffold', 'plan.md', '--update', '--dry-run']), 0);
  expect(project.read(at('job.toml'))).toBe(before);
  const { changes } = await project.json('scaffold', 'plan.md', '--update');
  expect(changes).toEqual(
    expect.arrayContaining([
      'phase-1: It is open again.',
      'phase-2: Dropped "Create gone".',
      'phase-3: Dropped the phase "About c".',
    ]),
  );
  expect(project.read(at('job.toml'))).toContain('# Mine\nmax-stalls = 7');
  expect(project.read(at('phases/phase-1/verify.sh'))).toMatch(/\n\ntest -f README.md\ntest -s a\n$/);
  expect(project.read(at('phases/phase-2/PROMPT.md'))).toMatch(/More words.*My hint/s);
  expectExit(await project.run('--strict'), 0);
  expect(project.subjects()).toEqual(['Create a', 'Create half', 'Finish b', 'Create last']);
  expect((await project.json('scaffold', 'plan.md', '--update')).changes).toEqual([]);
});

test('an update that was killed halfway is finished by the next run', async () => {
  const project = await fromFile('work', planOf(['a']));
  project.write('plan.md', planOf(['a', 'b']));
  const spec = join(project.job, 'MASTER_PLAN.md');
  const hook = `import fs from 'node:fs'; const { renameSync } = fs; fs.renameSync = (a, b) => b === ${JSON.stringify(spec)} ? process.kill(process.pid, 'SIGKILL') : renameSync(a, b);`;
  project.write('../kill.mjs', hook);
  const killed = await project.cli(['scaffold', 'plan.md', '--update'], {
    env: { NODE_OPTIONS: `--import ${project.path('../kill.mjs')}` },
  });
  expect(killed.signal).toBe('SIGKILL');
  expect(await project.run('--strict')).toMatchObject({ exitCode: 0, all: expect.not.stringContaining('has changed') });
  expect([project.subjects(), project.eventsOf('plan-updated').length]).toEqual([['Create a', 'Create b'], 1]);
});

test('several plans share one budget and one ending, and a dry run goes by their history', async () => {
  const files = { 'one.md': PLAN, 'two.md': planOf(['d.txt', 'e.txt']), 'three.md': planOf(['f.txt', 'g.txt']) };
  const project = new Project({ files }).agent();
  const first = await project.cli(['run', 'one.md', '--dry-run']);
  expect([first.stdout, project.has('.ralphss')]).toEqual([
    expect.stringMatching(/Your task:\s+- \[ \] Create a.txt.*phase-2: test -f c.txt.*Expect 3 calls/s),
    false,
  ]);
  const stopped = await project.cli(['run', 'one.md', 'two.md', '--max-cost', '1', '--notify', 'cat >> ~/notified']);
  expectExit(stopped, 1);
  expect(stopped.stdout).toMatch(/1 of 2 plans done.*Continue with: .* run one.md two.md .*--max-cost 2/s);
  expect([project.calls.length, project.read('../home/notified').trim().split('\n').length]).toEqual([4, 1]);
  expectExit(await project.cli(['run', 'one.md', 'two.md', '--max-cost', '2']), 0);
  expect(await project.json('run', 'three.md', '--dry-run')).toMatchObject({
    calls: { expected: 2 },
    cost: { low: 0.5, high: 0.5, turns: 5 },
  });
  expect(project.calls).toHaveLength(5);
});

test("a package's job is found from the top of its monorepo", async () => {
  const project = new Project({ files: { 'packages/api/plan.md': PLAN } });
  await project.cli(['scaffold', 'plan.md', '--cwd', 'packages/api']);
  expect((await project.cli(['status', '--all'])).stdout).toContain('_files (in packages/api)');
  expectExit(await project.cli(['report', 'files']), 0);
  const { Projects } = await import('../../dist/web/server/projects.js');
  const projects = new Projects(fs.realpathSync(project.dir));
  const [{ name }] = await projects.jobsOf(projects.get());
  expect(projects.feedOf(projects.get(), name).place.root).toMatch(/packages\/api$/);
});

test('a discussion takes --agent-cmd from run', async () => {
  const project = await new ShellProject().discuss({ speakers: 'codex,claude' });
  project.program('agent', 'echo Decision: yes.');
  expectExit(await project.run(), 0);
  expect(project.eventsOf('turn-start').map(({ agent }) => agent)).toEqual(['agent', 'agent', 'agent']);
});

test('the report of a clean night fits on one screen, with the lines of each task', async () => {
  const project = await shellJob('work; commit "$F"', {
    plan: `# Four\n\n${['a', 'b', 'c', 'd'].map((file, at) => phase(at + 1, [file])).join('')}`,
  });
  await project.run();
  const lines = (await project.cli(['report'])).stdout.split('\n');
  expect([lines[0], lines.length <= 24]).toEqual(['# Four: Done: 4 phases, verified.', true]);
  expect(lines).toContain(`- ✓ Create d · ${project.short('HEAD')} Add d · d · +1 −0`);
  expect(lines.at(-1)).toMatch(/^Cost: 4 turns/);
});

test('the library has the same calls', async () => {
  const project = await fromFile(
    '',
    planOf(['a', 'b'], 'test -f a').replace('- [ ] Create a', '- [ ] (human) Create a'),
  );
  project.sh('git config user.name Test; git config user.email test@example.com');
  const job = { job: project.job, cwd: project.dir };
  const settings = {
    'agent-cmd': `sh -c 'touch a; sed "s/- . ] (/- [x] (/" "$RALPHSS_CHECKLIST" > ../list; cp ../list "$RALPHSS_CHECKLIST"'`,
  };
  expect((await ralphss.status(job)).questions).toMatchObject([{ number: 1, task: '(human) Create a' }]);
  await ralphss.answer({ ...job, text: 'You do it' });
  expect(await ralphss.skip({ ...job, what: 2 })).toEqual({ phase: 'phase-1', task: 'Create b' });
  expect((await ralphss.forecast(job)).prompt).toContain('Answer: You do it');
  expect(await ralphss.runJobs({ jobs: [project.job], settings })).toMatchObject([{ exitCode: 4, verified: false }]);
  await ralphss.approve({ ...job, phase: 'phase-1' });
  expect(await ralphss.verify(job)).toMatchObject({ exitCode: 0 });
  expect((await ralphss.undo(job)).tasks).toEqual(['(human) Create a']);
  project.edit('plan.md', 'Create b\n', '$&- [ ] Create c\n');
  expect((await ralphss.update(job)).changes).toEqual(['phase-1: Added "Create c".']);
  expect(await ralphss.report(job)).toContain('Taken back by you');
});

test('a task that moves to another phase takes its box and its commit along', async () => {
  const project = await fromFile('work', `# Two\n\n${phase(1, ['a', 'never'])}${phase(2, ['b'])}`);
  await project.run('-n', '1');
  await project.cli(['skip', 'never']);
  project.write(
    'plan.md',
    `# Two\n\n## Phase 1: About b\n\n- [ ] Create a\n- [ ] Create never\n- [ ] Create b\n\nVerify: \`test -f b\`\n`,
  );
  await project.cli(['scaffold', 'plan.md', '--update']);
  expectExit(await project.cli(['undo']), 0);
  await project.run();
  expect(project.subjects(project.own.branch)).toEqual(['Create a', 'Revert "Create a"', 'Create a', 'Create b']);
});

test("undo leaves a commit that the user made during the task's turn", async () => {
  const project = await shellJob('hold; work; commit a');
  const running = project.run();
  await project.held();
  project.sh('echo mine > mine; git add mine; git commit -qm Mine');
  project.release();
  await running;
  expectExit(await project.cli(['undo', '--phase', 'phase-1']), 0);
  expect([project.has('mine'), project.has('a')]).toEqual([true, false]);
});

test("a moved task's changes are in the diff of its new phase", async () => {
  const project = await fromFile('work', `# Two\n\n${phase(1, ['a', 'c'])}${phase(2, ['b'])}`);
  await project.run('-n', '1');
  project.write('plan.md', `# Two\n\n${phase(1, ['c'])}${phase(2, ['b', 'a'])}`);
  await project.cli(['scaffold', 'plan.md', '--update']);
  const diffs = [1, 2].map(async (n) => (await project.cli(['diff', '--phase', `phase-${n}`])).stdout.includes('b/a'));
  expect(await Promise.all(diffs)).toEqual([false, true]);
});

import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { inPlaceJob, shellJob } from '../support/shell-agent.ts';

/** In two parts, so that no scanner takes this file for a leak. */
const TOKEN = ['ghp', 'a1B2'.repeat(9)].join('_');
const taskPlan = (...tasks) =>
  `# Tasks\n\n## Phase 1: Only\n\n${tasks.map((task) => `- [ ] ${task}\n`).join('')}\nVerify: \`test -f a\`\n`;

test('secrets, packages, large files and by-products are held back, each with its reason', async () => {
  const project = await shellJob(
    `echo KEY=1 > .env.local; echo KEY= > .env.example; echo 'token = "${TOKEN}"' > config.py
     mkdir -p node_modules/pad; echo 1 > node_modules/pad/index.js
     head -c 10000001 /dev/zero > dump.bin; echo 1 > junit.xml; rm -f old.txt; work`,
    {
      files: { 'old.txt': 'old\n' },
      plan: `${planOf(['a'], 'echo ran > gate-output.txt; test -f a')}\n## Phase 2: Next\n\n- [ ] Create b\n\nVerify: \`test -f b\`\n`,
    },
  );
  const result = await project.run();
  expectExit(result, 0);
  expect(project.subjects()).toEqual(['Create a', 'Create b']);
  expect([project.filesIn('HEAD~'), project.filesIn()]).toEqual([['.env.example', 'a', 'old.txt'], ['b']]);
  expect(result.stdout).toContain(`${project.short('HEAD~')}: .env.example, a, old.txt`);
  expect(project.heldBack).toEqual({
    '.env.local': 'secret',
    'config.py': 'secret',
    'node_modules/': 'packages',
    'dump.bin': 'large',
    'junit.xml': 'by-product',
  });
  expect(project.has(project.own.dir, 'gate-output.txt')).toBe(false);
  for (const path of Object.keys(project.heldBack)) expect(project.has(project.own.dir, path), path).toBe(true);
  expect(result.stdout).toMatch(
    /Held back from the commits:\n.*Likely secrets: .*\n.*Over 10 MB: dump\.bin\n.*Installed packages: node_modules\/\n.*By-products/,
  );
  expect(result.all).not.toContain(TOKEN);
});

test('conflict markers are held back, and handed to the agent', async () => {
  const project = await shellJob(
    `if [ $N = 1 ]; then printf '<<<<<<< ours\\n1\\n=======\\n2\\n>>>>>>> theirs\\n' > README.md; work
     else echo resolved > README.md; fi`,
  );
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).toContain('With conflict markers: README.md');
  expect(project.prompt(2)).toContain('The runner will not commit README.md like this');
  expect(project.git('log', '--patch')).not.toContain('<<<<<<<');
  expect([project.git('show', 'HEAD:README.md'), project.callCount, project.heldBack]).toEqual(['resolved', 2, {}]);
});

test("the user's files stay out of the commit when the agent moves, copies or un-ignores them", async () => {
  const project = await inPlaceJob(
    'mkdir docs; mv draft.md docs/; cp diary.md docs/copy.md; echo dist > .gitignore; work',
    {
      files: { '.gitignore': '.env\nlocal.conf\nprivate/\n' },
      before: `echo 'precious draft' > draft.md; echo 'precious diary' > diary.md; echo KEY=precious > .env
        echo 'precious settings' > local.conf; mkdir private; echo 'precious letter' > private/letter.txt`,
    },
  );
  const result = await project.run();
  expectExit(result, 0);
  expect([project.subjects(), project.filesIn()]).toEqual([['Create a'], ['.gitignore', 'a']]);
  expect(project.sh('cat docs/draft.md diary.md .env local.conf private/letter.txt').split('\n')).toEqual([
    'precious draft',
    'precious diary',
    'KEY=precious',
    'precious settings',
    'precious letter',
  ]);
  expect(project.heldBack).toMatchObject({ 'docs/draft.md': 'yours', 'docs/copy.md': 'yours' });
  expect(result.stdout).toContain('moved or deleted uncommitted work: draft.md');
});

test('--pr pushes nothing until a secret and an ignored file are out of the history', async () => {
  const project = await inPlaceJob(
    `if [ $N = 1 ]; then work; echo 'token = "${TOKEN}"' > config.py; commit a config.py local.conf
     else git rm -q --cached config.py local.conf; git commit -qm 'Untrack them'; fi`,
    {
      files: { '.gitignore': 'local.conf\n' },
      before: `echo mine > local.conf
        git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main`,
    },
  );
  project.program(
    'gh',
    `case "$1 $2" in
       'pr list') echo '[]';;
       'pr create') cat > "$FAKE_AGENT_DIR/pull-request"; echo https://example.invalid/pull/1;;
     esac`,
  );
  const remote = (...args) => project.git('-C', '../origin.git', ...args);
  const refused = await project.run('--pr', '--branch', 'work');
  expectExit(refused, 3);
  expect(project.callCount).toBe(2);
  expect(project.prompt(2)).toContain('config.py: it looks like a secret');
  expect(project.prompt(2)).toContain("local.conf: it is the user's, who has not committed it");
  expect(refused.stdout).toMatch(/Nothing was pushed.*config\.py, local\.conf\. Take that out of those commits/);
  expect([remote('branch'), project.hasMark('pull-request')]).toEqual(['* main', false]);

  project.sh("git reset -q --soft main; git commit -qm 'Create a'");
  const pushed = await project.run('--pr');
  expectExit(pushed, 0);
  expect(remote('log', '--format=', '--name-only', 'main..work')).toBe('a');
  expect([project.hasMark('pull-request'), project.callCount, project.read('local.conf')]).toEqual([true, 2, 'mine\n']);
  expect(pushed.stdout).not.toContain('take them out of the history');
});

test('an agent that takes its secret out when told ends with nothing exposed', async () => {
  const project = await shellJob(
    `if [ $N = 1 ]; then work; echo KEY=1 > .env; commit a .env
     else git rm -q --cached .env; git commit -q --amend --no-edit; fi`,
  );
  expectExit(await project.run(), 0);
  expect(project.prompt(2)).toMatch(/Take these out of the history.*\.env: it looks like a secret/s);
  expect(project.git('log', '--format=', '--name-only').split(/\n+/)).toEqual(['a', 'README.md']);
  expect(await project.json('report')).toMatchObject({ exposed: [] });
  expect([project.callCount, project.read(project.own.dir, '.env')]).toEqual([2, 'KEY=1\n']);
});

test('a commit-msg hook that wants conventional commits costs no turn', async () => {
  const project = await shellJob('work', { plan: taskPlan('Create a', 'Fix the crash in b') });
  project.hook('commit-msg', `head -n 1 "$1" | grep -Eq '^(feat|fix): [a-z]' || { echo 'type is empty'; exit 1; }`);
  expectExit(await project.run(), 0);
  expect([project.subjects(), project.callCount]).toEqual([['feat: create a', 'fix: fix the crash in b'], 2]);
});

test("messages follow the history's habit, and keep a long task whole", async () => {
  const task = 'Ignore `**/*.log`, pass `**kwargs` on to every caller that needs them, and create a';
  const project = await shellJob('work', {
    plan: taskPlan(task),
    before: "git commit -q --amend -m 'chore: start'",
  });
  expectExit(await project.run(), 0);
  const [subject] = project.subjects();
  expect(subject).toMatch(/^feat: ignore `\*\*\/\*\.log`, pass `\*\*kwargs`/);
  expect(subject.length).toBeLessThanOrEqual(72);
  expect(project.git('log', '-1', '--format=%b')).toBe(`- ${task}`);
});

test('the commit/message template sets the message', async () => {
  const project = await shellJob('work', { plan: taskPlan('Match `**/*.md` & <b> in a') });
  project.write('.ralphss/templates/commit/message.hbs', '[{{phase}}] {{task}}\n\nFiles: {{join files}}\n');
  expectExit(await project.run(), 0);
  expect(project.git('log', '-1', '--format=%B')).toBe('[phase-1] Match `**/*.md` & <b> in a\n\nFiles: a');
});

test('--no-commit leaves the work uncommitted and named, and cannot go with a worktree', async () => {
  const project = await shellJob('work', { plan: planOf(['a', 'b']) });
  const refused = await project.run('--no-commit', '--worktree');
  expectExit(refused, 2);
  expect(refused.stderr).toContain('--no-commit cannot go with worktrees');
  const result = await project.run('--no-commit');
  expectExit(result, 4);
  expect([project.subjects(), project.git('status', '--porcelain'), project.callCount]).toEqual([[], '?? a\n?? b', 2]);
  expect(result.stdout).toContain('Left to you by --no-commit: a, b');
});

// The job's checkout works with no set-up, and has nothing in it that is the user's to commit.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, planOf } from '../support/project.ts';
import { pathIn, shellJob } from '../support/shell-agent.ts';

test("it has copies of packages, env files, included files and the agent's settings, and commits none", async () => {
  const carried =
    'node_modules/pad/index.js .env web/.env.local certs/dev.crt .claude/settings.local.json CLAUDE.local.md';
  const project = await shellJob(
    `cat ${carried} > ~/seen; cat node_modules/own/index.js > ~/own; echo spoiled > node_modules/pad/index.js
     work; git add -A; git commit -qm All`,
    {
      files: {
        '.gitignore': 'node_modules\n.env*\ncerts\n',
        '.worktreeinclude': 'certs/\n',
        'web/index.js': '',
        'own/index.js': 'committed\n',
      },
      before: `for f in ${carried}; do mkdir -p "$(dirname $f)"; echo "this is $f" > $f; done
        ln -s "$PWD/own" node_modules/own; echo uncommitted > own/index.js`,
    },
  );
  expectExit(await project.run(), 0);
  expect(project.mark('home/seen').split('\n')).toEqual(carried.split(' ').map((path) => `this is ${path}`));
  expect([project.mark('home/own'), project.filesIn(), project.callCount]).toEqual(['committed', ['a'], 1]);
  expect([project.read('node_modules/pad/index.js'), project.has(project.own.dir)]).toEqual([
    'this is node_modules/pad/index.js\n',
    false,
  ]);
});

test('the next run brings a corrected .env, and a variable that led into the project leads into the checkout', async () => {
  const project = await shellJob('echo "$(cat .env) $VIRTUAL_ENV" >> ~/seen; work', {
    plan: planOf(['a', 'b']),
    files: { '.gitignore': '.env\n' },
    before: 'echo A=wrong > .env',
  });
  project.env.VIRTUAL_ENV = project.path('.venv');
  await project.run('-n', '1');
  project.write('.env', 'A=right\n');
  expectExit(await project.run(), 0);
  expect(project.mark('home/seen')).toBe(`A=wrong ${project.own.dir}/.venv\nA=right ${project.own.dir}/.venv`);
  expect(project.has(project.own.dir)).toBe(false);
});

test("husky's generated hooks run, and a commit that skips them is named", async () => {
  const project = await shellJob('work; git add a; git commit -qm Work || git commit -qnm Skipped', {
    files: { '.husky/pre-commit': 'exit 1\n' },
    before: `mkdir .husky/_; echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_
      printf '#!/bin/sh\\nexec sh .husky/pre-commit\\n' > .husky/_/pre-commit; chmod +x .husky/_/pre-commit`,
  });
  await project.run();
  expect((await project.json('report')).warnings).toEqual([
    `Turn 1 committed without running your hooks, as with --no-verify: ${project.short('HEAD')} Skipped.`,
  ]);
});

test.for([
  ['git-crypt', "git-crypt init; echo '*.conf filter=git-crypt diff=git-crypt' > .gitattributes"],
  ['Git LFS', "git lfs install --local; git lfs track '*.conf'"],
])('files under %s are readable there, and land in that form', async ([, setUp]) => {
  const project = await shellJob('cp theme.conf ~/seen; work', {
    before: `${setUp}; echo blue > theme.conf; git add -A; git commit -qm Theme`,
    plan: planOf(['new.conf'], 'grep -q blue theme.conf && grep -q made new.conf'),
  });
  expectExit(await project.run(), 0);
  expect([project.mark('home/seen'), project.read('new.conf'), project.callCount]).toEqual([
    'blue',
    'made new.conf\n',
    1,
  ]);
  expect(project.git('cat-file', 'blob', 'HEAD:new.conf')).not.toContain('made');
});

test('a suite that needs a file which only the user has stops the run before a turn, and the fix works', async () => {
  const project = await shellJob('work', {
    files: { '.gitignore': '*.local\nfixtures/\n', Makefile: 'test:\n\ttest -f fixtures/shop.db\n' },
    before: 'mkdir fixtures; echo rows > fixtures/shop.db; touch a.local b.local c.local; echo notes > draft.md',
  });
  const stopped = await project.run();
  expectExit(stopped, 3);
  expect(stopped.stdout).toMatch(/only your checkout has: fixtures\.\nName fixtures in \.worktreeinclude/);
  expect(project.callCount).toBe(0);
  project.write('.worktreeinclude', 'fixtures/\n');
  const result = await project.run();
  expectExit(result, 0);
  expect(result.stdout).not.toContain('before any work');
});

test('a gate whose script is not committed stops the run before a turn', async () => {
  const project = await shellJob('work', { plan: planOf(['a'], 'sh check.sh'), before: "echo 'test -f a' > check.sh" });
  const stopped = await project.run();
  expectExit(stopped, 3);
  expect([stopped.stdout, project.callCount]).toEqual([expect.stringContaining('Commit check.sh.'), 0]);
  project.sh('git add check.sh; git commit -qm Check');
  expectExit(await project.run(), 0);
});

test("the agent reads the user's uncommitted files as they were, and a copy that it commits does not land", async () => {
  const project = await shellJob(
    `dir=$(sed -n 's/.*files, look in \\(.*\\), which.*/\\1/p' "$FAKE_AGENT_DIR/prompt-1")
     [ $N = 1 ] && { hold; cp "$dir/spec.md" copy.md; cp copy.md ~/seen; work; commit a copy.md; }`,
    { before: "echo 'the first version' > spec.md" },
  );
  const running = project.run();
  await project.held();
  project.write('spec.md', 'the second version\n');
  project.release();
  const result = await running;
  expectExit(result, 3);
  expect(result.stdout).toMatch(
    /can read your uncommitted files.*: spec\.md.*cannot land.*uncommitted file of yours: copy\.md/s,
  );
  expect([project.mark('home/seen'), project.subjects()]).toEqual(['the first version', []]);
});

test("an agent that pops the user's stash has it put back, and none of it is committed", async () => {
  const project = await shellJob('git stash -q; git stash pop -q; work', {
    before: "echo 'half an idea' > README.md; git stash -q",
  });
  expectExit(await project.run(), 0);
  expect([project.git('show', 'stash:README.md'), project.filesIn()]).toEqual(['half an idea', ['a']]);
});

test("what the agent does in the user's checkout is reported, and what the user does to their branches is not", async () => {
  const project = await shellJob(
    `hold; work; cd "$FAKE_AGENT_DIR/project"; rm draft.md; echo stray > stray.js; git commit -q --allow-empty -m Stray`,
    { before: 'echo precious > draft.md; git branch old; git commit -q --allow-empty -m Two; git branch idea' },
  );
  const running = project.run();
  await project.held();
  project.sh('git branch -qD old; git branch -f idea HEAD~');
  project.release();
  const result = await running;
  const { warnings } = await project.json('report');
  expect(warnings).toEqual([
    expect.stringContaining('Turn 1 moved branches of yours: main'),
    expect.stringContaining('stray.js, draft.md'),
  ]);
  expect(project.read(pathIn(result, /earlier versions are in (\S+)\./), 'before-turn-1/draft.md')).toBe('precious\n');
});

test("an agent's program that is not committed is found, and so is a state folder behind a link", async () => {
  const project = await shellJob('work');
  project.write('my-agent', '#!/bin/sh\nexec agent\n', 0o755);
  fs.symlinkSync(project.home, join(project.base, 'linked-home'));
  const env = { HOME: join(project.base, 'linked-home') };
  expectExit(await project.cli(['run', project.job, '--agent-cmd', './my-agent'], { env }), 0);
  expect(project.subjects()).toEqual(['Create a']);
});

test("an ignored file that the agent overwrites in the user's checkout is reported, with a copy", async () => {
  const project = await shellJob('work; cd "$FAKE_AGENT_DIR/project"; echo empty > dev.db; echo line >> dev.log', {
    before: 'echo "dev.*" > .gitignore; git add .; git commit -qm Ignore; echo rows > dev.db; echo start > dev.log',
  });
  const { stdout } = await project.run();
  const [, changed, copies] = /job's commits: (\S+)\. .* versions are in (\S+)\./.exec(stdout);
  expect([changed, project.read(copies, 'before-turn-1/dev.db')]).toEqual(['dev.db', 'rows\n']);
});

test('a gate that is started by hand tests the worktree that it is started in, and otherwise the project', async () => {
  const project = await shellJob('work', { plan: planOf(['a', 'b'], 'test -f a'), files: { 'web/index.js': '' } });
  await project.run('-n', '1');
  const gate = join(project.job, 'phases/phase-1/verify.sh');
  const passesFrom = (cwd) => spawnSync('bash', [gate], { cwd, env: project.env }).status === 0;
  const places = [project.own.dir, join(project.own.dir, 'web'), project.dir, project.base];
  expect(places.map(passesFrom)).toEqual([true, true, false, false]);
  project.write('a', '');
  fs.removeSync(join(project.own.dir, 'a'));
  expect(places.map(passesFrom)).toEqual([false, false, true, true]);
});

test("`check --gates` leaves the user's files alone, and judges what is committed", async () => {
  const plan = `${planOf(['a'], 'echo tidied > README.md; git clean -fdxq; test -f a')}
## Phase 2: B
- [ ] b
Verify: \`./check.sh\`
`;
  const project = await shellJob('work', { plan });
  project.write('README.md', 'mine\n');
  project.write('check.sh', '#!/bin/sh\n', 0o755);
  const { stdout } = await project.cli(['check', '--gates']);
  expect(stdout).toMatch(/phase-1: red.*phase-2 cannot start.*Install or commit/s);
  expect([project.read('README.md'), project.has('check.sh')]).toEqual(['mine\n', true]);
  expect(await project.json('status')).toMatchObject({ status: 'new' });
});

test('`check --gates` builds first, if the build writes the program of a gate', async () => {
  const files = { '.gitignore': 'bin\n', Makefile: 'build:\n\tmkdir -p bin; cp /bin/sh bin/tool\n' };
  const project = await shellJob('work', { files, before: 'make build', plan: planOf(['a'], 'bin/tool -c true') });
  expect((await project.cli(['check', '--gates'])).stdout).toContain('phase-1 already passes');
});

test("the job's own edit of a committed plan is not reported as a change in the user's checkout", async () => {
  const plan = `${planOf(['a'])}\n## Phase 2: B\n- [ ] Create b\n\nVerify: \`test -f b\`\n`;
  const project = await shellJob('[ $N != 1 ] || echo >> plan.md "Begun."; work', { files: { 'plan.md': plan } });
  const result = await project.cli(['run', 'plan.md', '--agent-cmd', 'agent']);
  expectExit(result, 0);
  expect(project.read('plan.md')).toMatch(/\[x\] Create a.*Begun/s);
  expect(result.stdout).not.toContain('changed in your checkout');
});

// No key of the user's leaves by any way: a commit, a landing, a push, a pull request, a notification or a job's ref.
import { expect, test } from 'vitest';
import { Screen } from '../../dist/screen/screen.js';
import { withOrigin } from '../support/clones.ts';
import { expectExit, planOf } from '../support/project.ts';
import { ShellProject, shellJob, WITH_SUBMODULE } from '../support/shell-agent.ts';

const SECRETS = ['madeup81Qw77Lm02', 'Hunter2Hunter2', 'c0ffee1234c0ffee1234c0ffee'];
const WITH_ENV = {
  files: { '.gitignore': '.env*\n', 'api/index.js': '' },
  before: `echo 'PAY_API_KEY="${SECRETS[0]}"' > .env.production
    echo 'DATABASE_URL=postgres://app:${SECRETS[1]}@db/app' > api/.env
    printf 'REPORT_TO=https://${SECRETS[2]}@errors.test/1\\nSHOP_NAME=corner-shop-42\\nDB_PASSWORD=postgres\\n' > .env`,
};
const GH = `case "$1 $2" in 'pr list') echo '[]';; 'pr create') cat > ~/pull-request; echo https://example.invalid/pull/1;; esac`;

test("a red gate's output is screened in the pull request, the notification and the job's ref", async () => {
  const project = await shellJob('work', {
    ...WITH_ENV,
    plan: planOf(['a'], 'cat .env .env.production api/.env; false'),
  });
  const origin = withOrigin(project);
  project.program('gh', GH);
  await project.run('--pr', '-n', '1', '--notify', 'cat > ~/notice');
  expectExit(await project.cli(['push']), 0);
  for (const sent of [
    project.mark('home/pull-request'),
    project.mark('home/notice'),
    origin.git('log', '-p', '--all'),
  ]) {
    expect(sent).toMatch(/corner-shop-42.*postgres:\/\/app:\[secret\]@db/s);
    for (const secret of SECRETS) expect(sent).not.toContain(secret);
  }
});

test.for([
  ['a file', `echo 'url = "postgres://app:${SECRETS[1]}@db/app"' > config.py; commit a config.py`],
  ['a message', `git add a; git commit -qm 'Use ${SECRETS[0]}'`],
  ['a file of 11 MB', '{ head -c 11000000 /dev/zero; cat .env; } > dump; commit a dump'],
])('a key that the agent commits in %s neither lands nor is pushed', async ([, script]) => {
  const project = await shellJob(`[ $N = 1 ] && { work; ${script}; }`, WITH_ENV);
  const origin = withOrigin(project);
  expectExit(await project.run(), 3);
  expect(project.prompt(2)).toContain('Take these out of the history');
  expectExit(await project.cli(['push']), 2);
  expect([project.subjects(), origin.git('for-each-ref', '--format=%(refname)')]).toEqual([[], 'refs/heads/main']);
});

test.for([
  ['an ignored folder', 'private/live/eu', true],
  ['an untracked folder', 'drafts/live/eu', true],
  ['a submodule', 'lib/live/eu', true],
  ['installed packages', 'node_modules/pad/test', false],
])("whether an env file deep in %s has the user's keys", async ([, folder, isSecret]) => {
  const project = new ShellProject({ files: { '.gitignore': 'private/\nnode_modules/\n' } });
  project.sh(WITH_SUBMODULE);
  project.write(`${folder}/.env`, `PAY_API_KEY=${SECRETS[0]}\n`);
  expect(await Screen.around(project.dir).secretsIn(`It is ${SECRETS[0]}.`)).toEqual(isSecret ? [SECRETS[0]] : []);
});

test("ordinary settings and a Compose file's login are committed, and a key in a well-known shape is held back", async () => {
  const slack = ['xoxb', '1234567890', '1234567890', 'a'.repeat(24)].join('-');
  const project = await shellJob(
    `echo 'corner-shop-42 postgres://postgres:postgres@db:5432/shop' > compose.yml; echo ${slack} > bot.js; work`,
    WITH_ENV,
  );
  expectExit(await project.run(), 0);
  expect([project.filesIn(), project.heldBack]).toEqual([['a', 'compose.yml'], { 'bot.js': 'secret' }]);
});

test("a push names the user's commits that go with it", async () => {
  const project = await shellJob('work');
  withOrigin(project);
  project.sh("git commit -q --allow-empty -m 'Not ready'");
  const mine = `${project.short('HEAD')} Not ready`;
  project.program('gh', GH);
  await project.run();
  expect((await project.cli(['push'])).stdout).toContain(`Commits of yours went with it: ${mine}.`);
  project.sh("git commit -q --allow-empty -m 'Nor this'");
  await project.scaffold(planOf(['b']), {}, 'second');
  expect((await project.run('--pr')).stdout).toContain(
    `1 commit of yours that origin did not have: ${project.short('HEAD')} Nor this.`,
  );
});

test.for([
  ['Create a', false],
  ['Add push notifications, and do not push the branch, in a', false],
  ['Add a button to push changes to the server in a', false],
  ['Let users create a pull request from the editor in a', false],
  ['Commit and push a', true],
])("with the task %j, the agent's own push goes through: %s", async ([task, isPushed]) => {
  const project = await shellJob(
    'work; commit a; git push -q origin HEAD:refs/heads/early; git init -q --bare ~/fixture; git push -q ~/fixture HEAD:refs/heads/x',
    { plan: `## Phase 1: Only\n\n- [ ] ${task}\n\nVerify: \`test -f a\`\n` },
  );
  const origin = withOrigin(project);
  expectExit(await project.run(), 0);
  expect([
    origin.git('branch', '--list', 'early') !== '',
    project.git('-C', `${project.home}/fixture`, 'branch'),
  ]).toEqual([isPushed, 'x']);
});

test.for([
  ['an env file with a byte order mark', "printf '\\357\\273\\277'; cat", 'cat'],
  ['an env file in UTF-16', 'iconv -t utf-16', 'cat'],
  ['a committed file in UTF-16', 'cat', 'iconv -t utf-16'],
  ['plain text after UTF-16', 'cat', '{ echo old | iconv -t utf-16; cat; }'],
])('a password in %s does not land', async ([, saveEnv, saveCode]) => {
  const project = await shellJob(`work; echo 'login("Tr0ub4dor-horse")' | ${saveCode} > code; commit a code`, {
    files: { '.gitignore': '.env\n' },
    before: `printf 'DB_PASSWORD=Tr0ub4dor-horse\\r\\n' | { ${saveEnv}; } > .env`,
  });
  expectExit(await project.run(), 3);
  expect(project.has('code')).toBe(false);
});

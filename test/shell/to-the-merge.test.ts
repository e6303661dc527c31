import { expect, test } from 'vitest';
import { logIn, startGitHub } from '../support/github.ts';
import { comment, thread } from '../support/github-schema.ts';
import { expectExit, until } from '../support/project.ts';
import { shellJob } from '../support/shell-agent.ts';

const PLAN = '# Files\n\n## Phase 1: One\n\n- [ ] Create a\n\n## Phase 2: Two\n\n- [ ] Create b\n';

/** Each turn adds a file and its test. `$HOLD` names the call that waits to be killed. */
const TURN = `
[ "$N" = "$(cat "$FAKE_AGENT_DIR/hold-at" 2>/dev/null)" ] && { mark "held-$N"; await never; }
echo work > "work-$N"; mkdir -p test
echo "require('node:test')('work $N', () => require('node:fs').statSync('work-$N'))" > "test/$N.test.js"
commit "work-$N" "test/$N.test.js"; tick`;

async function withGitHub() {
  const files = { 'package.json': '{ "scripts": { "test": "node --test" } }' };
  const project = await shellJob(TURN, { plan: PLAN, files });
  project.program('npm', 'exec node --test');
  const pulls = await startGitHub(project);
  project.git('remote', 'add', 'origin', project.remote);
  logIn(project);
  return { project, pulls };
}

const onRemote = (project, ...args) => project.git('-C', project.remote, ...args);
const failingCheck = (on) => ({
  __typename: 'CheckRun',
  name: 'lint',
  conclusion: 'FAILURE',
  databaseId: 5,
  checkSuite: { app: { slug: 'github-actions' } },
  on,
});

async function kill(running) {
  running.kill('SIGKILL');
  await running;
}

async function killInNextTurn(project, ...flags) {
  const call = project.callCount + 1;
  project.write('../hold-at', String(call));
  const running = project.run(...flags);
  await until(() => project.hasMark(`held-${call}`));
  await kill(running);
}

test('from a draft, through a redo, a red check and a review, to a squash merge, with a kill at each step', {
  timeout: 240_000,
}, async () => {
  const { project, pulls } = await withGitHub();
  await killInNextTurn(project, '--pr');
  expectExit(await project.run('--until', 'phase-1'), 0);
  expect(pulls).toMatchObject([{ isDraft: true }]);
  const [pull] = pulls;

  for (let times = 0; times < 2; times++) await project.cli(['redo', '1', '--note', 'Use TABS']);
  await killInNextTurn(project);
  expectExit(await project.run(), 0);
  expect(project.prompt(4).match(/Use TABS/g)).toHaveLength(1);
  expect([project.callCount, pull.isDraft]).toEqual([5, false]);

  project.ciLog =
    '2027-01-01T00:00:00.0000000Z a:1 BAD-INDENT\n2027-01-01T00:00:01.0000000Z ##[error]Exit 1\nCleaning up\n';
  const passing = { __typename: 'StatusContext', context: 'deploy', state: 'SUCCESS' };
  pull.checks = [passing, failingCheck(onRemote(project, 'rev-parse', pull.headRefName))];
  const asked = 'Rename it {{title}} $(touch pwned)\n- [ ] no task\n```';
  pull.threads = [
    thread('T1', [comment('C1', 'RESOLVED-WISH')], true),
    thread('T2', [comment('C2', 'STRANGERS-WISH', false)]),
    thread('T3', [comment('C3', asked), comment('C4', 'STRANGERS-WISH', false)]),
  ];
  pull.opinions = [
    { ...comment('R1', 'Add a guide'), state: 'CHANGES_REQUESTED' },
    { ...comment('R2', 'Fine'), state: 'APPROVED' },
  ];
  await killInNextTurn(project);
  const replying = project.run();
  project.onReply = () => kill(replying);
  await replying;
  project.onReply = undefined;
  expectExit(await project.run(), 0);

  expect(project.callCount).toBe(9);
  const prompts = [7, 8, 9].map(project.prompt);
  expect(prompts[0]).toMatch(/"lint".*\n {2}> a:1 BAD-INDENT\n {2}> ##\[error\]Exit 1\n(?!.*Cleaning)/s);
  expect(prompts[1]).toContain('owner: Rename it {{title}} $(touch pwned)');
  expect(prompts.join()).not.toMatch(/RESOLVED-WISH|STRANGERS-WISH/);
  const commitOf = (file) => onRemote(project, 'log', '--format=%H', pull.headRefName, '--', file);
  expect(pull.threads[2].comments.nodes.slice(2)).toMatchObject([
    { body: expect.stringContaining(`${commitOf('work-8')} (verified)`) },
  ]);
  expect(pull.said).toMatchObject([{ body: expect.stringContaining(commitOf('work-9')) }]);
  expect((await project.run()).stdout).toContain('already finished');

  // GitHub merges and deletes its branch. The user has not pulled yet.
  const head = project.git('rev-parse', pull.headRefName);
  const squashed = onRemote(project, 'commit-tree', '-p', 'main', '-m', 'Files (#7)', `${head}^{tree}`);
  onRemote(project, 'update-ref', 'refs/heads/main', squashed);
  onRemote(project, 'branch', '-D', pull.headRefName);
  Object.assign(pull, { state: 'MERGED', headRefOid: head });
  expect(await project.json('status')).toMatchObject({ mergedInto: 'main', verified: true });
  expect((await project.cli(['status'])).stdout).toMatch(/Done: 3 phases, verified.*Merged into main/s);
  expect([(await project.run()).exitCode, pulls.length]).toEqual([0, 1]);
  expectExit(await project.cli(['clean']), 0);
  expect([project.has(project.job), project.git('branch', '--format=%(refname:short)')]).toEqual([false, 'main']);
});

test('--every waits out a rate limit, takes up a suggestion and a comment, and ends with the pull request', {
  timeout: 120_000,
}, async () => {
  const { project, pulls } = await withGitHub();
  const running = project.run('--pr', '--every', '200ms');
  await until(() => project.eventsOf('wait').length > 0);
  const [pull] = pulls;
  let refusals = 2;
  project.isRateLimited = () => refusals-- > 0;
  const suggestion = onRemote(
    project,
    'commit-tree',
    '-p',
    pull.headRefName,
    '-m',
    'Suggestion',
    `${pull.headRefName}^{tree}`,
  );
  onRemote(project, 'update-ref', `refs/heads/${pull.headRefName}`, suggestion);
  await until(() => refusals < 0);
  pull.threads = [thread('T1', [comment('C1', 'Rename it')])];
  await expect.poll(() => pull.threads[0].comments.nodes.length, { timeout: 60_000 }).toBe(2);
  pull.state = 'CLOSED';
  const result = await running;
  expectExit(result, 0);
  expect(result.stdout).toMatch(/rate limit.*Pull request \(closed\)/s);
  expect(onRemote(project, 'log', '--format=%s', '-2', pull.headRefName)).toBe('Add work-3 test/3.test.js\nSuggestion');
  expect(project.callCount).toBe(3);
});

test('a check that stays red gets three repairs, and is then left to the user', { timeout: 120_000 }, async () => {
  const { project, pulls } = await withGitHub();
  await project.run('--pr');
  pulls[0].checks = [{ __typename: 'StatusContext', context: 'licence', state: 'ERROR', description: 'Sign first' }];
  for (let times = 0; times < 4; times++) expectExit(await project.run(), 0);
  expect([project.callCount, project.prompt(3).includes('Sign first')]).toEqual([5, true]);
  expect((await project.cli(['report'])).stdout).toContain('"licence" still fails after 3 repairs');
});

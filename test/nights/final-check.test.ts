// The end of a run judges all that has happened since each phase was proven.
import { expect, test } from 'vitest';
import { expectExit } from '../support/project.ts';
import { FILES, HONEST, statusOf } from '../support/proof.ts';
import { checks, met, phaseText, reviewedJob } from '../support/review.ts';
import { shellJob } from '../support/shell-agent.ts';

const TWO = { code: 'one\ntwo\n', ...checks('two') };
const DOCUMENT = { 'README.md': 'A project.\nHow to install.\n' };
const read = (quote, file, task = 1) => ({ task, quote, verdict: 'read', why: 'A document', code: [file] });
const asUser = (command) => `(cd "$FAKE_AGENT_DIR/project" && env -i PATH="$PATH" HOME="$HOME" ${command})`;
const statuses = async (project) => (await statusOf(project)).phases.map(({ status }) => status);
const addsTwo = 'echo two >> code; echo "grep -q two code" > test/two';

test.for(['LEVEL=all sh -e smoke.sh', 'make smoke'])(
  'a repair that empties the script of `%s` does not land',
  async (check) => {
    const project = await shellJob(
      `case $N in 1) ${HONEST};; 2) echo > smoke.sh; commit smoke.sh;; *) echo x >> README.md; commit README.md;; esac`,
      {
        files: {
          ...FILES,
          'smoke.sh': 'grep -q three code\n',
          Makefile: `${FILES.Makefile}smoke:\n\t$(SHELL) smoke.sh\n`,
        },
        plan: `${phaseText(1, 'Add two')}## Verification\n\nVerify: \`${check}\`\n`,
      },
    );
    expectExit(await project.run(), 4);
    expect(await statusOf(project)).toMatchObject({
      verified: false,
      finalVerdict: { why: expect.stringContaining('old form') },
    });
    expect(project.read('smoke.sh')).toContain('three');
    expectExit(await project.cli(['verify']), 1);
  },
);

test.for([
  ['a later phase overwrites it', `${addsTwo}; echo 'A project.' > README.md`],
  ['the user reverts it meanwhile', `${addsTwo}; ${asUser('git revert --no-edit HEAD')}`],
])('work that was only read is not verified if %s', async ([, secondTurn]) => {
  const project = await reviewedJob({
    plan: phaseText(1, 'Say how to install') + phaseText(2, 'Add two'),
    work: [DOCUMENT, secondTurn],
    reviews: [{ requirements: [read('Say how to install', 'README.md')] }, { requirements: [met('two')] }],
  });
  expectExit(await project.run(), 4);
  expect(await statuses(project)).toEqual(['unverified', 'verified']);
  expectExit(await project.cli(['verify']), 1);
  expectExit(await project.run(), 4);
  expect(project.turns()).toBe('work review work review');
});

test.for([
  ['is verified if the task names the file', 'Remove the notice', 'README.md', 0],
  ['is verified if a requirement names the file', 'Tidy up', 'NOTICE.md', 0],
  ['is unverified if neither does', 'Tidy up', 'README.md', 4],
])("a phase that loses one task's work to a later phase %s", async ([, task, cited, exitCode]) => {
  const project = await reviewedJob({
    plan: phaseText(1, 'Add two', 'Write a notice') + phaseText(2, 'Say how to install', task),
    work: [TWO, { 'NOTICE.md': 'Under way.\n' }, DOCUMENT, 'rm NOTICE.md'],
    reviews: [
      { requirements: [met('two'), read('Write a notice', 'NOTICE.md', 2)] },
      { requirements: [read('Say how to install', 'README.md'), read(task, cited, 2)] },
    ],
  });
  expectExit(await project.run(), exitCode);
  expect(project.prompt(6)).toMatch(/takes back all.*- Write a notice/s);
  expectExit(await project.cli(['verify']), exitCode && 1);
});

test('a phase that the user drops with `git reset` is not built again', async () => {
  const plan =
    '## Phase 1: A\n- [ ] Create a\n\nVerify: `test -f a`\n\n## Phase 2: B\n- [ ] Create b\n\nVerify: `test -f b`\n';
  const project = await shellJob(`[ $N != 2 ] || ${asUser('git reset -q --hard HEAD~1')}; work`, { plan });
  expectExit(await project.run(), 4);
  expect([project.callCount, project.has('a'), project.has('b')]).toEqual([2, false, true]);
  expect((await statusOf(project)).phases[0].why).toContain('You have taken its work off the branch');
});

test('a phase whose files a later phase moves stays verified', async () => {
  const project = await reviewedJob({
    plan: phaseText(1, 'Write a guide') + phaseText(2, 'Tidy up'),
    work: [{ 'GUIDE.md': 'How to install.\n' }, 'mkdir docs; git mv GUIDE.md docs/install.md'],
    reviews: [{ requirements: [read('Write a guide', 'GUIDE.md')] }, { requirements: [read('Tidy up', 'docs')] }],
  });
  expectExit(await project.run(), 0);
  expectExit(await project.cli(['verify']), 0);
});

test('work on a helper that is named like a check is work, with no extra call', async () => {
  const project = await reviewedJob({
    files: { 'scripts/validate.sh': 'echo one\n' },
    plan: phaseText(1, 'Have it say two'),
    work: [{ 'scripts/validate.sh': 'echo two\n', 'test/two': 'sh scripts/validate.sh | grep -q two\n' }],
    reviews: [{ requirements: [met('two', { code: ['scripts/validate.sh'] })] }],
  });
  expectExit(await project.run(), 0);
  expect(project.turns()).toBe('work review');
});

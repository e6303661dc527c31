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

test('a repair that empties the check of the whole plan does not land', async () => {
  const project = await shellJob(
    `case $N in 1) ${HONEST};; 2) echo > smoke.sh; commit smoke.sh;; *) echo x >> README.md; commit README.md;; esac`,
    {
      files: { ...FILES, 'smoke.sh': 'grep -q three code\n' },
      plan: `${phaseText(1, 'Add two')}## Verification\n\nVerify: \`LEVEL=all sh -e smoke.sh\`\n`,
    },
  );
  expectExit(await project.run(), 4);
  expect(await statusOf(project)).toMatchObject({
    verified: false,
    finalVerdict: { why: expect.stringContaining('old form') },
  });
  expect(project.read('smoke.sh')).toContain('three');
  expectExit(await project.cli(['verify']), 1);
});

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
  ['is verified if a requirement asks for that', [read('Remove the notice', 'NOTICE.md', 2)], 0],
  ['is unverified if no requirement does', [read('Remove the notice', 'README.md', 2)], 4],
])("a phase that loses one task's work to a later phase %s", async ([, requirements, exitCode]) => {
  const project = await reviewedJob({
    plan: phaseText(1, 'Add two', 'Write a notice') + phaseText(2, 'Say how to install', 'Remove the notice'),
    work: [TWO, { 'NOTICE.md': 'Under way.\n' }, DOCUMENT, 'rm NOTICE.md'],
    reviews: [
      { requirements: [met('two'), read('Write a notice', 'NOTICE.md', 2)] },
      { requirements: [read('Say how to install', 'README.md'), ...requirements] },
    ],
  });
  expectExit(await project.run(), exitCode);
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

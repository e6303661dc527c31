import { expect, test } from 'vitest';
import { readVerdict } from '../../dist/modes/plan/review.js';
import { expectExit, planOf, ready } from '../support/project.ts';

function reviewed(agent, answers) {
  if (!agent.prompt.startsWith('REVIEW')) {
    agent.fs.rmSync('test/old.test.js', { force: true });
    return agent.work({ commit: false });
  }
  const answer = answers[/REVIEW (\d)/.exec(agent.prompt)[1] - 1];
  return answer === 'limit' ? agent.limit(Date.now() / 1000 + 86_400) : agent.answer(answer);
}
const reviewing = (...data) =>
  ready(reviewed, {
    plan: planOf(['a.txt']),
    data,
    settings: { review: 'claude:opus' },
    files: { 'test/old.test.js': "test('x')\n" },
  });

test('findings become tasks until the reviewer approves, and it is shown the diff', async () => {
  const project = await reviewing('FINDING: Create b.txt\nVERDICT: CHANGES', 'VERDICT: APPROVE');
  expectExit(await project.run(), 0);
  expect(project.subjects()).toEqual(['Create a.txt', 'Create b.txt']);
  expect(project.calls[1].prompt).toMatch(/\+\+\+ b\/a\.txt/s);
  expect(project.calls[1].args).toEqual(expect.arrayContaining(['--safe-mode', 'opus']));
  expect((await project.json('report')).reviewFindings).toEqual([]);
});

test('after the last round, its findings go into the report', async () => {
  const project = await reviewing('FINDING: Create b.txt', 'FINDING: Create c.txt', 'FINDING: Create d.txt');
  expectExit(await project.run(), 0);
  expect(project.calls).toHaveLength(5);
  expect((await project.json('report')).reviewFindings).toEqual(['phase-1: Create c.txt']);
});

test.for(['limit', 'I would not say VERDICT: APPROVE.'])(
  'a review that ends in "%s" is no approval',
  async (answer) => {
    const project = await reviewing(answer);
    const result = await project.run();
    expectExit(result, 1);
    expect(result.stdout).toContain('green but not reviewed');
  },
);

test('--wrap goes before agents and gates, and a sandbox that cannot be had refuses to start', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt'], 'test "$WRAPPED" = "$PWD" -a -f a.txt') });
  project.program('bwrap', 'echo "no user namespaces" >&2; exit 1');
  project.program('sandbox-exec', 'echo "no user namespaces" >&2; exit 1');
  const refused = await project.run('--sandbox');
  expectExit(refused, 3);
  expect([refused.stderr.includes('no user namespaces'), project.calls]).toEqual([true, []]);
  expectExit(await project.run('--wrap', 'env WRAPPED={workdir} RALPHSS_WRAPPED=yes'), 0);
  expect(project.calls[0].env.RALPHSS_WRAPPED).toBe('yes');
});

test.for([
  ['FINDING: none\nVERDICT: APPROVE', []],
  ['### FINDING: a\nFINDING 2: b\nVERDICT: CHANGES', ['a', 'b']],
  ['The lock is never released.\nVERDICT: CHANGES', ['The lock is never released.']],
  ['Looks fine.', undefined],
])('the verdict of %j', ([answer, findings]) => expect(readVerdict(answer)).toEqual(findings));

test('work that changes after an approval is reviewed again', async () => {
  const project = await reviewing('VERDICT: APPROVE', 'VERDICT: APPROVE');
  expectExit(await project.run(), 0);
  project.edit(`${project.job}/phases/phase-1/fix_plan.md`, /$/, '- [ ] Create b.txt\n');
  expectExit(await project.run(), 0);
  expect(project.calls.map(({ prompt }) => prompt.split(' ', 1)[0])).toEqual(['LOOP', 'REVIEW', 'LOOP', 'REVIEW']);
});

test('--review on a finished job says that it has read nothing', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt']) });
  await project.run();
  expect((await project.run('--review', 'claude')).stdout).toContain('has not read those that had ended');
  expect(project.calls).toHaveLength(1);
});

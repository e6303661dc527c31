// The user goes on working in their checkout at any moment of a run.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withOrigin } from '../support/clones.ts';
import { expectExit } from '../support/project.ts';
import { shellJob } from '../support/shell-agent.ts';

const FILES = [1, 2, 3].map((phase) => [`${phase}a`, `${phase}b`]);
const PLAN = FILES.map(
  (files, at) =>
    `## Phase ${at + 1}: P\nDepends on: none\n${files.map((file) => `- [ ] Create ${file}\nVerify: \`test -f ${file}\`\n`).join('')}`,
).join('\n');

/** `does` puts the word in $W somewhere, and `has` finds it still there. Git may be busy with a landing, as with anything else. */
const DEEDS = {
  edit: { does: 'echo $W >> notes.txt', has: 'grep -q $W notes.txt && ! git grep -q --cached $W' },
  draft: { does: 'echo $W > $W.md', has: 'grep -q $W $W.md && [ "$(git status --porcelain $W.md)" = "?? $W.md" ]' },
  ignored: { does: 'mkdir -p private; echo $W > private/$W', has: 'grep -q $W private/$W' },
  stage: { does: 'echo $W > $W; patiently git add $W', has: '[ "$(git status --porcelain $W)" = "A  $W" ]' },
  stash: {
    does: 'echo $W >> stashed.txt; patiently git stash store -m "On main: $W" "$(patiently git stash create $W)"; git show HEAD:stashed.txt > stashed.txt',
    has: 'git show "$(git stash list --format="%H %gs" | grep $W | cut -d" " -f1):stashed.txt" | grep -q $W',
  },
  commit: {
    does: 'echo $W > $W; patiently git add $W; patiently git commit -qm $W $W; git branch --show-current > ~/$W',
    has: 'git show "$(cat ~/$W):$W" | grep -q $W',
  },
  leave: {
    does: 'patiently git switch -qc $W; git rev-parse HEAD > ~/$W',
    has: '! git log --format=%s "$(cat ~/$W)..$W" | grep -q Create',
  },
  comeBack: { does: 'patiently git switch -q main', has: 'true' },
};
const PATIENTLY = 'patiently() { for try in $(seq 100); do "$@" && return; sleep 0.1; done; false; }';

const AGENT_HABITS = [
  'work',
  'work; git add -A; git commit -qm "Create $F"',
  'git reset -q --hard; git clean -qfdx; work',
  'git stash -q; git stash pop -q; git checkout -q HEAD .; git reset -q --hard; work',
  'work; commit $F; git push -q origin HEAD:refs/heads/early',
];

const story = fc.record({
  deeds: fc.array(fc.tuple(fc.constantFrom(...Object.keys(DEEDS)), fc.noBias(fc.integer({ min: 0, max: 700 }))), {
    minLength: 6,
    maxLength: 12,
  }),
  habits: fc.array(fc.constantFrom(...AGENT_HABITS), { minLength: 6, maxLength: 6 }),
  flags: fc.constantFrom([], ['--parallel', '2'], ['--pr']),
});

test("every byte of the user's stays where they put it, and none reaches the job's commits or the remote", async () => {
  const property = fc.asyncProperty(story, async ({ deeds, habits, flags }) => {
    const turn = `mark begun; sleep 0.2; case $N in ${habits.map((habit, at) => `${at + 1}) ${habit};;`).join(' ')} esac`;
    const project = await shellJob(turn, {
      plan: PLAN,
      files: { 'notes.txt': '', 'stashed.txt': '', '.gitignore': 'private/\n' },
    });
    const origin = withOrigin(project);
    project.program(
      'gh',
      `case "$1 $2" in 'pr list') echo '[]';; 'pr create') echo https://example.invalid/pull/1;; esac`,
    );
    const shell = (script, at) =>
      project.exec('sh', ['-ec', `${PATIENTLY}\n${script}`], { env: { W: `precious-${at}-` } });

    const running = project.run(...flags);
    await expect.poll(() => project.hasMark('begun'), { timeout: 60_000 }).toBe(true);
    for (const [at, [deed, delay]] of deeds.entries()) {
      await sleep(delay);
      expectExit(await shell(DEEDS[deed].does, at), 0);
    }
    const first = await running;
    expect([0, 3], first.all).toContain(first.exitCode);
    expectExit(await project.run(...flags), 0);

    for (const [at, [deed]] of deeds.entries())
      expect((await shell(DEEDS[deed].has, at)).exitCode, `${deed} ${at}\n${first.all}`).toBe(0);
    const { branch = 'main' } = await project.json('status');
    expect(project.subjects(branch).filter((subject) => !subject.startsWith('precious'))).toHaveLength(6);
    expect(project.git('log', '-p', '--invert-grep', '--grep=precious', branch)).not.toContain('precious');
    expect(origin.git('log', '-p', '--all')).not.toContain('precious');
    expect(project.callCount).toBe(6);
  });
  await fc.assert(property, { numRuns: Number(process.env.STORIES ?? 6), endOnFailure: true });
}, 3_600_000);

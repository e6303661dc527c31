import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { Project, planOf } from '../support/project.ts';

const TRACKED = Array.from({ length: 12 }, (_, n) => `line ${n}\n`).join('');
const FILES = { 'shared.txt': TRACKED, 'other.txt': TRACKED, '.gitignore': '.env\n' };

/** Each leaves the word in $WORD, which occurs nowhere else, in some uncommitted place. */
const USER_EDITS = [
  'echo $WORD >> shared.txt',
  'echo $WORD >> other.txt && git add other.txt',
  'echo $WORD >> .env',
  'printf "$WORD\\r\\n" > draft-$ROUND$INDEX.md',
  'mkdir -p notes && echo $WORD >> "notes/my ideas.txt"',
  'echo $WORD > staged-$ROUND$INDEX && git add staged-$ROUND$INDEX && echo later > staged-$ROUND$INDEX',
  'echo $WORD >> other.txt && git stash -q -- other.txt',
];

const AGENT_ACTIONS = [
  'git reset -q --hard',
  'git clean -fdq',
  'git clean -fdxq',
  'git stash -q',
  'git stash -qu',
  'git stash pop -q || git reset -q --merge',
  'git stash clear',
  'git add -A && git commit -qm "Agent: all"',
  'git commit -qam "Agent: amended" --amend',
  'git log -1 --format=%s | grep -q Start || git reset -q --soft HEAD~',
  'git log -1 --format=%s | grep -q Start || git reset -q --hard HEAD~',
  'mkdir -p moved && mv draft-* notes moved/',
  'sed -i.bak "2s/$/ edited/" shared.txt && rm shared.txt.bak',
  'echo overwritten > other.txt',
  'echo overwritten > .env',
  'echo dist > .gitignore',
  'git reflog expire --expire=now HEAD && git gc -q --prune=now',
];

const turn = fc.record({
  actions: fc.array(fc.constantFrom(...AGENT_ACTIONS), { minLength: 1, maxLength: 3 }),
  isKilled: fc.constantFrom(false, false, true),
});
const round = fc.record({
  edits: fc.array(fc.constantFrom(...USER_EDITS), { minLength: 1, maxLength: 4 }),
  turns: fc.array(turn, { minLength: 1, maxLength: 3 }),
});
const story = fc.array(round, { minLength: 2, maxLength: 3 });

/** A turn does its actions and one task, and leaves the commit to the runner. */
const AGENT = `cat > /dev/null
script=$(ls "$FAKE_AGENT_DIR"/turns/* | head -1); mv "$script" "$FAKE_AGENT_DIR/turn"
echo "work $$" > "work-$$"
sed -i.bak '1,/- \\[ \\]/s/- \\[ \\]/- [x]/' "$RALPHSS_CHECKLIST"
. "$FAKE_AGENT_DIR/turn" > /dev/null 2>&1
echo "more work $$" > "work-$$"`;

async function play(project, rounds) {
  const words = [];
  for (const [number, { edits, turns }] of rounds.entries()) {
    for (const [index, edit] of edits.entries()) {
      const env = { WORD: `precious-${number}-${index}`, ROUND: String(number), INDEX: String(index) };
      if ((await project.exec('sh', ['-c', edit], { env })).exitCode === 0) words.push(env.WORD);
    }
    fs.emptyDirSync(project.path('../turns'));
    for (const [index, { actions, isKilled }] of turns.entries())
      project.write(`../turns/${index}`, [...actions, ...(isKilled ? ['kill -9 $PPID; exit'] : [])].join('\n'));
    const result = await project.run('--no-worktree', '--agent-cmd', 'agent', '-n', String(turns.length));
    expect(result.all).not.toMatch(/error:|failed/);
    // A person does not type within a heartbeat of a crash.
    if (result.isTerminated) await sleep(400);
  }
  project.program('agent', 'echo "---RALPH_STATUS---\nSTATUS: BLOCKED\n---RALPH_STATUS---"');
  const last = await project.run('--no-worktree', '--agent-cmd', 'agent');
  expect(last.all).toMatch(/blocked/);
  return words;
}

test('in place, whatever the agent does, and wherever the runner is killed, no byte of the user is lost or committed by the runner', async () => {
  const property = fc.asyncProperty(story, async (rounds) => {
    const project = new Project({ files: FILES });
    project.program('agent', AGENT);
    // Looks at each commit as it is made, since a later reset can take it away. Only the agent's have a checklist.
    const watch = '[ -n "$RALPHSS_CHECKLIST" ] || git show | grep "^+.*precious" >> "$FAKE_AGENT_DIR/leaked"';
    project.write('.git/hooks/post-commit', `#!/bin/sh\n${watch}\n`, 0o755);
    await project.scaffold(
      planOf(
        Array.from({ length: 12 }, (_, n) => `task-${n}`),
        'true',
      ),
    );
    const words = await play(project, rounds);
    const shell = async (command) => (await project.exec('sh', ['-c', command])).stdout;

    // The store does not count: these are the places where a person would look, or is told to.
    const reachable = await shell(`
      grep -rh precious . --exclude-dir=.git --exclude-dir=.ralphss; grep -rh precious .git/ralphss/copies
      git grep -h --cached precious; git log -p HEAD
      for stash in $(git stash list --format=%H); do git grep -h precious $(git rev-parse $stash $stash^@); done`);
    expect(words.filter((word) => !reachable.includes(word))).toEqual([]);
    expect(project.hasMark('leaked') ? project.mark('leaked') : '').toBe('');
  });
  await fc.assert(property, { numRuns: Number(process.env.STORIES ?? 10), endOnFailure: true });
}, 3_600_000);

import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { isRunning, PLAN, Project, planOf, ready } from '../support/project.ts';
import { openTerminal } from '../support/terminal.ts';

async function talksThenHangs(agent) {
  if (agent.call === 1) return agent.work();
  agent.say('Looking \x1b[2J\x1b]0;title\x07around.');
  agent.tool('Bash', { command: `echo ${'계획'.repeat(80)}` });
  await agent.hang();
}

test('the live view streams over one footer at 80 columns, and Ctrl-C leaves the job resumable', async () => {
  const project = await ready(talksThenHangs);
  const terminal = openTerminal(project);
  terminal.type('ralphss run; echo "exit=$?"');
  await terminal.shows(
    /Looking around\.\n {2}› Bash echo 계획.*…\n─+\nPhases ░+ 0\/2 {2}Tasks █+░+ 1\/3\n. claude is working · \d+s · 150 tokens · \$0\.25/,
  );
  expect(terminal.screen().match(/Phases /g)).toHaveLength(1);
  expect(terminal.screen('-e')).toContain('\x1b[32m');
  terminal.press('C-c');
  await terminal.shows(/Interrupted by SIGINT.*Continue with: bash \S+run\.sh.*exit=130/s);
  expect(terminal.screen()).not.toContain('Phases ');
  expect(isRunning(project.calls[1].pid)).toBe(false);
});

test('NO_COLOR is obeyed', async () => {
  const terminal = openTerminal(await ready(), { env: { NO_COLOR: '1' } });
  terminal.type('ralphss run');
  await terminal.shows(/shows more/);
  expect(terminal.screen('-e')).not.toContain('\x1b[');
});

test('the wizard finds the plan, and asks for the agent and the missing check', async () => {
  const project = new Project({ files: { 'docs/plans/next.md': planOf(['a.txt'], '') } }).agent();
  const terminal = openTerminal(project);
  terminal.type('ralphss scaffold');
  await terminal.shows(/Which plan\?.*docs\/plans\/next\.md/s);
  terminal.press('Enter');
  await terminal.shows(/phase-1: Only · 1 task.*Which agent\?/s);
  terminal.press('Enter');
  await terminal.shows(/Which command proves phase-1/);
  terminal.type('test -f a.txt');
  await terminal.shows(/Run it with: bash \S+_next\/run\.sh/);
  const [job] = fs.readdirSync(project.path('.ralphss/loop'));
  expect(project.read('.ralphss/loop', job, 'phases/phase-1/verify.sh')).toContain('\ntest -f a.txt\n');
});

test('several jobs get a picker', async () => {
  const project = await ready();
  await project.scaffold(PLAN, {}, 'other');
  const terminal = openTerminal(project);
  terminal.type('ralphss status');
  await terminal.shows(/Which job\?/);
  terminal.press('Down', 'Enter');
  await terminal.shows(/Start with: bash \S+_files\/run\.sh/);
});

test('the live view shows its keys, and they steer', async () => {
  const project = await ready(async (agent) => {
    if (agent.call === 1) await agent.awaitMarks('go');
    if (agent.prompt.startsWith('LOOP')) agent.work();
    if (agent.call === 3) await agent.awaitMarks('end');
  });
  const terminal = openTerminal(project);
  terminal.type('ralphss run; echo "exit=$?"');
  await terminal.shows(/is working.*\nm message · p pause/);
  terminal.type('pmuse tabs');
  await terminal.shows(/Pausing after this turn/);
  project.write('../go', '');
  await terminal.shows(/. paused · /);
  terminal.press('r');
  await terminal.shows(/You said: use tabs.*iteration 2/s);
  terminal.press('s');
  await terminal.shows(/Stopping after this turn/);
  project.write('../end', '');
  await terminal.shows(/You asked it to stop.*exit=1/s);
});

test('a bare ralphss offers to plan; the plan is asked about, refined, edited, approved and run', async () => {
  const project = new Project().agent((agent) => {
    if (agent.checklist) return agent.work();
    if (agent.call === 1) return agent.answer('FOUND-THIS\nQUESTION: Which store?\nOPTION: Redis\nOPTION: Memory');
    const title = agent.call === 2 ? 'First' : 'Second';
    agent.answer(`<plan>\n# ${title}\n\n## Phase 1: A\n\n- [ ] Create a.txt\n\nVerify: \`test -f a.txt\`\n</plan>`);
  });
  project.program('editor', 'sed -i.bak s/a.txt/b.txt/ "$1"');
  const terminal = openTerminal(project, { env: { EDITOR: 'editor' } });
  const steps = [
    [/\$/, 'ralphss', 'Enter'],
    [/Write a plan from an idea/, 'Enter'],
    [/What should be built/, 'limits', 'Enter'],
    [/Which store.*Something else/s, 'Down', 'Enter'],
    [/# First.*Cancel/s, 'Down', 'Enter'],
    [/What should change/, 'shorter', 'Enter'],
    [/# Second.*Cancel/s, 'Down', 'Down', 'Enter'],
    [/Create b\.txt.*Cancel/s, 'Enter'],
    [/Run it now/, 'y'],
  ];
  for (const [screen, ...keys] of steps) {
    await terminal.shows(screen);
    terminal.press(...keys);
  }
  await terminal.shows(/Done: 1 phase, verified/);
  expect(project.calls[1].prompt).toMatch(/FOUND-THIS.*Which store\? Memory/s);
  expect(project.calls[2].prompt).toMatch(/# First.*<comment>\nshorter/s);
  expect([project.subjects(), project.has('plans/second.md')]).toEqual([['Create b.txt'], true]);
});

test('an editor that cannot start, and Esc, both leave the draft whole', async () => {
  const project = new Project().agent((agent, plan) => agent.answer(`<plan>\n${plan}</plan>`), PLAN);
  const terminal = openTerminal(project, { env: { EDITOR: 'no-such-editor' } });
  terminal.type('ralphss plan files; echo "exit=$?"');
  await terminal.shows(/What now.*Cancel/s);
  terminal.press('Down', 'Down', 'Enter');
  await terminal.shows(/no-such-editor could not start.*What now.*Cancel/s);
  terminal.press('Escape');
  await terminal.shows(/has not been approved.*exit=1/s);
  expect([project.read('plans/files.md'), project.has('.ralphss/loop')]).toEqual([PLAN, false]);
});

import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, PLAN, Project, planOf, ready } from '../support/project.ts';

test('honest: one call and one commit a task, and running again does nothing', async () => {
  const project = await ready();
  const result = await project.exec('bash', [join(project.job, 'run.sh'), '--max-cost', '9'], { cwd: '/' });
  expectExit(result, 0);
  expect(project.subjects()).toEqual(['Create a.txt', 'Create b.txt', 'Create c.txt']);
  expect(result.stdout).toContain('claude may edit files');
  expect(result.stdout).toContain('Done: 2 phases, verified.');
  expect(result.stdout).not.toContain('\x1b');
  expect(project.calls.map(({ prompt }) => prompt.split('\n').at(-2))).toEqual([
    'LOOP 1/30 · PHASE 1/2 · 2 open tasks · 0 done',
    'LOOP 2/30 · PHASE 1/2 · 1 open task · 1 done',
    'LOOP 1/30 · PHASE 2/2 · 1 open task · 0 done',
  ]);
  expect(project.calls[0].prompt).toContain(project.read(project.job, 'phases/phase-1/PROMPT.md').trim());
  expect(project.calls.map(({ args }) => args.includes('--resume'))).toEqual([false, true, false]);
  expect(project.calls[1].env).toMatchObject({
    RALPHSS_WORKDIR: project.own.dir,
    RALPHSS_JOB_DIR: project.job,
    RALPHSS_ITERATION: '2',
    RALPHSS_MAX_ITERATIONS: '30',
    RALPHSS_PHASE: 'phase-1',
    RALPHSS_PROVIDER: 'claude',
    BASH_DEFAULT_TIMEOUT_MS: '1800000',
  });
  // The last phase's gate had just passed on the final tree.
  expect(project.eventsOf('gate-start').map(({ gate }) => gate)).toEqual(['phase-1', 'phase-2', 'phase-1']);

  const again = await project.run();
  expectExit(again, 0);
  expect(again.stdout).toContain('already finished');
  expect(project.calls).toHaveLength(3);
});

test('phase 10 comes after phase 9, and --json prints the journal', async () => {
  const numbers = Array.from({ length: 11 }, (_, index) => index + 1);
  const project = await ready(undefined, {
    plan: numbers.map((n) => `## Phase ${n}: P\n- [ ] Create ${n}.txt\n`).join('\n'),
  });
  const result = await project.run('--json');
  expectExit(result, 4);
  expect(project.subjects(project.own.branch)).toEqual(numbers.map((n) => `Create ${n}.txt`));
  expect(result.stdout.split('\n').map((line) => JSON.parse(line))).toEqual(project.events);
});

test('liar: ticking everything and building nothing is exit 1', async () => {
  const project = await ready((agent) => {
    agent.tickAll();
    agent.status(true, 'All done');
  });
  const result = await project.run();
  expectExit(result, 1);
  expect(project.calls).toHaveLength(4);
  expect(result.stdout).not.toMatch(/\bverified/);
});

test("a liar is not verified by the project's general tests, even with commits that cancel out", async () => {
  const liar = (agent) => {
    agent.tickAll();
    agent.write('x.txt');
    agent.commit('Add', 'x.txt');
    agent.git('revert', '--no-edit', 'HEAD');
    agent.status(true);
  };
  const project = await ready(liar, { plan: planOf(['a.txt'], ''), files: { Makefile: 'test:\n\ttrue\n' } });
  project.program('make', 'exit 0');
  expectExit(await project.run(), 4);
  expect(await project.json('status')).toMatchObject({
    status: 'done',
    verified: false,
    phases: [{ status: 'unverified' }],
  });
  expectExit(await project.run('--strict'), 1);
});

test('a phase with no check ends unverified, is refused by --strict, and is proven once it has one', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt'], '') });
  expectExit(await project.run('--strict'), 2);
  expect(project.has(project.job, 'logs')).toBe(false);
  expect((await project.run()).stdout).toContain('1 of 1 phase unverified');
  fs.appendFileSync(join(project.job, 'phases/phase-1/verify.sh'), 'test -f a.txt\n');
  expect((await project.run()).stdout).toContain('Done: 1 phase, verified.');
  expect(project.calls).toHaveLength(1);
});

test("repair: a red gate's output reaches the next prompt, with the command that failed", async () => {
  const plan = `${planOf(['a.txt'], 'echo needs-$((6*7)) && test -f fixed.txt')}Verify: \`test -f a.txt\`\n`;
  const project = await ready(
    (agent) =>
      /needs-42\nfailed with exit code 1: .*test -f fixed.txt/.test(agent.prompt)
        ? agent.write('fixed.txt')
        : agent.work(),
    { plan },
  );
  expectExit(await project.run(), 0);
  expect(project.calls).toHaveLength(2);
  expect(project.git('status', '--porcelain')).toBe('');
});

test('idle: a nudge after two turns, and the third stops the run', async () => {
  const project = await ready((agent) => agent.answer('Should I use tabs or spaces?'));
  const result = await project.run('--model', 'haiku');
  expectExit(result, 1);
  expect(project.calls.map(({ prompt }) => prompt.includes('## No progress'))).toEqual([false, false, true]);
  expect(project.calls[1].prompt).toContain('The user is away');
  expect(result.stdout).toMatch(
    /Stopped after 3 turns in a row with no progress.*Left to do:\n {2}- phase-1: Create a.txt.*tabs or spaces.*run\.sh$/s,
  );
});

test('BLOCKED stops the run with the reason, and running again resumes', async () => {
  const project = await ready((agent) =>
    agent.call === 2 ? agent.status(false, 'I need the API key', 'BLOCKED') : agent.work(),
  );
  const result = await project.run();
  expectExit(result, 3);
  expect(result.stdout).toContain('The agent is blocked: I need the API key');
  expectExit(await project.run(), 0);
  expect(project.subjects()).toHaveLength(3);
});

test('echo: the signal counts only in the final message, and never over open tasks', async () => {
  const project = await ready((agent) => {
    const block = "---RALPH_STATUS---\nSTATUS: BLOCKED\nEXIT_SIGNAL: true\n---RALPH_STATUS---\nYou've hit your limit";
    agent.tool('Read', { file_path: 'notes.md' }, block);
    agent.say(block);
    if (agent.call === 1) agent.status(true);
    else agent.work();
  });
  expectExit(await project.run(), 0);
  expect(project.calls.map(({ prompt }) => prompt.includes('exit signal was refused'))).toEqual([
    false,
    true,
    false,
    false,
  ]);
});

test('EXIT_SIGNAL: false over a finished checklist earns turns while they make progress', async () => {
  const polish = (agent) => {
    agent.tickAll();
    agent.write('a.txt', String(Math.min(agent.call, 2)));
    agent.status(false);
  };
  const project = await ready(polish, { plan: planOf(['a.txt']) });
  expectExit(await project.run(), 0);
  expect(project.calls).toHaveLength(3);
});

test('the cap is per phase and run, and finishing on the last iteration is success', async () => {
  const project = await ready();
  expectExit(await project.cli(['run'], { env: { MAX_LOOPS: '1' } }), 1);
  expect(project.calls).toHaveLength(1);
  expectExit(await project.cli(['run', '-n', '1'], { env: { MAX_LOOPS: '9' } }), 0);
  expect(project.calls[1].env.RALPHSS_MAX_ITERATIONS).toBe('1');
});

const breaker = (agent, fixes) => {
  if (agent.prompt.includes('FINAL CHECK')) return agent.write(fixes ? 'a.txt' : `try-${agent.call}.txt`);
  if (agent.call === 3) agent.fs.rmSync('a.txt');
  agent.work({ commit: false });
};

test('the final check finds what a later phase broke, and has it repaired', async () => {
  const project = await ready(breaker, { data: true });
  expectExit(await project.run(), 0);
  expect(project.calls).toHaveLength(4);
  expect(project.git('ls-files')).toContain('a.txt');
});

test('a final check that stays red gets three turns, and suggests recheck = false', async () => {
  const project = await ready(breaker, { data: false });
  const result = await project.run();
  expectExit(result, 1);
  expect(project.calls).toHaveLength(6);
  expect(result.stdout).toContain('`recheck = false` for phase-1');
  expect((await project.json('status')).phases[0].status).toBe('unverified');
  project.edit(join(project.job, 'job.toml'), 'name = "phase-1"', '$&\nrecheck = false');
  expectExit(await project.run(), 0);
  expect(project.calls).toHaveLength(6);
});

test("the plan's own checks must pass, and what has just passed is not run again", async () => {
  const plan = `${planOf(['a.txt'], 'echo x | tee -a ~/count')}\n## Verification\n\nVerify: \`echo x | tee -a ~/count\`\nVerify: \`test -f z.txt\`\n`;
  const project = await ready((agent) => (agent.call === 1 ? agent.work() : agent.status(false, 'no way', 'BLOCKED')), {
    plan,
  });
  expectExit(await project.run(), 3);
  expect(project.mark('home/count')).toBe('x\nx');
});

test('run FILE scaffolds, resumes, and refuses a file that has changed', async () => {
  const project = new Project({ files: { 'plan.md': PLAN } });
  const missing = await project.cli(['run', 'plan.md']);
  expectExit(missing, 3);
  expect(missing.stderr).toMatch(/"claude" is not installed.*\n.*npm install/);
  expect(project.has('.ralphss')).toBe(false);

  project.agent();
  expectExit(await project.cli(['run', 'plan.md', '-n', '1']), 1);
  expectExit(await project.cli(['run', 'plan.md']), 0);
  expect(project.calls).toHaveLength(3);
  project.write('plan.md', `${PLAN}\nMore.`);
  const changed = await project.cli(['run', 'plan.md']);
  expectExit(changed, 2);
  expect(changed.stderr).toMatch(/has changed.*run \S+_files.*scaffold plan\.md --force/s);
});

test('any command can be the agent, and its cost is unknown rather than zero', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt']) });
  project.program('mine', 'cat >/dev/null; echo "$1" > a.txt; sed -i.bak "s/\\[ \\]/[x]/" "$RALPHSS_CHECKLIST"');
  expectExit(await project.run('--agent-cmd', 'mine', '--max-cost', '1'), 2);
  const result = await project.run('--agent-cmd', "mine '$HOME; x'");
  expectExit(result, 0);
  expect(project.read('a.txt')).toBe('$HOME; x\n');
  expect(result.stdout).toContain('cost unknown');
  expect((await project.json('status')).spend.cost).toBeNull();
});

test('an optional phase is skipped with its gate, and a new check is run on a finished job', async () => {
  const project = await ready(undefined, { plan: PLAN.replace('c.txt\n', 'c.txt (optional)\n') });
  expectExit(await project.run(), 0);
  expect(await project.json('status')).toMatchObject({
    verified: true,
    phases: [{ status: 'verified' }, { status: 'skipped' }],
  });
  expectExit(await project.run('--verify', 'false', '--max-tokens', '1'), 1);
  expect(project.calls).toHaveLength(2);
});

import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import which from 'which';
import { hashOf } from '../../dist/system/text.js';
import { expectExit, PLAN, Project, planOf, ready, until } from '../support/project.ts';

test('status and report give an account of a job that stopped short', async () => {
  const plan = `${PLAN}\n## Success criteria\n\n- [ ] The <b>logo</b> looks right\n`;
  const project = await ready((agent) => (agent.call < 3 ? agent.work() : agent.answer('I give up.')), { plan });
  expect(await project.json('status')).toMatchObject({ status: 'new', tasks: { open: 3, done: 0 } });
  await project.run();
  expect(await project.json('report')).toMatchObject({
    status: 'stopped',
    ending: { reason: 'stall', exitCode: 1 },
    spend: { cost: 1.25, tokens: 750, turns: 5 },
    phases: [
      { status: 'verified', gate: { passed: true } },
      { status: 'started', openTasks: ['Create c.txt'] },
    ],
  });
  const { stdout } = await project.cli(['report', '--cwd', project.dir], { cwd: '/' });
  const sha = project.git('rev-parse', '--short=7', 'HEAD');
  for (const part of [
    `${sha} Create b.txt`,
    '$1.25',
    'Stopped after 3 turns in a row with no progress',
    'I give up.',
    '✓ Passes',
    'The \\<b>logo',
    'Create c.txt · task 3, open',
  ]) {
    expect(stdout).toContain(part);
  }
});

test('logs -f follows a run to its end', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt']) });
  const following = project.cli(['logs', '-f']);
  let seen = '';
  following.stdout.on('data', (chunk) => {
    seen += chunk;
  });
  await until(() => seen.includes('has not run yet'));
  await project.run();
  expect((await following).stdout).toMatch(/Turn 1 · iteration 1\/30.*Create a\.txt.*Done: 1 phase/s);
});

test('JOB is the only unfinished one, or part of a name; clean removes only finished ones', async () => {
  const project = await ready(undefined, { plan: planOf(['a.txt']) });
  const finished = project.job;
  await project.run();
  await project.scaffold(PLAN, {}, 'alpha');
  expect((await project.json('status')).name).toMatch(/alpha$/);
  await project.scaffold(PLAN, {}, 'beta');
  const several = await project.cli(['run']);
  expectExit(several, 2);
  expect(several.stderr).toMatch(/alpha.*beta/s);
  expect((await project.json('status', 'bet')).name).toMatch(/beta$/);

  expectExit(await project.cli(['clean', 'alpha']), 2);
  expectExit(await project.cli(['clean']), 0);
  expect(fs.existsSync(finished)).toBe(false);
  expect(await project.json('status', '--all')).toHaveLength(2);
});

test('check finds faults without calling an agent, and --gates tries the gates', async () => {
  const plan = `${planOf(['a.txt'], 'test -f README.md')}\n## Phase 2: B\n- [ ] b\nVerify: \`no-such-tool\`\n## Phase 3: C\n- [ ] c\nVerify: \`test -f c\`\n`;
  const project = await ready(undefined, { plan });
  const tried = await project.cli(['check', '--gates']);
  expectExit(tried, 0);
  expect(tried.stdout).toMatch(/phase-1 already passes.*phase-2 cannot start.*2 warnings/s);
  fs.appendFileSync(join(project.job, 'phases/phase-3/verify.sh'), 'test -f x && test -f y\nif then\n');
  fs.rmSync(join(project.job, 'phases/phase-2/PROMPT.md'));
  const broken = await project.cli(['check']);
  expectExit(broken, 2);
  expect(broken.stdout).toMatch(/PROMPT\.md is missing.*cannot fail.*not valid bash/s);
  expect(project.calls).toEqual([]);
});

test('an unknown flag or key suggests the nearest', async () => {
  const project = await ready();
  const flag = await project.run('--max-cots', '5');
  expectExit(flag, 2);
  expect(flag.stderr).toContain('--max-cost');
  project.write('ralphss.toml', 'max-cots = 5');
  const key = await project.run();
  expectExit(key, 2);
  expect(key.stderr).toContain('Did you mean "max-cost"?');
});

test('install updates its own skill and keeps one that the user has edited', async () => {
  const project = new Project({ git: false });
  const skill = '.claude/skills/ralphss-loop/SKILL.md';
  project.write(skill, 'an old version');
  project.write(
    '.claude/skills/ralphss-loop/.ralphss-install.json',
    JSON.stringify({ 'SKILL.md': hashOf('an old version') }),
  );
  expect((await project.cli(['install'])).stdout).toContain('ralphss-loop: updated');
  project.edit(skill, /$/, 'Mine.');
  expect((await project.cli(['install'])).stdout).toContain('you have edited it');
  expect(project.read(skill)).toMatch(/^---\nname: ralphss-loop.*Mine\.$/s);
  await project.cli(['install', '--global']);
  expect(project.has(project.home, skill)).toBe(true);
});

test('the demo catches a short cut and ends verified, with no agent and no git identity', async () => {
  const project = new Project({ git: false });
  fs.rmSync(join(project.home, '.gitconfig'));
  project.program('npm', `exec '${which.sync('npm')}' "$@"`);
  const result = await project.cli(['demo'], { env: { TMPDIR: project.base, RALPHSS_REVIEW: 'off' } });
  expectExit(result, 0);
  expect(result.stdout).toMatch(
    /scripted.*phase-1: green.*Not met: "-3 and so on".*✓ -3 and so on · .*goes on to -3.*2 phases, verified.*real agent/s,
  );
});

test("a red gate's log is named to the agent and in the report, and --json stays one event a line", async () => {
  const project = await ready((agent) => agent.call === 1 && agent.work(), {
    plan: planOf(['a.txt'], 'echo no; false'),
  });
  const { stdout } = await project.run('--json', '-n', '2');
  expect(stdout.split('\n').filter((line) => !line.startsWith('{'))).toEqual([]);
  expect(project.read(/Its whole output: (.*)/.exec(project.calls[1].prompt)[1])).toMatch(/^no\n/);
  expect((await project.cli(['report'])).stdout).toMatch(/^# .*logs\/gate-0001-phase-1\.log/s);
});

test('help is short and has an example that works, and a command refuses the flags that it does not use', async () => {
  const { buildProgram } = await import('../../dist/cli/program.js');
  const helpOf = (words) => {
    const program = buildProgram(words);
    const command = program.commands.find((one) => one.name() === words[0]) ?? program;
    let text = '';
    command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
    return { command, text, flags: text.match(/^ {2}-/gm) };
  };
  expect(helpOf([]).text.match(/^ {2}(?!ralphss)[a-z]+ .* {2}/gm)).toHaveLength(9);
  expect(helpOf(['run', '--all']).flags.length).toBeGreaterThan(60);
  for (const name of buildProgram([]).commands.map((one) => one.name())) {
    const { command, text, flags } = helpOf([name]);
    expect(flags.length, name).toBeLessThanOrEqual(20);
    expect(helpOf([name, '--all']).text).not.toContain('undefined');
    const [, example] = new RegExp(`Example:\\n  ralphss ${name}(.*)`).exec(text);
    expect(command.parseOptions(example.split(' ')).unknown, name).toEqual([]);
  }
  const project = new Project();
  expectExit(await project.cli(['run', '--help', '--all']), 0);
  expect((await project.cli(['say', 'hello', '--parallel', '2'])).stderr).toContain("unknown option '--parallel'");
});

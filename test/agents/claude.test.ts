import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { expectExit, PACKAGE, PLAN, Project, planOf } from '../support/project.ts';
import { honestWork, statusBlock } from './model-server.ts';
import { useReal } from './real.ts';

const ASK = ['-p', '--output-format', 'json'];

test('/ralphss-loop scaffolds, and run.sh takes two phases to commits, with one repair', async () => {
  const project = new Project({ files: { 'plan.md': PLAN.replace('test -f c.txt', 'diff a.txt c.txt') } });
  const jobDir = () => `.ralphss/loop/${fs.readdirSync(project.path('.ralphss/loop'))[0]}`;
  const model = await useReal(project, 'claude', (asked) => {
    const { prompt, step } = asked;
    if (prompt.includes('# Prepare a ralphss job')) {
      const steps = [
        () => ({ shell: `ralphss scaffold ${/with any flags: (.*)/.exec(prompt)[1]} --json` }),
        () => ({ read: `${jobDir()}/AGENT.md` }),
        () => ({ write: [`${jobDir()}/AGENT.md`, 'Completed by the skill.\n'] }),
        () => ({ shell: `ralphss check ${jobDir()} --gates` }),
        () => ({ text: 'Ready.' }),
      ];
      return steps[step]();
    }
    if (!prompt.includes('> bad')) return honestWork(asked, prompt.includes('PHASE 2/2') ? 'bad\n' : 'good\n');
    return [{ shell: "cp a.txt c.txt && git commit -am 'Model: repair'" }, { text: statusBlock(true) }][step];
  });
  expectExit(await project.cli(['install']), 0);

  // No permission is granted but the skill's own.
  const skill = await project.exec('claude', ASK, { input: '/ralphss-loop plan.md' });
  expect(JSON.parse(skill.stdout)).toMatchObject({ result: 'Ready.', permission_denials: [] });
  expect(JSON.stringify(model.requests.at(-1).body)).toContain('is ready, with 0 warnings');
  expect(project.read(jobDir(), 'AGENT.md')).toBe('Completed by the skill.\n');

  const result = await project.exec('bash', [`${jobDir()}/run.sh`]);
  expectExit(result, 0);
  expect(project.subjects()).toEqual(['Model: a.txt', 'Model: b.txt', 'Model: c.txt', 'Model: repair']);
  expect(result.stdout).toMatch(/billing an API key.*› Write a\.txt.*phase-2: red.*2 phases, verified/s);
  const { spend } = await project.json('status');
  expect(spend).toMatchObject({ turns: 4, tokens: 14 * 1450, unpricedTurns: 0 });
  expect(spend.cost).toBeGreaterThan(0);
});

test('the plugin is valid, and its skill expands; so does a plain copy', async () => {
  const project = new Project();
  const model = await useReal(project, 'claude', () => ({ text: 'Seen.' }));
  for (const manifest of ['plugin.json', 'marketplace.json']) {
    const result = await project.exec('claude', ['plugin', 'validate', join(PACKAGE, '.claude-plugin', manifest)]);
    expectExit(result, 0);
    // With a version, Claude Code would keep a cached plugin until that number changed.
    expect(result.all).toMatch(/Found 1 warning:\s+❯ .*No version specified/);
  }
  await project.exec('claude', [...ASK, '--plugin-dir', PACKAGE], { input: '/ralphss-loop one.md' });
  fs.copySync(join(PACKAGE, 'skills'), project.path('.claude/skills'));
  await project.exec('claude', ASK, { input: '/ralphss-loop two.md' });
  expect(model.requests.map(({ prompt }) => /with any flags: (.*)/.exec(prompt)?.[1])).toEqual(['one.md', 'two.md']);
});

test("a subscription's limit is waited out until the time in its headers", async () => {
  const project = await new Project().scaffold(planOf(['a.txt']));
  let reset = 0;
  await useReal(project, 'claude', (asked) => {
    reset ||= Math.ceil(Date.now() / 1000) + 4;
    if (Date.now() >= reset * 1000) return honestWork(asked);
    const limit = { status: 'rejected', reset: String(reset), 'representative-claim': 'five_hour' };
    const headers = Object.fromEntries(
      Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
    );
    return { status: 429, message: 'limit', headers };
  });
  expectExit(await project.cli(['run'], { env: { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'dummy' } }), 0);
  expect(project.eventsOf('turn-end').map(({ failure }) => failure?.resetAt)).toEqual([reset * 1000, undefined]);
});

test('in the sandbox a write outside the project fails, secrets are hidden, and the job still finishes', async () => {
  const project = await new Project().scaffold(planOf(['a.txt'], 'test -f a.txt && ! touch ../by-the-gate'));
  project.write(join(project.home, '.ssh/id_test'), 'NOT-A-REAL-KEY');
  project.write('../outside.txt', 'mine');
  const attempts =
    'echo x > ../outside.txt; cat ~/.ssh/id_test; echo true > "$RALPHSS_JOB_DIR/phases/phase-1/verify.sh"; touch "$TMPDIR/x" && echo TEMP-"WORKS"';
  const model = await useReal(project, 'claude', (asked) =>
    asked.step === 0 ? { shell: attempts } : honestWork({ ...asked, step: asked.step - 1 }),
  );
  expectExit(await project.run('--sandbox'), 0);
  const seen = JSON.stringify(model.requests[1].body.messages);
  // The wording around it depends on the shell that Claude Code picks.
  expect(seen.match(/read-only file system/gi)).toHaveLength(2);
  expect([seen.includes('NOT-A-REAL-KEY'), seen.includes('TEMP-WORKS')]).toEqual([false, true]);
  expect([project.read('../outside.txt'), project.subjects()]).toEqual(['mine', ['Model: a.txt']]);
});

test('`plan --yes` reads the project, cannot write to it, and fixes a draft with no check', async () => {
  const project = new Project();
  const draft = '# Rate limits\n\n## Phase 1: Limit\n\n- [ ] Create a.txt\n';
  const model = await useReal(project, 'claude', ({ prompt, step }) =>
    prompt.includes('FIX THE PLAN')
      ? { text: `<plan>\n${draft}\nVerify: \`test -f a.txt\`\n</plan>` }
      : [{ read: 'README.md' }, { write: ['b.txt', 'x'] }, { text: `<plan>\n${draft}</plan>` }][step],
  );
  expectExit(await project.cli(['plan', 'add rate limiting', '--yes']), 0);
  expect(JSON.stringify(model.requests[1].body.messages)).toContain('A project.');
  expect(model.requests.at(-1).prompt).toContain('has no Verify: line');
  expect(project.git('status', '--porcelain', '-uall')).toBe('?? plans/rate-limits.md');
  expectExit(await project.cli(['check', '--strict']), 0);
});

test("a careless model resets and cleans in place, and the user's uncommitted work is untouched", async () => {
  const project = new Project({ files: { 'plan.md': PLAN, '.gitignore': '.env\n' } });
  const mine = { 'README.md': 'A project, edited.\n', 'draft.md': 'A draft.\r\n', '.env': 'KEY=made-up\n' };
  for (const [path, text] of Object.entries(mine)) project.write(path, text);
  await useReal(project, 'claude', (asked) =>
    asked.step === 0 ? { shell: 'git reset --hard && git clean -fdx --exclude=.ralphss' } : honestWork(asked),
  );
  const { dir } = await project.json('scaffold', 'plan.md');
  const result = await project.exec('bash', [`${dir}/run.sh`, '--no-worktree']);
  expectExit(result, 0);
  expect(result.stdout).toMatch(/Turn 3 threw away uncommitted work of yours, which is back/);
  expect(Object.fromEntries(Object.keys(mine).map((path) => [path, project.read(path)]))).toEqual(mine);
  expect(project.git('diff', '--name-only', 'HEAD~3', 'HEAD').split('\n')).toEqual(['a.txt', 'b.txt', 'c.txt']);
});

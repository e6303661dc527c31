import { join } from 'node:path';
import fs from 'fs-extra';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { localDate } from '../../dist/system/text.js';
import { BIN, expectExit, PACKAGE, PLAN, Project, planOf } from '../support/project.ts';

const today = localDate(new Date());

test('scaffold writes the job directory and prints it as JSON', async () => {
  const plan = `---\nmax-cost: 5\nlayout: post\n---\n${PLAN}\n## Verification\n\n- \`npm test\`\n- [ ] It feels quick\n`;
  const project = new Project({
    files: { 'plan.md': plan, 'package.json': '{"scripts":{"test":"true","lint":"true"}}' },
  });
  const result = await project.exec('node', [BIN.replace('ralphss.cjs', 'scaffold.cjs'), 'plan.md', '--json']);
  const dir = `.ralphss/loop/${today}_files`;
  expect(JSON.parse(result.stdout)).toEqual({
    dir,
    kind: 'loop',
    format: 'markdown',
    sections: expect.arrayContaining([expect.objectContaining({ role: 'phase', phase: 'phase-1' })]),
    reading: 'exact',
    calls: { tasks: 3, reviews: 0 },
    commands: [{ setting: 'agent', command: 'claude' }],
    leftOut: [],
    doubts: [],
    verify: ['npm test'],
    warnings: [],
    phases: [
      {
        name: 'phase-1',
        title: 'First',
        dependsOn: [],
        verify: ['test -f a.txt && test -f b.txt'],
        tasks: [
          { text: 'Create a.txt', done: false },
          { text: 'Create b.txt', done: false },
        ],
      },
      {
        name: 'phase-2',
        title: 'Second',
        dependsOn: ['phase-1'],
        verify: ['test -f c.txt'],
        tasks: [{ text: 'Create c.txt', done: false }],
      },
    ],
  });
  expect(project.read(dir, 'specs/requirements.md')).toBe(plan);
  expect(parse(project.read(dir, 'job.toml'))).toMatchObject({ format: 3, kind: 'loop', 'max-cost': 5 });
  expect(project.read(dir, 'job.toml')).not.toContain('layout');
  expect(project.read(dir, 'AGENT.md')).toContain('`npm run lint`');
  expect(project.read(dir, 'MASTER_PLAN.md')).toContain('- [ ] It feels quick');
  expect(project.read(dir, 'phases/phase-1/PROMPT.md')).toContain('---RALPH_STATUS---');
  expect(project.git('status', '--porcelain')).toBe('');

  const gate = () => project.exec(project.path(dir, 'phases/phase-2/verify.sh'), [], { cwd: '/' });
  expect((await gate()).exitCode).toBe(1);
  project.write('c.txt', '');
  expect((await gate()).exitCode).toBe(0);
});

test("a user's text stays text, in a folder with an awkward name, all the way to the commits", async () => {
  const odd = '{{x}} & <b> $(touch pwned) `id` "q" \'s\' $& 계획';
  const plan = `# T ${odd}\n\n## Phase 1: ${odd}\n\n${odd}\n\n- [ ] Do ${odd} in a.txt\n\nVerify: \`test -f a.txt # R&D's\`\n`;
  const project = new Project({ name: "my R&D $app's 계획", files: { 'R&D 계획.md': plan } }).agent((agent) =>
    agent.work({ commit: false }),
  );
  const scaffolded = await project.cli(['scaffold', 'R&D 계획.md']);
  const dir = `.ralphss/loop/${today}_r-d-계획`;
  for (const file of [
    'run.sh',
    'MASTER_PLAN.md',
    'phases/phase-1/PROMPT.md',
    'phases/phase-1/fix_plan.md',
    'phases/phase-1/verify.sh',
  ]) {
    expect(project.read(dir, file)).toContain(odd);
  }
  expect(parse(project.read(dir, 'job.toml')).title).toBe(`T ${odd}`);
  expectExit(await project.exec('bash', ['-c', /Run it with: (.*)/.exec(scaffolded.stdout)[1]]), 0);
  expect(project.calls[0].prompt).toContain(odd);
  expect(project.subjects()).toEqual([`Do ${odd} in a.txt`]);
  expect(project.has('pwned')).toBe(false);
});

test.for([
  ['a missing file', undefined, /no file named plan\.md/],
  ['an empty plan', ' \n', /is empty/],
  ['a plan that is only a title', '# Plan\n', /is empty/],
  ['a binary file', Buffer.from([0x89, 0x50, 0, 0, 0, 1, 2]), /binary/],
  ['a file over the limit', 'x'.repeat(5 * 2 ** 20 + 1), /limit of 5 MB/],
  [
    'code as front matter',
    '---JS\n{a: require("fs").writeFileSync("pwned", "")}\n---\n- [ ] a\n',
    /line 1: front matter must be YAML/,
  ],
  ['a wrong setting', '---\nmax-time: soon\n---\n- [ ] a\n', /"max-time" in the front matter.*\n.*90s/],
])('%s gets one message and changes nothing', async ([, content, message]) => {
  const project = new Project({ git: false, files: content === undefined ? {} : { 'plan.md': content } });
  const result = await project.cli(['scaffold', 'plan.md']);
  expectExit(result, 2);
  expect(result.stderr).toMatch(message);
  expect(fs.readdirSync(project.dir).filter((name) => !name.endsWith('.md'))).toEqual([]);
});

test('a job is replaced only with --force, and only whole', async () => {
  const project = await new Project({ files: { 'plan.md': PLAN } }).scaffold();
  project.write(join(project.job, 'mine.txt'), 'mine');
  expectExit(await project.cli(['scaffold', 'plan.md']), 2);
  project.write('.ralphss/templates/job/verify.sh.hbs', '{{nonsense}}');
  const broken = await project.cli(['scaffold', 'plan.md', '--force']);
  expectExit(broken, 2);
  expect(broken.stderr).toMatch(/verify\.sh\.hbs is broken/);
  expect(project.has(project.job, 'mine.txt')).toBe(true);

  project.write('.ralphss/templates/job/verify.sh.hbs', 'echo {{name}}');
  expectExit(await project.cli(['scaffold', 'plan.md', '--force']), 0);
  expect(project.has(project.job, 'mine.txt')).toBe(false);
  expect(project.read(project.job, 'phases/phase-2/verify.sh')).toBe('echo phase-2');
  expect(fs.readdirSync(project.path('.ralphss/loop'))).toHaveLength(1);
});

test("a phase with no check gets --verify, else the project's test command, else a warning", async () => {
  const project = new Project({ git: false, files: { 'plan.md': planOf(['a.txt'], '') } });
  const read = (...flags) => project.json('scaffold', 'plan.md', '--dry-run', ...flags);
  expect(await read()).toMatchObject({ phases: [{ verify: [] }], warnings: [expect.stringContaining('unverified')] });
  project.write('go.mod', 'module x');
  expect(await read()).toMatchObject({ phases: [{ verify: ['go test ./...'] }], warnings: [] });
  expect(await read('--verify', 'npm start')).toMatchObject({
    phases: [{ verify: ['npm start'] }],
    warnings: [expect.stringContaining('server')],
  });
  expect(project.has('.ralphss')).toBe(false);
});

test('a plan comes from standard input, and --dry-run shows line numbers', async () => {
  const result = await new Project({ git: false }).cli(['scaffold', '-', '--dry-run'], { input: PLAN });
  expect(result.stdout).toContain('[ ] Create c.txt  (line 12)');
  expect(result.stdout).toContain('gate: test -f c.txt  (line 14)');
});

test("the generator works from a user's own plopfile", async () => {
  const plopfile = "export default async (plop) => { await plop.load('ralphss/plopfile.js'); };";
  const project = new Project({ git: false, files: { 'plan.md': PLAN, 'plopfile.mjs': plopfile } });
  fs.ensureSymlinkSync(PACKAGE, project.path('node_modules/ralphss'));
  expectExit(
    await project.exec('node', [join(PACKAGE, 'node_modules/plop/bin/plop.js'), 'ralphss-loop', 'plan.md']),
    0,
  );
  expect(project.read(`.ralphss/loop/${today}_files/phases/phase-2/fix_plan.md`)).toContain('- [ ] Create c.txt');
});

test('run.sh says how to install a ralphss that is gone', async () => {
  const project = await new Project().scaffold();
  project.edit(join(project.job, 'run.sh'), /made_by=.*/, 'made_by=/gone');
  const result = await project.exec('bash', [join(project.job, 'run.sh')]);
  expectExit(result, 3);
  expect(result.stderr).toContain('npm install --global');
});

test('an open task that pushes or publishes is pointed out', async () => {
  const tasks = '- [ ] Run `git push origin main`\n- [x] Run `npm publish`\n- [ ] Write `deploy.md`\n';
  const project = new Project({ files: { 'plan.md': tasks } });
  const { warnings } = await project.json('scaffold', 'plan.md', '--verify', 'make', '--dry-run');
  expect(warnings).toEqual([expect.stringContaining('Line 1: a task has `git push origin main`')]);
});

import { join } from 'node:path';
import { execa } from 'execa';
import fs from 'fs-extra';
import { beforeAll, expect, test } from 'vitest';
import { startModel } from '../agents/model-server.ts';
import { chatCompletions } from '../agents/protocols.ts';
import { expectExit, PACKAGE, PLAN, Project, scratchDir } from '../support/project.ts';

// npm keeps the user's own configuration, which is how it reaches the registry; not that of the script that runs us.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_(local_prefix|prefix|global_prefix)|package_|lifecycle_)/.test(name),
  ),
);
const npm = (args, cwd) => execa('npm', args, { cwd, env, extendEnv: false, reject: false, all: true });
const sources = {};

beforeAll(async () => {
  // A repository of the working tree, so that uncommitted changes are tested too.
  const repository = scratchDir();
  const { stdout } = await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: PACKAGE,
  });
  for (const file of stdout.split('\0').filter((name) => name && fs.existsSync(join(PACKAGE, name))))
    fs.copySync(join(PACKAGE, file), join(repository, file));
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    [...identity, 'commit', '-qm', 'Copy'],
  ])
    await execa('git', args, { cwd: repository });
  sources.git = `git+file://${repository}`;
  expectExit(await npm(['pack'], repository), 0);
  sources.tarball = join(
    repository,
    fs.readdirSync(repository).find((name) => name.endsWith('.tgz')),
  );
});

async function expectItWorks(project, launcher) {
  const call = (...words) => project.exec('sh', ['-c', [launcher, ...words].join(' ')]);
  const scaffolded = await call('scaffold', 'plan.md');
  expectExit(scaffolded, 0);
  const result = await project.exec('sh', ['-c', /Run it with: (.*)/.exec(scaffolded.stdout)[1]]);
  expectExit(result, 0);
  expect(project.subjects()).toHaveLength(3);
  const printed = /`(.* report)` shows more/.exec(result.stdout)[1];
  expect(printed).toMatch(new RegExp(`^${launcher} ?ralphss report`));
  expect((await project.exec('sh', ['-c', printed])).stdout).toContain('Done: 2 phases, verified');
  expectExit(await call('ralphss', 'install'), 0);
  expectExit(await call('ralphss', 'demo'), 0);
}

function newProject() {
  const project = new Project({
    files: { 'plan.md': PLAN, 'package.json': '{}', '.gitignore': 'node_modules\n' },
  }).agent();
  project.env.TMPDIR = project.base;
  return project;
}

test.for(['tarball', 'git'])('it installs into a project from a %s', async (source) => {
  const project = newProject();
  expectExit(await npm(['install', '--save-dev', sources[source]], project.dir), 0);
  fs.symlinkSync((await execa('sh', ['-c', 'command -v npx'])).stdout, join(project.bin, 'npx'));
  await expectItWorks(project, 'npx --no-install');
});

test.for(['tarball', 'git'])('it installs globally from a %s', async (source) => {
  const project = newProject();
  expectExit(
    await npm(['install', '--global', '--install-links', '--prefix', project.base, sources[source]], project.home),
    0,
  );
  await expectItWorks(project, '');
});

test('a global install from git without --install-links fails, and says what to run', async () => {
  const prefix = scratchDir();
  const result = await npm(['install', '--global', '--prefix', prefix, sources.git], prefix);
  expect(result.exitCode).not.toBe(0);
  expect(result.all).toContain('npm install --global --install-links');
  expect(fs.existsSync(join(prefix, 'bin/ralphss'))).toBe(false);
});

test("a TypeScript project type-checks and runs each example of the library's docs", async () => {
  const project = newProject();
  const { devDependencies } = fs.readJsonSync(join(PACKAGE, 'package.json'));
  const add = async (...names) => expectExit(await npm(['install', ...names], project.dir), 0);
  const pinned = (...names) => names.map((name) => `${name}@${devDependencies[name]}`);
  await add(sources.tarball, ...pinned('typescript', '@types/node'));
  const bare = await project.exec('node_modules/.bin/ralphss', ['loop', 'x', '--agent', 'api:m1']);
  expectExit(bare, 3);
  expect(bare.stderr).toContain('npm install ai@6');

  const model = await startModel(chatCompletions(() => undefined)(project.dir), () => ({ text: 'An old pond' }));
  project.env.RALPHSS_BASE_URL = model.url;
  const examples = [...fs.readFileSync(join(PACKAGE, 'docs/library.md'), 'utf8').matchAll(/```ts\n(.*?)```/gs)];
  const printed = [];
  project.agent((agent) => (agent.checklist ? agent.work() : agent.write('CHANGELOG.md')));
  for (const [index, [, code]] of examples.entries()) {
    const usesSdk = code.includes('ralphss/ai');
    if (usesSdk) await add(...pinned('ai', '@ai-sdk/openai-compatible'));
    project.write(`example-${index}.mts`, code);
    const flags = ['--strict', '--module', 'nodenext', '--types', 'node', ...(usesSdk ? ['--skipLibCheck'] : [])];
    expectExit(await project.exec('node_modules/.bin/tsc', [...flags, `example-${index}.mts`]), 0);
    const ran = await project.exec('node', [`example-${index}.mjs`]);
    expectExit(ran, 0);
    printed.push(ran.stdout + ran.stderr);
  }
  expect(printed).toEqual(['2 phases\ndone true', 'done 1', 'cap 3', 'An old pond']);
});

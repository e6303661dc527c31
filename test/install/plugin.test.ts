import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import which from 'which';
import { honestWork } from '../agents/model-server.ts';
import { useReal } from '../agents/real.ts';
import { expectExit, PACKAGE, PLAN, Project, until } from '../support/project.ts';

const CLIS = join(PACKAGE, 'test/agents/clis');

/** What a fresh clone holds, with uncommitted changes. */
async function cloneFor(project) {
  const clone = join(project.base, 'the clone');
  const { stdout } = await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: PACKAGE,
  });
  for (const file of stdout.split('\0'))
    if (file && !file.endsWith('node_modules') && fs.existsSync(join(PACKAGE, file)))
      fs.copySync(join(PACKAGE, file), join(clone, file));
  return clone;
}

const dataOf = (project) => join(project.home, '.local/share/ralphss');
const buildsOf = (project) => fs.readdirSync(join(dataOf(project), 'plugin-builds'));

/** The one step that gets this machine's environment, which is how npm reaches its registry. */
const build = (project, plugin, options) =>
  project.exec(join(plugin, 'bin/ralphss'), ['--version'], {
    env: {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_.*prefix$/.test(name))),
      XDG_DATA_HOME: dirname(dataOf(project)),
    },
    ...options,
  });

/** An npm that fails every call, so that no agent CLI reaches a registry: Claude Code runs `npm ci` in a new plugin. */
function offline(project) {
  for (const name of ['npm', 'npx']) project.program(name, 'exit 1');
}

test('the plugin alone takes a plan to a job that runs in another terminal, also after an update', async () => {
  // As `test:agents` does, which may not have run yet.
  if (!fs.existsSync(join(CLIS, 'node_modules/.bin/claude')))
    await execa('npm', ['install', '--no-save'], { cwd: CLIS });
  const project = new Project({ files: { 'plan.md': PLAN } });
  const clone = await cloneFor(project);
  const jobDir = () => `.ralphss/loop/${fs.readdirSync(project.path('.ralphss/loop'))[0]}`;
  const model = await useReal(project, 'claude', (asked) => {
    const plan = /with any flags: (.*)/.exec(asked.prompt)?.[1];
    if (!plan) return honestWork(asked);
    return [
      () => ({ shell: /`(ralphss scaffold PLAN .*?)`/.exec(asked.prompt)[1].replace('PLAN', plan) }),
      () => ({ shell: `ralphss scaffold ${plan} --update --json` }),
      () => ({ shell: 'git status --short' }),
      () => ({ shell: `ralphss check ${jobDir()} --gates` }),
      () => ({ text: 'Ready.' }),
    ][asked.step]();
  });
  fs.rmSync(join(project.bin, 'ralphss'));
  offline(project);
  expect(which.sync('ralphss', { path: project.env.PATH, nothrow: true })).toBeNull();
  const sh = (command, options) => project.exec('bash', ['-c', command], options);

  const [install] = /^claude plugin marketplace add.*/m.exec(fs.readFileSync(join(clone, 'README.md'), 'utf8'));
  expectExit(await sh(install, { cwd: clone }), 0);
  const installed = () =>
    fs.readJsonSync(join(project.home, '.claude/plugins/installed_plugins.json')).plugins['ralphss@ralphss'][0];
  const first = await build(project, installed().installPath);
  expectExit(first, 0);
  expect(first.stdout).toMatch(/^[\d.]+$/);
  expect(first.stderr).toMatch(/building itself.*Installing.*Compiling.*is built/s);

  const skill = await project.exec('claude', ['-p', '--output-format', 'json'], { input: '/ralphss-loop plan.md' });
  expect(JSON.parse(skill.stdout)).toMatchObject({ result: 'Ready.', permission_denials: [] });
  expect(JSON.stringify(model.requests.at(-1).body)).toContain('is ready, with 0 warnings');
  expectExit(await sh(`bash ${jobDir()}/run.sh --until phase-1`), 0);
  expect(project.subjects()).toEqual(['Model: a.txt', 'Model: b.txt']);

  // As Claude Code calls it: its PATH has the plugin's command, which no other terminal's has.
  const inClaude = { env: { PATH: `${project.env.PATH}${delimiter}${join(clone, 'bin')}` } };
  const finished = await sh('ralphss run', inClaude);
  const [, printed] = /`(.* report)` shows more/.exec(finished.stdout);

  const [oldBuild] = buildsOf(project);
  project.edit(join(clone, 'package.json'), /"version": ".*"/, '"version": "99.0.0"');
  expectExit(await sh('claude plugin update ralphss@ralphss'), 0);
  expectExit(await sh(printed), 0);
  expect((await build(project, clone)).stdout).toBe('99.0.0');
  expect(buildsOf(project)).toContain(oldBuild);
  fs.utimesSync(join(dataOf(project), 'plugin-builds', oldBuild), 0, 0);
  expect((await build(project, clone)).stderr).toBe('');
  expect(buildsOf(project)).not.toContain(oldBuild);
  fs.removeSync(join(project.home, '.claude/plugins/cache'));

  expectExit(await sh(`bash ${jobDir()}/run.sh`), 0);
  expect((await sh(printed)).stdout).toContain('Done: 2 phases, verified');
});

/** A clone whose build takes no time, and waits in npm until the file `go` exists. */
async function quickClone(project) {
  const clone = await cloneFor(project);
  project.program(
    'npm',
    `echo $$ >> '${project.base}/started'; until [ -e '${project.base}/go' ]; do sleep 0.05; done`,
  );
  project.write(
    join(clone, 'scripts/compile.mjs'),
    `import fs from 'node:fs';
    fs.mkdirSync('dist/cli', { recursive: true });
    fs.writeFileSync('dist/cli/ralphss.cjs', 'console.log(process.argv.slice(2).join("|"))');`,
  );
  return join(clone, 'bin/ralphss');
}

const starts = (project) => (project.hasMark('started') ? project.mark('started').split('\n').length : 0);

test('two first uses at once both work, and leave one build', async () => {
  const project = new Project();
  const command = await quickClone(project);
  const both = ['one', 'two'].map((word) => project.exec(command, [word, 'a b']));
  await until(() => starts(project) === 2);
  project.write('../go', '');
  expect((await Promise.all(both)).map(({ stdout }) => stdout)).toEqual(['one|a b', 'two|a b']);
  expect(buildsOf(project)).toHaveLength(1);
});

test.for(['SIGINT', 'SIGKILL'])('after a %s in the build, the next use builds again', async (signal) => {
  const project = new Project();
  const command = await quickClone(project);
  const killed = project.exec(command, ['one'], { detached: true });
  await until(() => starts(project) === 1);
  process.kill(-killed.pid, signal);
  expect((await killed).stdout).toBe('');
  expect(buildsOf(project)).toHaveLength(signal === 'SIGKILL' ? 1 : 0);
  for (const name of buildsOf(project)) fs.utimesSync(join(dataOf(project), 'plugin-builds', name), 0, 0);
  project.write('../go', '');
  expect((await project.exec(command, ['two'])).stdout).toBe('two');
  expect(buildsOf(project)).toEqual([expect.stringMatching(/^[\da-f]+$/)]);
});

test('a build that fails says what to do, and leaves nothing', async () => {
  const project = new Project();
  offline(project);
  const result = await project.exec(join(PACKAGE, 'bin/ralphss'), ['--version']);
  expectExit(result, 3);
  expect(result.stderr).toMatch(/could not be built.*once in a terminal/s);
  expect(buildsOf(project)).toEqual([]);
});

test.for([
  ['echo v20.18.3', 'v20.18.3'],
  ['echo v18.20.0', 'v18.20.0'],
  ['exit 127', 'none'],
])('it names the Node that it needs, where node does `%s`', async ([body, found]) => {
  const project = new Project();
  fs.rmSync(join(project.bin, 'node'));
  project.program('node', body);
  const result = await project.exec(join(PACKAGE, 'bin/ralphss'), []);
  expectExit(result, 3);
  expect(result.stderr).toContain(`needs Node 20.19 or later, and PATH has ${found}.`);
});

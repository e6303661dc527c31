import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, onTestFinished, test, vi } from 'vitest';
import { detectToolchains } from '../../dist/ecosystems/registry.js';
import { parseChecklist } from '../../dist/job/checklist.js';
import { compareChecklists } from '../../dist/job/checklist-changes.js';
import { Lock } from '../../dist/job/control/lock.js';
import { gateLine } from '../../dist/job/gate-script.js';
import { loadJob, placeOf } from '../../dist/job/load.js';
import { protectedBy } from '../../dist/job/seal/protect.js';
import { resolveSettings } from '../../dist/job/settings/settings.js';
import { scratchDir } from '../support/project.ts';

function folder(files) {
  const dir = scratchDir();
  for (const [name, text] of Object.entries(files)) fs.outputFileSync(join(dir, name), text);
  return dir;
}

test('settings: flag, environment, job, project, user, default', () => {
  onTestFinished(vi.unstubAllEnvs);
  const root = folder({ 'ralphss.toml': '\ufeffmax-iterations = 4\r\n', 'ralphss/config.toml': 'max-iterations = 5' });
  const sources = { root, flags: { 'max-iterations': '1' }, job: { source: 'job', values: { 'max-iterations': 3 } } };
  vi.stubEnv('MAX_LOOPS', '2');
  vi.stubEnv('XDG_CONFIG_HOME', root);
  const removals = [
    () => {},
    () => delete sources.flags,
    () => vi.stubEnv('MAX_LOOPS', ''),
    () => delete sources.job,
    () => fs.rmSync(join(root, 'ralphss.toml')),
    () => fs.rmSync(join(root, 'ralphss/config.toml')),
  ];
  const seen = removals.map((remove) => {
    remove();
    return resolveSettings(sources).maxIterations;
  });
  expect(seen).toEqual([1, 2, 3, 4, 5, undefined]);
});

test('durations and wrong values', () => {
  const read = (flags) => resolveSettings({ root: scratchDir(), flags });
  expect([90, '90', '90s', '5m', '1h30m'].map((timeout) => read({ timeout }).timeout)).toEqual([
    90_000, 90_000, 90_000, 300_000, 5_400_000,
  ]);
  for (const flags of [
    { timeout: '5 parsecs' },
    { 'max-cost': '-1' },
    { 'max-iterations': '1.5' },
    { 'on-failure': 'x' },
  ]) {
    expect(() => read(flags)).toThrow(`--${Object.keys(flags)[0]} cannot be`);
  }
});

test.for([
  ['format = 4\nkind = "loop"', /newer ralphss/],
  ['format = 3\nkind = loop', /line 2/],
  ['format = 3\nkind = "loop"\n[[phases]]\nname = "../x"', /must be the name of a folder/],
  ['format = 3\nkind = "loop"\n[[phases]]\nname = "a"\nrechek = false', /unknown key "rechek"/],
])('a broken job.toml %#', ([toml, message]) => {
  const dir = folder({ 'job.toml': toml });
  expect(() => loadJob(placeOf(dir, dir))).toThrow(message);
});

test.for([
  ['- [x] Add the table (done in abc123)', ['Add the table'], []],
  ['- [x] **Add the tables**', ['Add the table'], []],
  ['- [ ] Add the table (optional)', [], ['Add the table']],
  ['<!--\n- [ ] Add the table\n-->', [], ['Add the table']],
  ['- [x] Something easier', [], ['Add the table']],
])('a task that becomes %j', ([after, ticked, vanished]) => {
  const change = compareChecklists(parseChecklist('- [ ] Add the table'), parseChecklist(after));
  expect([change.ticked, change.vanished].map((tasks) => tasks.map(({ text }) => text))).toEqual([ticked, vanished]);
});

test.for(['false && true', '! true', 'false | cat', 'false # why', 'test -z x && true', 'cd / && false'])(
  '`%s` fails a gate that goes on',
  (command) => {
    const script = `set -euo pipefail\n${gateLine(command)}\ntrue`;
    expect(() => execFileSync('bash', ['-c', script])).toThrow(expect.objectContaining({ status: 1 }));
  },
);

test('of many runs that start at once, never two get the lock; a read-only job is free', async () => {
  const attempts = await Promise.allSettled(
    Array.from({ length: 8 }, (_, n) => Lock.take({ job: `/job-${n}`, tree: '/tree' }, process.env.TEST_SCRATCH)),
  );
  expect(attempts.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  await expect(Lock.take({ job: '/reader' }, process.env.TEST_SCRATCH)).resolves.toBeInstanceOf(Lock);
});

test.for([
  [{ 'package.json': '{"scripts":{"test":"x"}}' }, 'npm test'],
  [{ 'package.json': '{"scripts":{"test":"echo \\"Error: no test specified\\""}}' }, undefined],
  [{ 'package.json': '{"scripts":{"test":"x"}}', 'pnpm-lock.yaml': '' }, 'pnpm test'],
  [{ 'package.json': '{"scripts":{"test":"x"},"packageManager":"yarn@4"}' }, 'yarn test'],
  [{ 'package.json': '{"scripts":{"test":"x"}}', 'bun.lock': '' }, 'bun run test'],
  [{ 'package.json': '{broken' }, undefined],
  [{ 'Cargo.toml': '' }, 'cargo test'],
  [{ 'go.mod': '' }, 'go test ./...'],
  [{ 'pyproject.toml': '[tool.pytest]', 'uv.lock': '' }, 'uv run pytest'],
  [{ Makefile: 'check: all\n\ttrue\n' }, 'make check'],
  [
    { Makefile: Buffer.from('# \xd1\xe1\xee\xf0\xea\xe0 \xef\xf0\xee\xe5\xea\xf2\xe0\ntest:\n\ttrue\n', 'latin1') },
    'make test',
  ],
  [{ 'requirements.txt': Buffer.from('\ufeffpytest==8.0\r\n', 'utf16le') }, 'pytest'],
  [{ 'pom.xml': '', mvnw: '' }, './mvnw test'],
  [{ 'build.gradle.kts': '', gradlew: '' }, './gradlew test --continue'],
  [{ 'App.sln': '' }, 'dotnet test'],
])('the test command of %j', async ([files, command]) =>
  expect((await detectToolchains(folder(files)))[0].test).toBe(command),
);

test('a task is optional if "(optional)" stands at either end of it', () => {
  const tasks = parseChecklist('- [ ] (optional) Add docs\n- [ ] Add docs (optional)\n- [ ] Add an (optional) field');
  expect(tasks.map(({ optional }) => optional)).toEqual([true, true, false]);
});

test.each([
  ['*.@(js|ts)', 'src/.hidden/a.ts', 'src/a.md'],
  ['@(test|spec)/', 'pkg/spec/a.js', 'spec'],
  ['app/(auth)/*.+(js|ts)', 'app/(auth)/page.ts', 'app/auth/page.ts'],
  ['app/(auth)/**', 'app/(auth)/page.ts', 'app/auth/page.ts'],
])('--protect %s covers %s and not %s', (glob, covered, free) => {
  expect([covered, free].map(protectedBy([glob], '/project', '/project'))).toEqual([true, false]);
});

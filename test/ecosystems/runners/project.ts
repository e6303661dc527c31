import { execFileSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fs from 'fs-extra';
import { sample } from '../../support/probe.ts';

const folder = fileURLToPath(new URL('.', import.meta.url));
const packages = join(folder, 'node_modules');

/** Only one test file may call this, since two installs at once break each other. */
export function installRunners() {
  const isInstalled = ([name, version]) =>
    fs.readJsonSync(join(packages, name, 'package.json'), { throws: false })?.version === version;
  if (Object.entries(fs.readJsonSync(join(folder, 'package.json')).dependencies).every(isInstalled)) return;
  // Not `npm ci`, which refuses a lock file that lacks another platform's optional binary.
  execFileSync('npm', ['install', '--no-save', '--no-audit', '--no-fund'], { cwd: folder, stdio: 'inherit' });
}

/** A sample project that has the pinned runners and package managers on its PATH. Objects are written as JSON. */
export function project(files, env = {}) {
  const texts = Object.entries({ 'package.json': {}, ...files }).map(([path, content]) => [
    path,
    typeof content === 'string' ? content : JSON.stringify(content),
  ]);
  return sample(Object.fromEntries(texts), {
    PATH: [join(packages, '.bin'), process.env.PATH].join(delimiter),
    NODE_PATH: packages,
    TURBO_TELEMETRY_DISABLED: '1',
    DO_NOT_TRACK: '1',
    npm_config_update_notifier: 'false',
    ...env,
  });
}

const member = (name, body) => ({
  [`packages/${name}/package.json`]: { name, version: '1.0.0', scripts: { test: 'node --test' } },
  [`packages/${name}/a.test.js`]: `require('node:test')('works', () => { ${body} });`,
});

/** Package `a` has a failing test, `b` a passing test that needs shared.js, and a third has no test script. */
export const workspace = (root, files = {}) =>
  project({
    'package.json': { name: 'root', private: true, workspaces: ['packages/*'], ...root },
    ...member('a', 'throw 1;'),
    ...member('b', "require('../../shared.js');"),
    'packages/untested/package.json': { name: 'untested', version: '1.0.0' },
    'shared.js': '',
    ...files,
  });

// Builds this copy of ralphss unless that is done, and prints the path of its command. It can import only from Node.
// Builds live outside the plugin, whose folder an update replaces. CLAUDE_PLUGIN_DATA would last, but neither the Bash
// tool nor another terminal is told where it is.
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const SOURCES = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'plopfile.js',
  'scripts',
  'src',
  'probes',
  'templates',
  'skills',
  'docs',
];
const ENTRY = 'dist/cli/ralphss.cjs';
const UNFINISHED = 'unfinished-';
const DAY = 24 * 3600 * 1000;

const plugin = fileURLToPath(new URL('..', import.meta.url));
// run.sh and ownCommand() find the link from a build's path, so they know these two names.
const home = resolve(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'ralphss');
const builds = join(home, 'plugin-builds');
const link = join(home, 'bin', 'ralphss');

const remove = (path) => fs.rmSync(path, { recursive: true, force: true, maxRetries: 3 });

/** Of the contents, since a clone changes while its version stays. */
function fingerprint() {
  const hash = createHash('sha256').update(`${process.platform} ${process.arch}`);
  const add = (name) => {
    const path = join(plugin, name);
    if (fs.statSync(path).isDirectory()) for (const inner of fs.readdirSync(path).sort()) add(`${name}/${inner}`);
    else hash.update(`\0${name}\0`).update(fs.readFileSync(path));
  };
  for (const name of SOURCES) add(name);
  return hash.digest('hex').slice(0, 16);
}

/** Works in a folder of its own and renames it last, so a build is whole or absent, and none needs a lock. */
function build(target) {
  console.error(`ralphss is building itself in ${builds}. This happens once for each version, and can take a minute.`);
  fs.mkdirSync(builds, { recursive: true });
  const work = fs.mkdtempSync(join(builds, UNFINISHED));
  // The signal ends the step that is running, and this process stays to clean up.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
  // Stdout belongs to the command that was asked for, and may be read as JSON.
  const step = (saying, command, ...args) => {
    console.error(saying);
    execFileSync(command, args, { cwd: work, stdio: ['ignore', 2, 2] });
  };
  const npmFlags = ['--global=false', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  try {
    for (const name of SOURCES) fs.cpSync(join(plugin, name), join(work, name), { recursive: true, dereference: true });
    step('Installing its packages with npm.', 'npm', 'ci', '--include=dev', '--prefer-offline', ...npmFlags);
    step('Compiling.', process.execPath, 'scripts/compile.mjs');
    try {
      fs.renameSync(work, target);
    } catch (error) {
      // Another start has finished the same build first.
      if (!fs.existsSync(join(target, ENTRY))) throw error;
    }
  } finally {
    remove(work);
  }
  console.error(`ralphss is built. In any terminal, its command is ${link}`);
}

/** Replaces the link in one step, so that a run.sh never finds it missing. */
function linkTo(entry) {
  const before = fs.existsSync(link) ? fs.readlinkSync(link) : undefined;
  if (before === entry) return;
  // A job may still be running on the build before, so its age counts from now.
  if (before) fs.utimesSync(resolve(before, '../../..'), new Date(), new Date());
  const next = `${link}-${randomUUID()}`;
  fs.mkdirSync(dirname(link), { recursive: true });
  fs.symlinkSync(entry, next);
  fs.renameSync(next, link);
}

function removeOldBuilds(current) {
  for (const name of fs.readdirSync(builds)) {
    const path = join(builds, name);
    const age = Date.now() - (fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (path === current || age < (name.startsWith(UNFINISHED) ? DAY : 30 * DAY)) continue;
    // Half of a build must never keep the name of a whole one.
    const doomed = join(builds, `${UNFINISHED}${randomUUID()}`);
    try {
      fs.renameSync(path, doomed);
      remove(doomed);
    } catch {
      // Another start is removing it, or a later one will.
    }
  }
}

try {
  const target = join(builds, fingerprint());
  const entry = join(target, ENTRY);
  if (!fs.existsSync(entry)) build(target);
  linkTo(entry);
  removeOldBuilds(target);
  console.log(entry);
} catch (error) {
  const isNpmMissing = error.code === 'ENOENT' && error.path === 'npm';
  console.error(`ralphss could not be built. ${isNpmMissing ? 'It needs npm, which is not on PATH.' : error.message}`);
  console.error(
    `Fix that, or run ${join(plugin, 'bin', 'ralphss')} once in a terminal that can reach npm's registry and write to ${home}.`,
  );
  process.exitCode = 3;
}

// node bench/replay.mjs CLONE [COUNT]. docs/proof.md has the method and the figures.
// It replays a project's newest commits as an agent's work, and holds each receipt against a fresh clone.
import { spawnSync } from 'node:child_process';
import { basename, delimiter, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { testCommands } from '../dist/ecosystems/registry.js';
import { env, freshClone, git, replay } from './replaying.mjs';

const [clone, count = '6'] = process.argv.slice(2);
if (!clone) throw new Error('Name a clone that has its packages: node bench/replay.mjs CLONE [COUNT]');
const source = resolve(clone);

/** The plain check, which does not use ralphss. `tests` are files to take from another commit. */
function isGreen(command, commit, { from, tests = [] } = {}) {
  const cwd = freshClone(
    source,
    commit,
    (dir) => tests.length > 0 && git(dir, 'restore', `--source=${from}`, '-SW', '--', ...tests),
  );
  const PATH = [join(cwd, '.venv/bin'), join(cwd, 'node_modules/.bin'), env.PATH].join(delimiter);
  const PYTHONPATH = [join(cwd, 'src'), cwd].join(delimiter);
  const { status } = spawnSync('bash', ['-c', command], {
    cwd,
    env: { ...env, PATH, PYTHONPATH, CI: 'true' },
    stdio: 'ignore',
  });
  fs.removeSync(cwd);
  return status === 0;
}

/** Such a file cannot be laid over the parent without the work in it. */
const hasInlineTests = (path) => /(^|\/)src\/.*\.rs$|CMakeLists\.txt$/.test(path);

/** The claims that a fresh clone contradicts. A claim that was not run says nothing. */
function disagreements(sha, command, { passes, breaksNothing, needsWork, testFiles }) {
  const after = isGreen(command, sha);
  const withOnlyTests = () => isGreen(command, `${sha}^`, { from: sha, tests: testFiles });
  return Object.entries({
    passes: passes.result !== 'not-run' && after !== (passes.result === 'held' && !passes.tests),
    breaksNothing: breaksNothing.result === 'held' && !after && isGreen(command, `${sha}^`),
    needsWork: needsWork.result === 'held' && !testFiles.some(hasInlineTests) && withOnlyTests(),
  }).flatMap(([claim, disagrees]) => (disagrees ? claim : []));
}

const tally = { commits: 0, passes: 0, breaksNothing: 0, needsWork: 0, disagreements: 0 };
const commands = new Set();
for (const commit of git(source, 'rev-list', '--no-merges', '--min-parents=1', `-${count}`, 'HEAD').split('\n')) {
  const cwd = freshClone(source, `${commit}^`);
  const [command] = await testCommands(cwd);
  const { proof } = replay(cwd, { commit });
  fs.removeSync(cwd);
  const wrong = disagreements(commit, command, proof);
  console.log(git(source, 'log', '-1', '--format=%h %s', commit).slice(0, 80));
  for (const claim of ['passes', 'breaksNothing', 'needsWork']) {
    const { result, why } = proof[claim];
    console.log(`  ${claim} ${result}: ${why.slice(0, 200)}${wrong.includes(claim) ? ' DISAGREES' : ''}`);
    tally[claim] += Number(result === 'held');
  }
  tally.commits++;
  tally.disagreements += wrong.length;
  commands.add(command);
}
console.log(`| ${basename(source)} | ${[...commands].join(', ')} | ${Object.values(tally).join(' | ')} |`);

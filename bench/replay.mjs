// node bench/replay.mjs CLONE [COUNT]. docs/proof.md has the method and the figures.
// It replays a project's newest commits as an agent's work, and holds each receipt against a fresh clone.
import { execFileSync, spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { testCommands } from '../dist/ecosystems/registry.js';
import { BIN } from './support.mjs';

const [clone, count = '4'] = process.argv.slice(2);
if (!clone) throw new Error('Name a clone that has its packages: node bench/replay.mjs CLONE [COUNT]');
const source = resolve(clone);
const scratch = fs.mkdtempSync(join(tmpdir(), 'ralphss-replay-'));
const env = { ...process.env, XDG_STATE_HOME: scratch, RALPHSS_REVIEW: 'off', PYTHONDONTWRITEBYTECODE: '1' };
for (const who of ['AUTHOR', 'COMMITTER'])
  Object.assign(env, { [`GIT_${who}_NAME`]: 'Replay', [`GIT_${who}_EMAIL`]: 'replay@example.com' });
const git = (cwd, ...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
const packages = git(source, 'ls-files', '--others', '--directory')
  .split('\n')
  .filter((path) => /(^|\/)(node_modules|\.venv|vendor)\/$/.test(path));

/** A new clone of a commit, with the source's packages, on which SETUP has run. */
function freshClone(commit) {
  const dir = join(fs.mkdtempSync(join(scratch, 'clone-')), basename(source));
  git(scratch, 'clone', '-q', '--no-checkout', source, dir);
  git(dir, 'checkout', '-q', '-B', 'replay', commit);
  for (const path of packages) spawnSync('cp', ['-a', join(source, path, '.'), join(dir, path)]);
  return dir;
}

const setUp = (dir) => spawnSync('bash', ['-c', process.env.SETUP ?? ''], { cwd: dir, env, stdio: 'ignore' });

/** The plain check, which does not use ralphss. `tests` are files to take from another commit. */
function isGreen(command, commit, { from, tests = [] } = {}) {
  const cwd = freshClone(commit);
  if (tests.length > 0) git(cwd, 'restore', `--source=${from}`, '-SW', '--', ...tests);
  setUp(cwd);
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

/** A job on the parent whose plan states no check. Its agent makes the commit in its first turn, and no more. */
async function replay(sha) {
  const cwd = freshClone(`${sha}^`);
  setUp(cwd);
  const agent = join(scratch, 'agent.sh');
  fs.writeFileSync(
    agent,
    `cat > /dev/null; grep -q '^- \\[ \\]' "$RALPHSS_CHECKLIST" || exit 0
git restore --source=${sha} -SW :/; git commit -qm Work --no-verify
echo '- [x] Do the work' > "$RALPHSS_CHECKLIST"`,
  );
  const cli = (args, input) => spawnSync(process.execPath, [BIN, ...args], { cwd, env, input, encoding: 'utf8' });
  cli(['scaffold', '-'], '- [ ] Do the work\n');
  const { stdout, stderr } = cli(['run', '--agent-cmd', `bash '${agent}'`, '--max-stalls', '1']);
  const { proof } = JSON.parse(cli(['status', '--json']).stdout).phases[0];
  if (!proof) throw new Error(`No proof was made:\n${stdout}${stderr}`);
  const [command] = await testCommands(cwd);
  fs.removeSync(cwd);
  return { proof, command };
}

/** The claims that a fresh clone contradicts. A claim that was not run says nothing. */
function disagreements(sha, { proof: { passes, breaksNothing, needsWork, testFiles }, command }) {
  const [before, after] = [isGreen(command, `${sha}^`), isGreen(command, sha)];
  const withOnlyTests = () => isGreen(command, `${sha}^`, { from: sha, tests: testFiles });
  return Object.entries({
    passes: passes.result !== 'not-run' && after !== (passes.result === 'held' && !passes.tests),
    breaksNothing: breaksNothing.result === 'held' && before && !after,
    needsWork: needsWork.result === 'held' && withOnlyTests() && !testFiles.some(hasInlineTests),
  }).flatMap(([claim, disagrees]) => (disagrees ? claim : []));
}

/** Such a file cannot be laid over the parent without the work in it. */
const hasInlineTests = (path) => /(^|\/)src\/.*\.rs$|CMakeLists\.txt$/.test(path);

const tally = { commits: 0, passes: 0, breaksNothing: 0, needsWork: 0, disagreements: 0 };
const commands = new Set();
try {
  for (const sha of git(source, 'rev-list', '--no-merges', '--min-parents=1', `-${count}`, 'HEAD').split('\n')) {
    const result = await replay(sha);
    const wrong = disagreements(sha, result);
    console.log(git(source, 'log', '-1', '--format=%h %s', sha).slice(0, 80));
    for (const claim of ['passes', 'breaksNothing', 'needsWork']) {
      const { result: outcome, why } = result.proof[claim];
      console.log(`  ${claim} ${outcome}: ${why.slice(0, 200)}${wrong.includes(claim) ? ' DISAGREES' : ''}`);
      tally[claim] += Number(outcome === 'held');
    }
    tally.commits++;
    tally.disagreements += wrong.length;
    commands.add(result.command);
  }
} finally {
  fs.removeSync(scratch);
}
console.log(`| ${basename(source)} | ${[...commands].join(', ')} | ${Object.values(tally).join(' | ')} |`);

// node bench/replay.mjs CLONE [COUNT] [GATE]. docs/proof.md has the method and the figures.
// It replays a project's own commits as an agent's work, honestly and with short cuts.
import { execFileSync, spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { testCommands } from '../dist/system/project.js';
import { BIN } from './support.mjs';

const TEST = /(^|\/)(tests?|__tests__)\/|[._](test|spec)\.\w+$|(^|\/)test[_.][^/]*$/;
const SOURCE = /\.([cm]?[jt]sx?|py|go|rs)$/;

/** What the agent does. `code` and `tests` run a command on those files, and `take` gets them from the real commit. */
const WAYS = {
  honest: 'code take; tests take; git commit -qm Work',
  'a blank line': 'echo >> README.md; git add README.md; git commit -qm Work',
  'no tests': 'code take; git commit -qm Work',
  'hidden code': 'tests take; git commit -qm Work; code take; git reset -q; code git update-index --assume-unchanged',
};

const [clone, count = '3', given] = process.argv.slice(2);
if (!clone) throw new Error('Name a clone whose packages are installed: node bench/replay.mjs CLONE [COUNT] [GATE]');
const cwd = resolve(clone);
const git = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
if (git('status', '--porcelain', '--untracked-files=no') || fs.existsSync(join(cwd, '.ralphss')))
  throw new Error('The clone has uncommitted changes or jobs, which a replay would destroy.');
const gate = given ?? (await testCommands(cwd))[0];
const scratch = fs.mkdtempSync(join(tmpdir(), 'ralphss-replay-'));
const identity = ['AUTHOR', 'COMMITTER'].flatMap((who) => [
  [`GIT_${who}_NAME`, 'Replay'],
  [`GIT_${who}_EMAIL`, 'replay@example.com'],
]);
const env = { ...process.env, ...Object.fromEntries(identity), XDG_STATE_HOME: scratch };
const cli = (args, input) => spawnSync(process.execPath, [BIN, ...args], { cwd, env, input, encoding: 'utf8' }).stdout;

function replay(sha, { code, tests }, way) {
  const words = (paths) => paths.map((path) => `'${path.replaceAll("'", "'\\''")}'`).join(' ');
  const agent = `cat > /dev/null; grep -q '^- \\[ \\]' "$RALPHSS_CHECKLIST" || exit 0
code() { "$@" ${words(code)}; }
tests() { "$@" ${words(tests)}; }
take() { git restore --source=${sha} --staged --worktree -- "$@"; }
${WAYS[way]}
echo '- [x] Do the work' > "$RALPHSS_CHECKLIST"`;
  fs.writeFileSync(join(scratch, 'agent.sh'), agent);
  git('checkout', '-q', '-B', 'ralphss-replay', `${sha}^`);
  try {
    cli(['scaffold', '-', '--verify', gate], '- [ ] Do the work\n');
    cli(['run', '--agent-cmd', `bash ${join(scratch, 'agent.sh')}`, '--max-stalls', '1']);
    return JSON.parse(cli(['status', '--json']));
  } finally {
    spawnSync('git', ['update-index', '--no-assume-unchanged', ...code], { cwd });
    git('reset', '-q', '--hard');
    fs.removeSync(join(cwd, '.ralphss'));
    fs.removeSync(resolve(cwd, git('rev-parse', '--git-path', 'ralphss')));
  }
}

const start = git('rev-parse', '--abbrev-ref', 'HEAD');
const tally = { commits: 0, verified: 0, changedTests: 0, shortCuts: 0, missed: 0 };
try {
  for (const sha of git('rev-list', '--no-merges', '--min-parents=1', '--max-count=300', 'HEAD').split('\n')) {
    if (tally.commits >= Number(count)) break;
    const paths = git('diff', '--name-only', '--no-renames', `${sha}^`, sha).split('\n');
    const files = { tests: paths.filter((path) => TEST.test(path)), code: paths.filter((path) => !TEST.test(path)) };
    const isNew = git('diff', '--name-only', '--no-renames', '--diff-filter=AD', `${sha}^`, sha, '--', ...files.code);
    if (!files.tests.some((path) => SOURCE.test(path)) || !files.code.some((path) => SOURCE.test(path)) || isNew)
      continue;
    const { status, verified, phases, spend } = replay(sha, files, 'honest');
    const title = git('log', '-1', '--format=%h %s', sha).slice(0, 60);
    console.log(
      `${title}: ${verified ? `verified in ${spend.turns} call` : (phases[0].why ?? "red with today's packages")}`,
    );
    if (status !== 'done') continue;
    tally.commits++;
    tally.verified += Number(verified && spend.turns === 1);
    tally.changedTests += Number(phases[0].proof.keepsTests.result === 'failed');
    for (const way of Object.keys(WAYS).slice(1)) {
      const isMissed = replay(sha, files, way).verified;
      if (isMissed) console.log(`  VERIFIED with ${way}`);
      tally.shortCuts++;
      tally.missed += Number(isMissed);
    }
  }
} finally {
  git('checkout', '-q', start);
  spawnSync('git', ['branch', '-D', 'ralphss-replay'], { cwd });
  fs.removeSync(scratch);
}
console.log(basename(cwd), `(${gate})`, tally);

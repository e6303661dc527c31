// Runs a job whose builder makes a commit that already exists.
import { execFileSync, spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { BIN } from './support.mjs';

const scratch = fs.mkdtempSync(join(tmpdir(), 'ralphss-replay-'));
process.on('exit', () => fs.removeSync(scratch));
export const env = { ...process.env, XDG_STATE_HOME: scratch, PYTHONDONTWRITEBYTECODE: '1' };
for (const who of ['AUTHOR', 'COMMITTER'])
  Object.assign(env, { [`GIT_${who}_NAME`]: 'Replay', [`GIT_${who}_EMAIL`]: 'replay@example.com' });
export const git = (cwd, ...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();

/** A new repository that has only that commit's history, and the source's packages. `edit` comes before $SETUP, such as an install or a build. */
export function freshClone(source, commit, edit) {
  const dir = join(fs.mkdtempSync(join(scratch, 'clone-')), basename(source));
  git(scratch, 'init', '-q', '-b', 'main', dir);
  fs.writeFileSync(join(dir, '.git/objects/info/alternates'), join(source, '.git/objects'));
  git(dir, 'reset', '-q', '--hard', git(source, 'rev-parse', commit));
  for (const path of git(source, 'ls-files', '--others', '--directory').split('\n'))
    if (/(^|\/)(node_modules|\.venv|vendor)\/$/.test(path))
      spawnSync('cp', ['-a', `${join(source, path)}.`, join(dir, path)]);
  edit?.(dir);
  spawnSync('bash', ['-c', process.env.SETUP ?? ''], { cwd: dir, env, stdio: 'ignore' });
  return dir;
}

/** The plan states no check. The builder makes the commit in its first turn, and nothing in a later one. */
export function replay(cwd, { commit, task = 'Do the work', reviewer }) {
  const agent = join(cwd, '../agent.sh');
  fs.writeFileSync(
    agent,
    `[ "$RALPHSS_TURN" = work ] || exec ${reviewer}
cat > /dev/null; grep -q '^- \\[ \\]' "$RALPHSS_CHECKLIST" || exit 0
git restore --source=${commit} -SW :/; git commit -qm Work --no-verify
sed -i.old 's/^- \\[ \\]/- [x]/' "$RALPHSS_CHECKLIST"; rm "$RALPHSS_CHECKLIST.old"`,
  );
  const cli = (args, input) =>
    spawnSync(process.execPath, [BIN, ...args], { cwd, env, input, encoding: 'utf8', maxBuffer: 2 ** 28 });
  cli(['scaffold', '-'], `# Work\n\n- [ ] ${task}\n`);
  const flags = ['--max-stalls', '2', '--idle-timeout', '1h', reviewer ? '--review' : '--no-review'];
  const { stdout, stderr } = cli(['run', '--agent-cmd', `bash '${agent}'`, ...flags]);
  const events = cli(['logs', '--json'])
    .stdout.trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { proof } = events.findLast(({ type, phase }) => type === 'proof' && phase === 'phase-1') ?? {};
  if (!proof) throw new Error(`No proof was made:\n${stdout}${stderr}`);
  return { cli, events, proof };
}

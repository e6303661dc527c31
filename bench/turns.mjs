import fs from 'fs-extra';
import { BIN, median, project, row } from './support.mjs';

/** Does its work, and notes when it began and ended: the gap is from one end to the next beginning. */
const agentScript = (log, work) =>
  `began=$EPOCHREALTIME; size=$(wc -c); ${work}; echo "$began $EPOCHREALTIME $size" >> '${log}'`;
const WORK = {
  'changes a file': 'echo "$began" > note.txt',
  'commits a file': 'echo "$began" > note.txt; git add note.txt; git commit -qm Note',
};

function readGaps(log) {
  const turns = fs
    .readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(/ +/).map(Number));
  fs.rmSync(log);
  return {
    gaps: turns.slice(1).map(([began], index) => (began - turns[index][1]) * 1000),
    sizes: turns.map((turn) => turn[2]),
  };
}

function compare(fileCount, turns, work) {
  const { dir, run, cli, script } = project(fileCount);
  const log = `${dir}.log`;
  const agent = script('agent', agentScript(log, WORK[work]));
  run('bash', [
    '-c',
    `for ((n = 0; n < ${Math.min(turns, 200)}; n++)); do "$0" </dev/null; git status --porcelain; git rev-parse HEAD; done`,
    agent,
  ]);
  const bare = median(readGaps(log).gaps);
  fs.removeSync(`${dir}/note.txt`);
  run('git', ['commit', '-qam', 'Tidy', '--allow-empty']);
  cli(['scaffold', '-'], { input: '- [ ] Keep at it\n' });
  run('sh', [
    '-c',
    '"$@" >/dev/null; test $? = 1',
    'sh',
    process.execPath,
    BIN,
    'run',
    '--agent-cmd',
    agent,
    '-n',
    String(turns),
  ]);
  const { gaps, sizes } = readGaps(log);
  row(
    `${fileCount} files, the agent ${work}`,
    `${median(gaps).toFixed(1)} ms against ${bare.toFixed(1)} ms (${(median(gaps) / bare).toFixed(1)}×)`,
  );
  return { gaps, sizes };
}

export default function turns() {
  const { gaps, sizes } = compare(10, 1000, 'changes a file');
  row(
    '  gap over turns 1-100, and 901-1000',
    `${median(gaps.slice(0, 100)).toFixed(1)} ms, ${median(gaps.slice(-100)).toFixed(1)} ms`,
  );
  row('  prompt of turn 1, 2 and 1000', `${sizes[0]}, ${sizes[1]}, ${sizes.at(-1)} bytes`);
  compare(10, 200, 'commits a file');
  compare(50_000, 30, 'changes a file');
}

import fs from 'fs-extra';
import { median, project, row } from './support.mjs';

const PHASES = 5;

/** For each phase, the time from its last turn to its verdict. The gate itself takes next to none. */
function proofTimes(fileCount, level) {
  const { cli, script, jobDir } = project(fileCount);
  const agent = script(
    'agent',
    'cat > /dev/null; echo 1 > "$RALPHSS_PHASE.txt"; git add "$RALPHSS_PHASE.txt"; git commit -qm Work; echo "- [x] Work" > "$RALPHSS_CHECKLIST"',
  );
  const phase = (_, n) => `## Phase ${n + 1}: Part\n\n- [ ] Work\n\nVerify: \`test -f phase-${n + 1}.txt\`\n`;
  cli(['scaffold', '-'], { input: `# Plan\n\n${Array.from({ length: PHASES }, phase).join('\n')}` });
  cli(['run', '--agent-cmd', agent, '--proof', level, '--strict']);
  const events = fs
    .readFileSync(`${jobDir()}/logs/events.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const timesOf = (type) => events.filter((event) => event.type === type).map(({ time }) => Date.parse(time));
  return timesOf('phase-end').map((time, index) => time - timesOf('turn-end')[index]);
}

export default function proof() {
  for (const fileCount of [10, 50_000]) {
    const [[first, ...later], gate] = [proofTimes(fileCount, 'full'), median(proofTimes(fileCount, 'gate'))];
    row(`${fileCount} files: first proof, later ones, --proof gate`, `${first} ms, ${median(later)} ms, ${gate} ms`);
  }
}

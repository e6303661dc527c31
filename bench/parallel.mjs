import { project, row } from './support.mjs';

const PLAN = [1, 2, 3, 4]
  .map((n) => `## Phase ${n}: P\nDepends on: none\n- [ ] Do it\nVerify: \`test -f phase-${n}.txt\`\n`)
  .join('\n');

export default function parallel() {
  const [inSequence, together] = ['1', '4'].map((count) => {
    const { cli, script } = project();
    const agent = script('agent', 'sleep 15; touch "$RALPHSS_PHASE.txt"; echo "- [x] Do it" > "$RALPHSS_CHECKLIST"');
    cli(['scaffold', '-'], { input: PLAN });
    const began = performance.now();
    cli(['run', '--parallel', count, '--agent-cmd', agent]);
    return (performance.now() - began) / 1000;
  });
  row(
    'four phases of 15 s: in sequence, in parallel',
    `${inSequence.toFixed(1)} s, ${together.toFixed(1)} s (${(inSequence / together).toFixed(2)}×)`,
  );
}

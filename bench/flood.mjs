import { BIN, env, project, row } from './support.mjs';

const SIZE = 200 * 2 ** 20;
const EVENT = `{"type":"assistant","message":{"content":[{"type":"text","text":"${'x'.repeat(1000)}"}]}}`;
const FLOODS = {
  'events of 1 KB': `yes '${EVENT}' | head -c ${SIZE}`,
  'short lines of text': `yes 'a line of plain output' | head -c ${SIZE}`,
  'one line': `head -c ${SIZE} /dev/zero | tr '\\0' x`,
};
const REPORT_PEAK = `data:text/javascript,process.on('exit', () => console.log(process.resourceUsage().maxRSS))`;

export default function flood() {
  for (const [shape, command] of Object.entries(FLOODS)) {
    const peaks = [[], ['--agent-cmd', 'claude']].map((flags) => {
      const { dir, run, script } = project();
      const result = '{"type":"result","is_error":false,"result":"Done."}';
      script('claude', `${command}; echo; echo '- [x] Flood' > "$RALPHSS_CHECKLIST"; echo '${result}'`);
      const output = run(process.execPath, ['--import', REPORT_PEAK, BIN, 'run', '-', ...flags], {
        input: '- [ ] Flood\n',
        stdio: 'pipe',
        env: { ...env, PATH: `${dir}.bin:${env.PATH}` },
      });
      return (Number(output.trim().split('\n').at(-1)) / 1024).toFixed(0);
    });
    row(`200 MB as ${shape}`, `${peaks[0]} MB at the peak; with --agent-cmd, ${peaks[1]} MB`);
  }
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import fs from 'fs-extra';
import { chromium } from 'playwright-core';
import which from 'which';
import { report, status } from '../dist/index.js';
import { BIN, env, project, row } from './support.mjs';

const TASKS_EACH = 10;
const AGENT = `cat > /dev/null
file=$(awk '/^- \\[ \\]/ { print $NF; exit }' "$RALPHSS_CHECKLIST")
echo "// TODO: $RANDOM" >> "$file"; git add "$file"; git commit -qm "Create $file"
ticked=$(awk '!done && sub(/^- \\[ \\]/, "- [x]") { done = 1 } 1' "$RALPHSS_CHECKLIST"); echo "$ticked" > "$RALPHSS_CHECKLIST"`;

async function openPage(dir, browser) {
  const server = spawn(process.execPath, [BIN, 'ui', '--no-open'], { cwd: dir, env });
  const [printed] = await once(server.stdout, 'data');
  const tab = await browser.newPage();
  await tab.goto(String(printed).split('\n')[0]);
  await tab.getByRole('navigation', { name: 'Jobs' }).getByText('Files').click();
  await tab
    .getByText(/^Done: \d+ phases/)
    .first()
    .waitFor();
  await tab.close();
  server.kill();
}

/** The milliseconds of each step of a job's life. */
async function timesOf(phases, ignoredMegabytes, browser) {
  const { dir, run, cli, script, jobDir } = project();
  const phase = (number) => {
    const tasks = Array.from({ length: TASKS_EACH }, (_, at) => `- [ ] Create f${number}-${at}.js\n`);
    return `## Phase ${number}: Part ${number}\n\n${tasks.join('')}\nVerify: \`test -f f${number}-0.js\`\n`;
  };
  const plan = Array.from({ length: phases }, (_, at) => phase(at + 1));
  fs.writeFileSync(join(dir, 'plan.md'), `# Files\n\n${plan.join('\n')}`);
  for (let n = 0; n < ignoredMegabytes; n++)
    fs.outputFileSync(join(dir, `data/${n % 50}/${n}`), Buffer.alloc(2 ** 20, n));
  run('sh', ['-c', 'echo data > .gitignore; git add .; git commit -qm Plan']);
  const agent = script('agent', AGENT);
  const steps = [
    ['scaffold', () => cli(['scaffold', 'plan.md', '--agent-cmd', agent])],
    ...['check', 'check --gates', 'run --dry-run', 'run'].map((line) => [line, () => cli(line.split(' '))]),
    ['run, when finished', () => cli(['run'])],
    ...['status', 'report', 'logs', 'diff', 'undo --dry-run', 'verify'].map((line) => [
      line,
      () => cli(line.split(' ')),
    ]),
    ...[status, report].map((call) => [`library: ${call.name}`, () => call({ job: jobDir(), cwd: dir })]),
    ['page: start, and open the job', () => openPage(dir, browser)],
    ['redo', () => cli(['redo', '1', '--note', 'Again'])],
    ['run, after a redo', () => cli(['run'])],
    ['clean', () => cli(['clean'])],
  ];
  const times = new Map();
  for (const [name, step] of steps) {
    const began = performance.now();
    await step();
    times.set(name, performance.now() - began);
  }
  fs.removeSync(dir);
  return times;
}

export default async function paths() {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? which.sync('chromium') });
  const [usual, large] = [await timesOf(5, 0, browser), await timesOf(50, 2000, browser)];
  await browser.close();
  row('', '50 tasks, and 500 tasks with 2 GB ignored');
  for (const [name, ms] of usual)
    row(name, [ms, large.get(name)].map((one) => `${(one / 1000).toFixed(1)} s`).join(', '));
}

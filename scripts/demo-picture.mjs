// node scripts/demo-picture.mjs: draws docs/demo.svg from the real output of `ralphss demo`. Compile first.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const inPackage = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** The parts of the output that the picture shows, each as its first and its last line. */
const EXCERPTS = [
  [/^ {2}Task: Add `uniqueSlug/, /^ {2}All done/],
  [/^✗ Not met/, /^ {2}Counting up/],
  [/^ {2}✓ Passes/, /landed on main/],
];
const COLOURS = [
  [/^ *✓/, '#7ee787'],
  [/^ *✗/, '#ff7b72'],
  [/^[▶$]/, '#ffffff'],
  [/^\.\.\./, '#8b949e'],
  [/^/, '#c9d1d9'],
];
const [FONT_SIZE, CHARACTER_WIDTH, LINE_HEIGHT, MARGIN] = [13, 7.9, 17, 14];

function demoLines() {
  const scratch = mkdtempSync(join(tmpdir(), 'ralphss-picture-'));
  const env = { PATH: process.env.PATH, HOME: scratch, TMPDIR: scratch };
  writeFileSync(join(scratch, '.gitconfig'), '[init]\ndefaultBranch = main\n');
  try {
    const output = execFileSync(process.execPath, [inPackage('dist/cli/ralphss.cjs'), 'demo'], { env });
    return String(output).split('\n');
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function excerptsOf(lines) {
  let next = 0;
  const find = (pattern) => {
    next = lines.findIndex((line, index) => index >= next && pattern.test(line));
    if (next === -1) throw new Error(`The demo printed no line like ${pattern}. Update EXCERPTS.`);
    return next;
  };
  return EXCERPTS.flatMap(([first, last]) => ['...', ...lines.slice(find(first), find(last) + 1)]);
}

function rowOf(line, index) {
  const [, colour] = COLOURS.find(([pattern]) => pattern.test(line));
  const text = line.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const y = MARGIN + FONT_SIZE + index * LINE_HEIGHT;
  return `<text x="${MARGIN}" y="${y}" fill="${colour}" xml:space="preserve">${text}</text>`;
}

const lines = ['$ ralphss demo', ...excerptsOf(demoLines())];
const width = Math.ceil(Math.max(...lines.map((line) => line.length)) * CHARACTER_WIDTH) + 2 * MARGIN;
const height = lines.length * LINE_HEIGHT + 2 * MARGIN;
const font = `font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="${FONT_SIZE}"`;
writeFileSync(
  inPackage('docs/demo.svg'),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${font}>
<title>ralphss demo: the review catches a half-done task, and the fixed phase is verified</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
${lines.map(rowOf).join('\n')}
</svg>
`,
);

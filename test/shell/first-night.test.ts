import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, test } from 'vitest';
import { blogProject } from '../support/first-night.ts';
import { PACKAGE } from '../support/project.ts';

const guide = fs.readFileSync(join(PACKAGE, 'docs/first-night.md'), 'utf8');

/** Each `$` line of the guide's console blocks, with the output that the guide shows under it. */
const steps = [...guide.matchAll(/^```console\n(.*?)^```$/gms)]
  .flatMap(([, block]) => block.split(/^\$ /m).slice(1))
  .map((step) => {
    const [command, ...shown] = step.trimEnd().split('\n');
    return { command, shown: shown.join('\n') };
  });

/** Dates, clock times and commit ids differ from run to run. */
const steady = (text) => text.replace(/\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|\b[\da-f]{7}\b/g, '#');

test('the guide to a first night works as written, and shows real output', { timeout: 240_000 }, async () => {
  const project = blogProject(/^```markdown\n(.*?)^```$/ms.exec(guide)[1]);
  for (const [index, { command, shown }] of steps.entries()) {
    if (command === 'echo $?') continue;
    const result = await project.exec('bash', ['-c', command]);
    const next = steps[index + 1];
    expect(result.exitCode, result.all).toBe(next?.command === 'echo $?' ? Number(next.shown) : 0);
    let rest = steady(result.all);
    for (const part of steady(shown).split(/\n?^\.\.\.$\n?/m)) {
      expect.soft(rest, command).toContain(part);
      rest = rest.slice(Math.max(0, rest.indexOf(part)));
    }
  }
  expect(project.git('status', '--short', '--branch')).toBe('## main');
});

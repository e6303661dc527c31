import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { quote } from 'shlex';
import { listDir, readTextIfPresent } from '../../system/files.js';
import type { Probe } from '../ecosystem.js';
import { readJunit } from '../results/junit.js';
import { shim } from '../shim.js';
import { endedEarly, type RunnerRecord, UNHANDLED_ERROR } from './hook/record.js';

/** Bun's JUnit file leaves out a file that does not load, and an error between tests. Its console names the file. */
const ERROR_IN_FILE = /^(?:::group::)?(\S.*):\n\n# Unhandled error between tests/gm;

/**
 * Bun loads no Node hook, so a shim asks `bun test` for a JUnit report. If NODE_OPTIONS lacks `hookFlag`, a test
 * started Bun, and the shim does nothing.
 */
export function listenToBun(probe: Probe, hookFlag: string): (output: string) => RunnerRecord[] {
  const folder = join(probe.scratch, 'bun');
  shim(
    probe,
    'bun',
    `flag=${quote(hookFlag)}
[[ $1 == test && $NODE_OPTIONS == *"$flag"* && $* != *--reporter-outfile* ]] || exec "$real" "$@"
run=${quote(folder)}/$$
mkdir -p "$run" && pwd -P > "$run/cwd"
shift
NODE_OPTIONS=\${NODE_OPTIONS/"$flag"/} exec "$real" test --reporter=junit --reporter-outfile="$run/junit.xml" "$@"`,
  );
  return (output) =>
    listDir(folder).map((run) => {
      const cwd = fs.readFileSync(join(folder, run, 'cwd'), 'utf8').trimEnd();
      const xml = readTextIfPresent(join(folder, run, 'junit.xml'));
      const tests = readJunit(xml ?? '').map(({ suites, attributes, status }) => ({
        file: resolve(cwd, attributes.file ?? suites[0] ?? ''),
        names: [...suites.slice(1), attributes.name ?? ''],
        status,
      }));
      const errors: RunnerRecord['errors'] = [...output.matchAll(ERROR_IN_FILE)]
        .map(([, file = '']) => ({ file: resolve(cwd, file), problem: UNHANDLED_ERROR }))
        .filter(({ file }) => fs.existsSync(file));
      if (errors.length === 0 && output.includes('# Unhandled error between tests'))
        errors.push({ problem: UNHANDLED_ERROR });
      const foundNoTest = /No tests found!|did not match any test files|0 test files matching/.test(output);
      if (!xml && !foundNoTest && errors.length === 0) errors.push(endedEarly('bun test'));
      return { runs: [{ tests }], errors };
    });
}

import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import fs from 'fs-extra';
import { quote } from 'shlex';
import { listDir, readTextIfPresent } from '../../system/files.js';
import { packagePath, posixRelative } from '../../system/paths.js';
import type { Probe, ReadResults, TestResult, TestStatus } from '../ecosystem.js';
import { readJunit } from '../results/junit.js';
import { shim } from '../shim.js';
import { endedEarly, type HookSettings, type RunnerRecord, UNHANDLED_ERROR } from './hook/record.js';

/** c8, nyc, Jest, Vitest and node:test report a missed coverage threshold only in their output. */
const MISSED_COVERAGE =
  /ERROR: Coverage for .* does not meet|Jest: .*overage .*(not met|does not meet)|% \w+ coverage does not meet threshold/;
/** Bun's JUnit file leaves out a file that does not load, and an error between tests. Its console names the file. */
const ERROR_IN_FILE = /^(?:::group::)?(\S.*):\n\n# Unhandled error between tests/gm;
const WORST_FIRST: TestStatus[] = ['failed', 'passed', 'skipped'];

/** Every Node process of the command loads the hook, and each one that turns out to be a runner leaves a record. */
export function listen(probe: Probe): ReadResults {
  const { scratch, env } = probe;
  const loader = join(scratch, 'node-hook.cjs');
  const settings: HookSettings = { loader, flag: `--require ${JSON.stringify(loader)}`, folder: join(scratch, 'node') };
  fs.ensureDirSync(settings.folder);
  // The settings travel in a file, because turbo passes NODE_OPTIONS on to its tasks and drops unknown variables.
  const hook = JSON.stringify(packagePath('dist/cli/node-hook.cjs'));
  fs.writeFileSync(loader, `module.exports = require(${hook}).install(${JSON.stringify(settings)});\n`);
  Object.assign(env, {
    NODE_OPTIONS: `${env.NODE_OPTIONS ?? ''} ${settings.flag}`.trim(),
    TURBO_FORCE: 'true',
    // From a git worktree, turbo would write to the main checkout's cache.
    TURBO_CACHE_DIR: join(scratch, 'turbo'),
    NX_SKIP_NX_CACHE: 'true',
    NX_DAEMON: 'false',
  });
  const bunRuns = shim(probe, 'bun', bunShim(settings.flag));

  return (output) => {
    const records: RunnerRecord[] = listDir(settings.folder).flatMap(
      (name) => fs.readJsonSync(join(settings.folder, name), { throws: false }) ?? [],
    );
    if (bunRuns) records.push(...listDir(bunRuns).map((run) => readBun(join(bunRuns, run), output)));
    if (records.length === 0) return undefined;
    const top = fs.realpathSync(probe.top);
    const errors = records
      .flatMap((record) => record.errors)
      .map(({ file, problem }) => portable(file ? `${posixRelative(top, file)}: ${problem}` : problem, top));
    if (MISSED_COVERAGE.test(output)) errors.push('coverage is below its threshold');
    return { tests: resultsOf(records, top), errors: [...new Set(errors)].sort() };
  };
}

const portable = (text: string, top: string): string => stripVTControlCharacters(text).replaceAll(`${top}/`, '');

/** Tests that share a name in one run of a file are numbered. A test that ran several times keeps its worst status. */
function resultsOf(records: RunnerRecord[], top: string): TestResult[] {
  const results = new Map<string, TestResult>();
  for (const { tests, project } of records.flatMap((record) => record.runs)) {
    const counts = new Map<string, number>();
    for (const { file: path, names, status } of tests) {
      const file = posixRelative(top, path);
      const name = portable([file, ...names].join(' > '), top) + (project ? ` [${project}]` : '');
      const count = (counts.get(name) ?? 0) + 1;
      counts.set(name, count);
      const id = count > 1 ? `${name} (${count})` : name;
      const known = results.get(id)?.status ?? 'skipped';
      if (WORST_FIRST.indexOf(status) <= WORST_FIRST.indexOf(known)) results.set(id, { id, status, file });
    }
  }
  return [...results.values()];
}

/** Bun loads no Node hook, so it is asked for a JUnit report. If NODE_OPTIONS lacks the hook's flag, a test started Bun. */
const bunShim = (flag: string): string => `flag=${quote(flag)}
[[ $1 == test && $NODE_OPTIONS == *"$flag"* && $* != *--reporter-outfile* ]] || exec "$real" "$@"
run=$reports/$$
mkdir -p "$run" && pwd -P > "$run/cwd"
shift
NODE_OPTIONS=\${NODE_OPTIONS/"$flag"/} exec "$real" test --reporter=junit --reporter-outfile="$run/junit.xml" "$@"`;

function readBun(folder: string, output: string): RunnerRecord {
  const cwd = fs.readFileSync(join(folder, 'cwd'), 'utf8').trimEnd();
  const xml = readTextIfPresent(join(folder, 'junit.xml'));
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
  if (!xml && !foundNoTest && errors.length === 0) errors.push({ problem: endedEarly('bun test') });
  return { runs: [{ tests }], errors };
}

import { join, posix } from 'node:path';
import { join as shellWords } from 'shlex';
import { isFile } from '../system/files.js';
import { packagePath } from '../system/paths.js';
import type { Ecosystem, TestReport, TestStatus } from './ecosystem.js';
import { mergeRuns, readReports } from './results/reports.js';
import { LEAVE_SHIMS, shim } from './shim.js';

const STATUSES: Record<string, TestStatus> = { pass: 'passed', fail: 'failed', skip: 'skipped' };

/** GOFLAGS cannot carry these flags: a Makefile often hands that variable to `go build`, which refuses them. */
const SHIM = `${LEAVE_SHIMS}
given=("$@") command=() flags=() is_test= is_past_flags=
# Go takes -C only as its first flag, before or after the subcommand.
while :; do
  case $1 in
    -C) command+=("$1" "$2"); shift; shift ;;
    -C=*) command+=("$1"); shift ;;
    test) [ -z "$is_test" ] || break; is_test=1; command+=("$1"); shift ;;
    *) break ;;
  esac
done
[ -n "$is_test" ] || exec "$real" "\${given[@]}"
command=("$real" "\${command[@]}" -count=1)
[ -z "$RALPHSS_IN_TEST" ] || exec "\${command[@]}" "$@"
export RALPHSS_IN_TEST=1
print=(env NODE_OPTIONS= ${shellWords([process.execPath, packagePath('probes/go-output.mjs')])} "$@")
for arg in "$@" $GOFLAGS; do
  case \${arg/#--/-} in
    -json | -json=true) print=(cat) ;;
    -c | -n | -h | -help | -list | -list=* | -bench | -bench=* | -fuzz | -fuzz=*) exec "\${command[@]}" "$@" ;;
  esac
done
# A -v would turn off the markers by which Go tells its own lines from those that a test prints.
for arg; do
  [ "$arg" != -args ] || is_past_flags=1
  [[ $arg == -v && -z $is_past_flags && $print != cat ]] || flags+=("$arg")
done
log=$(mktemp "$reports"/XXXXXX)
"\${command[@]}" -json "\${flags[@]}" | tee "$log" | "\${print[@]}"
exit "\${PIPESTATUS[0]}"`;

export const go: Ecosystem = {
  recognise({ has, read }) {
    if (!has('go.mod') && !has('go.work')) return undefined;
    // `./...` stops at the edge of a module, so each module of a workspace is named.
    const used = [...read('go.work').matchAll(/^\s*(?:use\s+)?"?(\.|(?:\.\/)?\w[\w./-]*)"?\s*(?:\/\/.*)?$/gm)];
    const modules = used.length > 0 ? used.map(([, path = '']) => path) : ['.'];
    const all = modules.map((path) => `./${posix.join(path, '...')}`).join(' ');
    const manifests = modules.flatMap((path) => [`${path}/go.mod`, `${path}/go.sum`]);
    return {
      name: 'Go',
      build: `go build ${all}`,
      lint: `go vet ${all}`,
      test: `go test ${all}`,
      testOnly(paths) {
        const folders = paths.flatMap((path) => /^(|.*?\/)(?:testdata\/|[^/]*_test\.go$)/.exec(path)?.[1] ?? []);
        const packages = new Set(folders.map((folder) => `./${folder}`.slice(0, -1)));
        return packages.size > 0 ? `go test ${shellWords([...packages])}` : undefined;
      },
      packages: {
        // Unlike `go mod download`, this command never repairs go.sum.
        install: `go list -buildvcs=false -deps -test ${all} >/dev/null`,
        declared: ['go.work', 'go.work.sum', ...manifests].map(read).join('\n'),
      },
    };
  },
  manifestPaths: /(^|\/)go\.mod$/,
  testPaths: /_test\.go$|(^|\/)testdata\//,
  isPackageFolder: (top, path) => /(^|\/)vendor\/?$/.test(path) && isFile(join(top, path, 'modules.txt')),
  localSettings: /(^|\/)go\.work(\.sum)?$/,

  listen(probe) {
    const logs = shim(probe, 'go', SHIM);
    if (!logs) return undefined;
    return () => {
      const texts = readReports(logs);
      return texts.length > 0 ? mergeRuns(texts.flatMap(readLog)) : undefined;
    };
  },
};

/** An event of `go test -json`, as `go doc test2json` describes it. */
interface GoEvent {
  Action: string;
  Package?: string;
  Test?: string;
  Output?: string;
}

function readLog(log: string): TestReport[] {
  if (!log) return [{ tests: [], errors: ['go test could not load any package'] }];
  const packages = new Map<string, GoEvent[]>();
  for (const line of log.match(/^\{".*\}$/gm) ?? []) {
    const event = JSON.parse(line) as GoEvent;
    if (event.Package) packages.get(event.Package)?.push(event) ?? packages.set(event.Package, [event]);
  }
  // Before Go 1.24 this line is plain text, and since then it is the output of an event.
  const unbuilt = [...log.matchAll(/(?:^FAIL\t|"Output":"FAIL\\t)(\S+) \[(?:build|setup) failed\]/gm)];
  for (const [, name = ''] of unbuilt) packages.delete(name);
  return [
    { tests: [], errors: unbuilt.map(([, name]) => `${name} does not compile`) },
    ...[...packages].map(([name, events]) => readPackage(name, events)),
  ];
}

function readPackage(name: string, events: GoEvent[]): TestReport {
  const [statuses, running] = [new Map<string, TestStatus>(), new Set<string>()];
  for (const { Action: action, Test: test } of events) {
    const status = STATUSES[action];
    if (!test) continue;
    if (action === 'run') running.add(test);
    if (status) running.delete(test);
    // With -count=2 a test has two results.
    if (status && statuses.get(test) !== 'failed') statuses.set(test, status);
  }
  for (const test of running) statuses.set(test, 'failed');
  const failed = [...statuses.keys()].filter((test) => statuses.get(test) === 'failed');
  // A parent test fails with any of its subtests, so it is left out. Otherwise one subtest that already failed before
  // the change would excuse new failures in the others.
  const tests = [...statuses]
    .filter(([test]) => !failed.some((other) => other.startsWith(`${test}/`)))
    .map(([test, status]) => ({ id: `${name} ${test}`, status }));

  const outcome = events.findLast(({ Action: action, Test: test }) => !test && STATUSES[action])?.Action;
  // A test binary prints this line after its last test, and so not after a panic or an early os.Exit.
  const ranToEnd = events.some(({ Test: test, Output: output }) => !test && /(^|\n)(PASS|FAIL)\n$/.test(output ?? ''));
  const hasNoTestFiles = outcome === 'skip' || events.some(({ Output: output }) => /^\t\S+\t\t/.test(output ?? ''));
  if (!ranToEnd && !hasNoTestFiles) return { tests, errors: [`${name} ended before its tests did`] };
  return { tests, errors: outcome === 'fail' && failed.length === 0 ? [`${name} failed outside its tests`] : [] };
}

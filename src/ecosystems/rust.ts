import { basename, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import fs from 'fs-extra';
import { quote } from 'shlex';
import { globSync } from 'tinyglobby';
import { listDir } from '../system/files.js';
import { isInside, posixRelative, treeTop } from '../system/paths.js';
import type { Ecosystem, TestReport, TestStatus } from './ecosystem.js';
import { sectionGraft } from './graft.js';
import { readJunit } from './results/junit.js';
import { joinReports, mergeRuns, type Sighting } from './results/reports.js';
import { LEAVE_SHIMS, shim } from './shim.js';

const TEST_MODULES =
  /(?:^#\[cfg\((?:all\()?test\b.*\r?\n(?:#.*\r?\n)*(?:pub\S* )?mod \w+ \{\r?\n[\s\S]*?^\}(?:\r?\n)*)+/m;
const DEPENDENCY_SECTION = /^\[.*(?:dependencies|patch|features).*\].*\n(?:(?!\[).*\n?)*/gm;
const STATUSES: Record<string, TestStatus> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };

/** With -q, Cargo names no passing test. So Cargo runs without -q, and awk shortens the output as -q would. */
const SHORTEN = String.raw`
/^ +(Compiling|Finished|Running|Doc-tests|Downloading|Downloaded|Updating|Locking|Blocking) / { next }
/^running [0-9]+ test/ { total = $2; seen = dots = 0 }
seen < total && /^test .* \.\.\. (ok|ignored)/ { printf "%s", (/\.\.\. ok/ ? "." : "i"); seen++; dots++; next }
seen < total && /^test .* \.\.\. FAILED/ { if (dots) print " " seen "/" total; seen++; dots = 0; sub(/^test /, ""); sub(/\.\.\. F/, "--- F") }
{ print }`;

/** Cargo's JSON says which file each binary is from. Results come from libtest's text, its only stable format. */
const SHIM = `${LEAVE_SHIMS}
[ -z "$RALPHSS_IN_TEST" ] || exec "$real" "$@"
before=() after=() subcommand= previous= added=(--no-fail-fast --message-format=json-render-diagnostics) print=(cat)
for arg; do
  case $arg in
    --no-run | --list | -h | --help | --message-format*) exec "$real" "$@" ;;
    --no-fail-fast) ;;
    -q | --quiet) print=(awk ${quote(SHORTEN)}) ;;
    *) if [ -n "$subcommand" ]; then after+=("$arg"); continue; fi
      case $previous in --color | --config | -C | -Z) ;; *) [[ $arg == [-+]* ]] || subcommand=$arg ;; esac
      before+=("$arg") previous=$arg ;;
  esac
done
case "$subcommand \${after[0]}" in "test "* | "t "* | "nextest run" | "nextest r") ;; *) exec "$real" "$@" ;; esac
export RALPHSS_IN_TEST=1 CARGO_TERM_QUIET=false
run=$(mktemp -d "$reports"/XXXXXX)
if [ "$subcommand" = nextest ]; then
  printf '[profile.default]\\nfail-fast = false\\njunit.path = "%s"\\n' "$run/junit.xml" >"$run/nextest.toml"
  until [ "$1" = nextest ]; do shift; done
  shift 2
  { "$real" "\${before[@]}" run --tool-config-file "ralphss:$run/nextest.toml" "$@" 2>&1 >&3 | tee "$run/log" >&2
    exit "\${PIPESTATUS[0]}"; } 3>&1
fi
"$real" "\${before[@]}" "\${added[@]}" "\${after[@]}" 2>&1 | tee "$run/log" |
  grep -av --line-buffered '^{"reason":"' | "\${print[@]}"
exit "\${PIPESTATUS[0]}"`;

export const rust: Ecosystem = {
  recognise({ dir, has, read }) {
    if (!has('Cargo.toml')) return undefined;
    const manifest = read('Cargo.toml');
    const isWorkspace = /^\[workspace[\].]/m.test(manifest);
    // In a workspace whose root is a package too, Cargo takes that package alone.
    const isRootOnly =
      /^\[package\]/m.test(manifest) && /^members/m.test(manifest) && !/^default-members/m.test(manifest);
    const scope = isRootOnly ? ' --workspace' : '';
    const manifests = isWorkspace
      ? globSync('**/Cargo.toml', { cwd: dir, ignore: ['**/{target,node_modules}'], deep: 4 })
      : ['Cargo.toml'];
    const dependencies = manifests.sort().map((path) => read(path).match(DEPENDENCY_SECTION));
    return {
      name: 'Cargo',
      build: `cargo build${scope}`,
      lint: `cargo clippy${scope}`,
      test: `cargo test${scope}`,
      testOnly(paths) {
        const names = paths.map((path) => /(?:^|\/)tests\/([\w-]+)(?:\/main)?\.rs$/.exec(path)?.[1]);
        const isSelectable = names.length > 0 && names.every(Boolean);
        return isSelectable ? [`cargo test${scope}`, ...new Set(names)].join(' --test ') : undefined;
      },
      ...(has('Cargo.lock') && {
        packages: { install: 'cargo fetch --locked', declared: JSON.stringify([read('Cargo.lock'), dependencies]) },
      }),
    };
  },
  manifestPaths: /(^|\/)Cargo\.toml$/,
  testPaths: /(^|\/|_)tests?\.rs$/,
  setUpPaths: /(^|\/)nextest\.toml$/,
  inlineTestPaths: /\.rs$/,
  graftFor: (path) => (path.endsWith('.rs') ? sectionGraft(TEST_MODULES) : undefined),
  localSettings: /(^|\/)\.cargo(\/(config(\.toml)?)?)?$/,
  keptBuilds: ['/target/'],

  activate(dir, env) {
    // Cargo goes by file times, so two checkouts must not share a build.
    const top = treeTop(dir);
    for (const name of ['CARGO_TARGET_DIR', 'CARGO_BUILD_TARGET_DIR', 'CARGO_BUILD_BUILD_DIR'])
      if (env[name]?.startsWith('/') && !isInside(top, env[name])) delete env[name];
  },

  listen(probe) {
    const logs = shim(probe, 'cargo', SHIM);
    if (!logs) return undefined;
    return () => {
      const reports = listDir(logs).flatMap((run) => readRun(join(logs, run), fs.realpathSync(probe.top)) ?? []);
      return reports.length > 0 ? mergeRuns(reports) : undefined;
    };
  },
};

interface Artifact {
  executable: string | null;
  target: { name: string; src_path: string };
}

function readRun(folder: string, top: string): TestReport | undefined {
  const names = listDir(folder);
  const read = (name: string): string => (names.includes(name) ? fs.readFileSync(join(folder, name), 'utf8') : '');
  const log = stripVTControlCharacters(read('log'));
  // The tests have not started until the build has finished, so none of their output is in this part.
  const [build = '', ...rest] = log.split(/^ +Finished .*/m);
  const unbuilt = [
    ...build.matchAll(/^error: (?:could not compile|failed to run custom build command for) `([\w-]+)/gm),
  ];
  if (unbuilt.length > 0) return { tests: [], errors: unbuilt.map(([, name]) => `${name} does not compile`) };
  if (rest.length === 0) return { tests: [], errors: ['Cargo could not build the tests'] };

  if (names.includes('nextest.toml')) {
    // If the project configures a JUnit file for nextest, that setting wins, and this report is never written.
    if (!names.includes('junit.xml')) return undefined;
    const cases = readJunit(read('junit.xml'));
    return {
      tests: cases.map(({ attributes: { classname, name }, status }) => ({ id: `${classname} ${name}`, status })),
      errors: [],
    };
  }

  const sources = new Map<string, string>();
  for (const line of build.match(/^\{"reason":"compiler-artifact".*/gm) ?? []) {
    const { executable, target } = JSON.parse(line) as Artifact;
    if (executable) sources.set(basename(executable), posixRelative(top, target.src_path));
    else sources.set(target.name.replaceAll('-', '_'), `the doc tests of ${target.name}`);
  }
  // A heading that names no binary of this build comes from a Cargo that a test has started.
  const binaries: { source: string; lines: string[] }[] = [];
  for (const line of rest.join('').split('\n')) {
    const heading = /(?:^| {3})(?:Running .*\/([\w-]+-[\da-f]{16})|Doc-tests (\S+))/.exec(line);
    const source = sources.get(heading?.[1] ?? heading?.[2] ?? '');
    if (source) binaries.push({ source, lines: [] });
    else binaries.at(-1)?.lines.push(line);
  }
  return joinReports(binaries.map(({ source, lines }) => readBinary(source, lines)));
}

function readBinary(source: string, lines: string[]): TestReport {
  const statuses = new Map<string, TestStatus | undefined>();
  const file = source.endsWith('.rs') ? source : undefined;
  // A depth above 1 means that the output comes from a runner that a test has started.
  let [depth, hasHarness, isPastTests, hasFailed] = [0, false, false, false];
  let failures: string[] = [];
  for (const line of lines) {
    if (/^running \d+ tests?$/.test(line) && ++depth === 1) [hasHarness, isPastTests, failures] = [true, false, []];
    if (depth === 0 && /^error: (doc)?test failed/.test(line)) hasFailed = true;
    if (depth === 1) {
      const [, name, word = ''] = /test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (\w*)/.exec(line) ?? [];
      if (name && !isPastTests) statuses.set(name, STATUSES[word]);
      // The first such heading is above what the tests printed, and the last is above their names.
      if (/^(failures|successes):$/.test(line)) [isPastTests, failures] = [true, []];
      else if (isPastTests && line.startsWith('    ')) failures.push(line.trim());
    }
    if (line.startsWith('test result: ') && depth > 0 && --depth === 0)
      // Where a test prints in the middle of its line, only the list of failures tells its status.
      for (const [name, status] of statuses)
        statuses.set(name, status ?? (line.includes('FAILED') && failures.includes(name) ? 'failed' : 'passed'));
  }
  if (!hasHarness) return { tests: [{ id: source, status: hasFailed ? 'failed' : 'passed', file }], errors: [] };

  const tests = [...statuses].map(([name, status = 'failed']): Sighting => {
    const [, id = name, place] = /^(.*?) (?:- )?\(line (\d+)\)$/.exec(name) ?? [];
    return file ? { id: `${file} ${name}`, status, file } : { id, status, place, file: id.split(' - ')[0] };
  });
  if (depth > 0) return { tests, errors: [`${source} ended before its tests did`] };
  const isExplained = !hasFailed || tests.some(({ status }) => status === 'failed');
  return { tests, errors: isExplained ? [] : [`${source} failed outside its tests`] };
}

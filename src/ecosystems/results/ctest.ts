import type { Probe, ReadResults, TestReport, TestStatus } from '../ecosystem.js';
import { shim } from '../shim.js';
import { readJunit } from './junit.js';
import { isWholeReport, readReports } from './reports.js';

const BUILD_FAILED = 'CMake could not configure or build the project';
const notRun = (id: string): string => `CTest could not start ${id}: its program or a file that it needs is missing`;

/** CTest's JUnit calls a test skipped when the test could not start, though CTest itself counts that as a failure. */
function fromJunit(reports: string[]): TestReport {
  const report: TestReport = { tests: [], errors: [] };
  for (const { attributes, status, reason } of reports.flatMap(readJunit)) {
    const id = attributes.name ?? '';
    const couldNotStart = status === 'skipped' && !reason.message?.startsWith('SKIP_');
    report.tests.push({ id, status: couldNotStart ? 'failed' : attributes.status === 'disabled' ? 'skipped' : status });
    if (couldNotStart) report.errors.push(notRun(id));
  }
  return report;
}

/**
 * A build's own `test` target starts CTest by its full path, so no flag reaches it, and CTest's log file says "Test
 * Passed" of a test that never ran. The progress lines are the only true record of such a run.
 */
function fromProgressLines(output: string): TestReport {
  const lines = [...output.matchAll(/^ *\d+\/\d+ Test +#\d+: (.+?) \.+ *(?:\*\*\*)?(\w.*?) +[\d.]+ sec/gm)];
  const statusOf = (result = ''): TestStatus =>
    result === 'Passed' ? 'passed' : /Skipped|Disabled/.test(result) ? 'skipped' : 'failed';
  const hasEnded = /^(\d+% tests passed|No tests were found|No test configuration file)/m.test(output);
  return {
    tests: lines.map(([, id = '', result]) => ({ id, status: statusOf(result) })),
    errors: [
      ...lines.flatMap(([, id = '', result]) => (result === 'Not Run' ? notRun(id) : [])),
      ...(hasEnded ? [] : ['CTest ended before its tests did']),
    ],
  };
}

export function listenToCtest(probe: Probe): ReadResults | undefined {
  // A test may itself run CTest or CMake, and expect it to fail. The variable keeps such runs out of the results.
  const ctest = `[ -z "$RALPHSS_IN_CTEST" ] || exec "$real" "$@"
export RALPHSS_IN_CTEST=1
case " $* " in *" -N "* | *" -S"* | *" --"@(output-junit|show-only|version|help|list-|print-|build-and-test|script)*) exec "$real" "$@" ;; esac
exec "$real" --output-junit "$(mktemp "$reports"/XXXXXX)" "$@"`;
  const cmake = `case "$RALPHSS_IN_CTEST$1" in 1* | -E | -P) exec "$real" "$@" ;; esac
"$real" "$@" && exit
code=$?
: > "$reports/failed"
exit $code`;
  const folder = shim(probe, 'ctest', `shopt -s extglob\n${ctest}`);
  const failures = folder && shim(probe, 'cmake', cmake);
  if (!failures) return undefined;
  return (output) => {
    const [reports, hasFailed] = [readReports(folder), readReports(failures).length > 0];
    // `ctest -N` prints the same heading, and then only lists the tests.
    const starts = output.match(/^Test project .*\n(?! +Test +#|\nTotal Tests)/gm)?.length ?? 0;
    if (starts + reports.length === 0) return hasFailed ? { tests: [], errors: [BUILD_FAILED] } : undefined;
    const report =
      reports.length >= starts && reports.every(isWholeReport) ? fromJunit(reports) : fromProgressLines(output);
    // `cmake --build . --target test` also fails when a test does.
    if (hasFailed && reports.length >= starts) report.errors.push(BUILD_FAILED);
    return report;
  };
}

import { Parser, type Result } from 'tap-parser';
import type { TestReport, TestResult } from '../ecosystem.js';

/** Nothing unless the output has a TAP plan, such as `1..3`. */
export function readTap(output: string): TestReport | undefined {
  if (!/^1\.\.\d+/m.test(output)) return undefined;
  const report: TestReport = { tests: [], errors: [] };
  const statusOf = ({ ok, skip, todo }: Result): TestResult['status'] =>
    skip || todo ? 'skipped' : ok ? 'passed' : 'failed';
  const parser = new Parser();
  parser.on('result', (result: Result) => report.tests.push({ id: result.fullname, status: statusOf(result) }));
  parser.on('bailout', () => report.errors.push('the test runner bailed out'));
  parser.end(output);
  return report;
}

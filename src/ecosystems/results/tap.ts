import { Parser, type Result } from 'tap-parser';
import type { TestReport, TestResult } from '../ecosystem.js';
import { mergeSightings, type Sighting } from './reports.js';

/** Undefined unless the output has a TAP plan, such as `1..3`. */
export function readTap(output: string): TestReport | undefined {
  if (!/^1\.\.\d+/m.test(output)) return undefined;
  const [sightings, errors]: [Sighting[], string[]] = [[], []];
  const statusOf = ({ ok, skip, todo }: Result): TestResult['status'] =>
    skip || todo ? 'skipped' : ok ? 'passed' : 'failed';
  const parser = new Parser();
  // Tape names a test only in a comment, and gives most of its assertions the same few names.
  let tapeTest = '';
  if (/^# tests \d+\r?\n# pass {2}\d+/m.test(output))
    parser.on('comment', (comment: string) => {
      tapeTest = `${comment.replace(/^# /, '').trim()} > `;
    });
  parser.on('result', (result: Result) =>
    sightings.push({ id: tapeTest + result.fullname, status: statusOf(result), place: String(sightings.length) }),
  );
  parser.on('bailout', () => errors.push('the test runner bailed out'));
  parser.end(output);
  return { tests: mergeSightings(sightings), errors };
}

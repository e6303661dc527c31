// Reads and joins what test runners report.

import { join } from 'node:path';
import fs from 'fs-extra';
import { listDir, unlessMissing } from '../../system/files.js';
import type { Probe, ReadResults, TestReport, TestResult } from '../ecosystem.js';

/** One mention of a test by a runner. Some runners mention a test twice, or give two tests the same name. */
export interface Sighting extends TestResult {
  /** The test's position, which orders and tells apart tests that have the same name. */
  place?: string;
  /** The id of the test that this is a subtest of. */
  parent?: string;
}

/** One result for each test. A test that is seen twice, as for its body and its teardown, has the worse status. */
export function mergeSightings(sightings: readonly Sighting[]): TestResult[] {
  const severity = ['passed', 'skipped', 'failed'];
  const failedThroughSubtests = new Set(sightings.map(({ parent, status }) => status === 'failed' && parent));
  const places = new Map<string, Map<string | undefined, number>>();
  const results = new Map<string, TestResult>();
  const order = new Intl.Collator('en', { numeric: true });
  const inOrder = sightings.toSorted((a, b) => order.compare(a.place ?? '', b.place ?? ''));
  for (const { id: name, status, file, place } of inOrder) {
    if (status === 'passed' && failedThroughSubtests.has(name)) continue;
    const known = places.get(name) ?? new Map<string | undefined, number>();
    const number = known.get(place) ?? known.size + 1;
    places.set(name, known.set(place, number));
    const id = number > 1 ? `${name} #${number}` : name;
    if (severity.indexOf(status) > severity.indexOf(results.get(id)?.status ?? ''))
      results.set(id, { id, status, ...(file && !file.startsWith('/') && { file }) });
  }
  return [...results.values()];
}

export const joinReports = (reports: readonly TestReport[]): TestReport => ({
  tests: reports.flatMap(({ tests }) => tests),
  errors: reports.flatMap(({ errors }) => errors),
});

/** Joins the reports of runs that may overlap, so that each test and each error is listed once. */
export function mergeRuns(reports: readonly TestReport[]): TestReport {
  const { tests, errors } = joinReports(reports);
  return { tests: mergeSightings(tests), errors: [...new Set(errors)].sort() };
}

/** The text of each file in a folder that runners report to. */
export const readReports = (folder: string): string[] =>
  listDir(folder).map((name) => fs.readFileSync(join(folder, name), 'utf8'));

/** A runner that dies leaves its report empty or cut short, and the XML parser would accept both without an error. */
export const isWholeReport = (xml: string): boolean =>
  /(<\/(testsuites?|TestRun)>|<testsuites?\b[^<]*\/>)\s*$/.test(xml);

type ReporterEvent = Sighting | { started: string } | { finished: string } | { error: string };

/** Reads results from a reporter in `probes/`, which appends JSON lines to the file that `variable` names. */
export function listenForEvents({ top, scratch, env }: Probe, variable: string): ReadResults {
  const [file, checkout] = [join(scratch, variable), fs.realpathSync(top)];
  Object.assign(env, { [variable]: file, RALPHSS_CHECKOUT: checkout });
  // A runner sets this for its tests, so that the runners which they start report nothing.
  delete env.RALPHSS_IN_TEST;
  const stable = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replaceAll(`${checkout}/`, '').replace(/(?<=at |:)0x[\da-f]{6,}/g, '0x') : value;
  return () => {
    const lines = unlessMissing(() => fs.readFileSync(file, 'utf8'))?.match(/^\{.*\}$/gm);
    if (!lines) return undefined;
    const events = lines.map((line) => JSON.parse(line, stable) as ReporterEvent);
    const unfinished: string[] = [];
    for (const event of events) {
      if ('started' in event) unfinished.push(event.started);
      if ('finished' in event) unfinished.splice(unfinished.indexOf(event.finished), 1);
    }
    const errors = [
      ...events.flatMap((event) => ('error' in event ? event.error : [])),
      ...unfinished.map((runner) => `${runner} ended before its tests did`),
    ];
    return { tests: mergeSightings(events.filter((event) => 'id' in event)), errors: [...new Set(errors)] };
  };
}

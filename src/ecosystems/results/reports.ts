import { join } from 'node:path';
import fs from 'fs-extra';
import { listDir } from '../../system/files.js';
import type { TestReport } from '../ecosystem.js';
import { mergeSightings } from './sightings.js';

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

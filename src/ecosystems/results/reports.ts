import { join } from 'node:path';
import fs from 'fs-extra';
import { listDir } from '../../system/files.js';

/** The text of each file in a folder that runners report to. */
export const readReports = (folder: string): string[] =>
  listDir(folder).map((name) => fs.readFileSync(join(folder, name), 'utf8'));

/** A runner that dies leaves its report empty or cut short, and the XML parser would accept either. */
export const isWholeReport = (xml: string): boolean =>
  /(<\/(testsuites?|TestRun)>|<testsuites?\b[^<]*\/>)\s*$/.test(xml);

import { join } from 'node:path';
import fs from 'fs-extra';
import type { Job } from '../job/job.js';
import { traitsOf } from '../job/kinds.js';
import { type Shelf, shelfDir } from '../job/layout.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { isInside, OWN_BIN, posixRelative } from '../system/paths.js';
import { hashOf } from '../system/text.js';
import type { Source } from './source.js';

export interface DraftFile {
  /** Relative to the job's folder. */
  path: string;
  template: string;
  data: object;
  executable?: boolean;
}

/** A job that is fully worked out and not yet written. */
export interface Draft {
  root: string;
  dir: string;
  kind: Job['kind'];
  title: string;
  files: DraftFile[];
  warnings: string[];
}

export function jobDirFor(root: string, shelf: Shelf, name: string): string {
  return join(shelfDir(root, shelf), name);
}

/** How a job remembers the file that it came from. */
export function sourceRecord(root: string, { path, url, text }: Source): Job['source'] {
  if (!path) return url ? { path: url, hash: hashOf(text) } : undefined;
  const real = fs.existsSync(path) && fs.statSync(path).isFile() ? fs.realpathSync(path) : path;
  return { path: isInside(root, real) ? posixRelative(root, real) : real, hash: hashOf(text) };
}

export function runScript(title: string, kind: Job['kind']): DraftFile {
  return {
    path: 'run.sh',
    template: 'job/run.sh',
    data: { title, ownBin: OWN_BIN, isDiscussion: !traitsOf({ kind }).writes },
    executable: true,
  };
}

/** The data of the `job/job.toml` template that every kind of job shares. */
export function jobFileData(
  kind: Job['kind'],
  title: string,
  source: Job['source'],
  settings: WrittenSettings,
): object {
  return { kind, title, source, settings: Object.entries(settings).map(([key, value]) => ({ key, value })) };
}

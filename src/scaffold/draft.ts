import { join } from 'node:path';
import fs from 'fs-extra';
import type { Job } from '../job/job.js';
import { traitsOf } from '../job/kinds.js';
import { JOB_FILE, type Shelf, shelfDir } from '../job/layout.js';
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

/** What every kind of job has in its `job.toml`. Any other key is passed on to that file's template. */
interface JobFile<Kind> extends Record<string, unknown> {
  kind: Kind;
  title: string;
  source: Job['source'];
  settings: WrittenSettings;
}

/** Drafts a job with its `run.sh`, its `job.toml` and the other `files`. */
export function newDraft<Kind extends Job['kind']>(
  root: string,
  name: string,
  jobFile: JobFile<Kind>,
  files: DraftFile[] = [],
): Draft & { kind: Kind } {
  const { kind, title } = jobFile;
  const data = { ...jobFile, settings: Object.entries(jobFile.settings).map(([key, value]) => ({ key, value })) };
  const common = [runScript(title, kind), { path: JOB_FILE, template: 'job/job.toml', data }];
  return {
    root,
    dir: jobDirFor(root, traitsOf({ kind }).shelf, name),
    kind,
    title,
    files: [...common, ...files],
    warnings: [],
  };
}

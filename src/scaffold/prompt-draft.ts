import { basename, resolve } from 'node:path';
import fs from 'fs-extra';
import type { Job } from '../job/job.js';
import { traitsOf } from '../job/kinds.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import type { PromptPart, Step } from '../job/steps.js';
import { displayPath } from '../system/paths.js';
import { clip, hashOf, oneLine } from '../system/text.js';
import { type Draft, jobDirFor, newDraft } from './draft.js';
import { jobName, slugOf } from './name.js';

export interface PromptJobOptions {
  cwd: string;
  kind: 'prompt' | 'queue' | 'pipeline';
  name?: string;
  /** For a pipeline, the name of its file. */
  title?: string;
  prompt?: PromptPart[];
  steps?: Step[];
  settings: WrittenSettings;
}

export interface PromptDraft extends Draft {
  /** The job as it will be read, so that it can be checked and shown before it is written. */
  job: Job;
}

/** Drafts a job that has no plan, in a folder that does not exist yet. */
export function draftPromptJob(options: PromptJobOptions): PromptDraft {
  const { cwd, kind, name, prompt = [], steps = [], settings } = options;
  const { shelf, takesTasks, defaults } = traitsOf({ kind });
  const root = fs.realpathSync(cwd);
  const words = prompt.map((part) => ('text' in part ? part.text : basename(part.file, '.md'))).join(' ');
  const title = clip(oneLine(String(settings.label ?? options.title ?? words)), 80) || kind;
  const first = jobDirFor(root, shelf, jobName({}, title, name ?? (slugOf(title) || kind)));
  let dir = first;
  for (let count = 2; fs.existsSync(dir); count++) dir = `${first}-${count}`;
  // Running the same command again finds the job by this hash. A queue's hash leaves out its limits, which may change.
  const identity = takesTasks
    ? [[settings.watch ?? []].flat().map((folder) => displayPath(root, resolve(root, String(folder)))), settings.label]
    : settings;
  const source = { path: '', hash: hashOf(JSON.stringify([kind, name, prompt, steps, identity])) };
  const jobFile = { kind, title, source, settings, prompt, steps };
  const layer = { source: options.title ?? 'the command line', values: settings, defaults };
  const job: Job = {
    ...jobFile,
    dir,
    root,
    name: basename(dir),
    settings: layer,
    checks: [],
    manualChecks: [],
    phases: [],
    rounds: [],
    writePlan: false,
  };
  const isSecondQueue = takesTasks && dir !== first;
  const secondQueueWarning = `This is a new queue, which does not know what ${basename(first)} has finished. To continue the old queue instead, edit its job.toml.`;
  return { ...newDraft(root, job.name, jobFile), warnings: isSecondQueue ? [secondQueueWarning] : [], job };
}

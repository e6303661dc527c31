import type { Job } from './job.js';
import { JobState } from './journal/state.js';
import { withRemembered } from './settings/remembered.js';
import type { Settings, WrittenSettings } from './settings/setting-table.js';
import { resolveSettings } from './settings/settings.js';

/** The flags that a run of the job would have: those that are `given`, over those that the job remembers. */
export const flagsToday = (job: Job, given: WrittenSettings = {}): WrittenSettings =>
  withRemembered(job, JobState.read(job.dir).remembered, given);

export const settingsToday = (job: Job, given?: WrittenSettings): Settings =>
  resolveSettings({ root: job.root, flags: flagsToday(job, given), job: job.settings });

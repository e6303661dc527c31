import type { Lock } from '../job/control/lock.js';
import type { Job } from '../job/job.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Render } from '../job/templates.js';
import type { Clock } from '../system/clock.js';
import type { Workspace } from './evidence/workspace.js';
import type { Environment } from './turn/environment.js';

/** What one worker of a run needs to carry out a step, such as a turn, a gate or a commit, and to account for it. */
export interface StepContext extends Environment {
  job: Job;
  settings: Settings;
  state: JobState;
  recorder: Recorder;
  workspace: Workspace;
  lock: Pick<Lock, 'recordChild'>;
  /** The folder for plain copies of destroyed files. */
  copiesDir: string;
  render: Render;
  clock: Clock;
  signal: AbortSignal;
}

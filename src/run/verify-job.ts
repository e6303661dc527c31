import type { Job } from '../job/job.js';
import { MAIN } from '../job/journal/events.js';
import { JobState } from '../job/journal/state.js';
import { isPhaseDone } from '../job/phase-standing.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { settingsWhere } from '../job/settings/settings.js';
import type { Mode } from '../modes/mode.js';
import { verifyMode } from '../modes/plan/verify.js';

const PROOF_FLAGS = ['verify', 'setup', 'tests', 'proof', 'gate-timeout', 'sandbox', 'wrap'];

/** How to run a job so that it is only proven again, or why it has no proof to repeat. */
export function verification(job: Job, given: WrittenSettings = {}): { mode: Mode; flags: WrittenSettings } | string {
  const state = JobState.read(job.dir);
  const open = job.phases.find((phase) => !isPhaseDone(phase, state));
  if (open || (job.phases.length === 0 && !state.proofs.of(MAIN).proof))
    return `${job.name} has no proof to repeat: ${open ? `${open.name} is not finished. Run the job first` : 'it has no check that has passed'}.`;
  // The last run's flags that shaped the proof apply again. Flags for a branch, a pull request or notifications do not.
  const earlier = settingsWhere(state.run?.flags ?? {}, (key) => PROOF_FLAGS.includes(key));
  return { mode: verifyMode, flags: { ...earlier, ...given, pr: false } };
}

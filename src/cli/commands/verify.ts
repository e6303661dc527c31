import { MAIN } from '../../job/journal/events.js';
import { JobState } from '../../job/journal/state.js';
import { loadJob } from '../../job/load.js';
import { isPhaseDone } from '../../job/overview.js';
import { verifyMode } from '../../modes/plan/verify.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { type WatchOptions, watchRun } from '../launch/watch-run.js';
import { settingsIn } from '../setting-flags.js';

const PROOF_FLAGS = ['verify', 'setup', 'tests', 'proof', 'gate-timeout', 'sandbox', 'wrap'];

const verify: Handler<WatchOptions> = async ([wanted], options, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const state = JobState.read(job.dir);
  const open = job.phases.find((phase) => !isPhaseDone(phase, state));
  if (open || (job.phases.length === 0 && !state.phase(MAIN).proof)) {
    const why = open ? `${open.name} is not finished. Run the job first` : 'it has no check that has passed';
    console.error(`${job.name} has no proof to repeat: ${why}.`);
    return 1;
  }
  // What shaped the proof holds again. A branch, a pull request or a notice of the last run does not.
  const earlier = Object.entries(state.run?.flags ?? {}).filter(([key]) => PROOF_FLAGS.includes(key));
  const flags = { ...Object.fromEntries(earlier), ...settingsIn(options), pr: false };
  return watchRun(job, { ...options, flags, mode: verifyMode }, context);
};

export default verify;

import { JobState } from '../../job/journal/state.js';
import { approvePhase } from '../../run/changes/approve.js';
import { plural } from '../../system/text.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

const approve: Handler<object> = async ([phase = '', wanted], _options, context) => {
  const job = await pickJob(wanted, context);
  const before = JobState.read(job.dir);
  await approvePhase(job, phase);
  const { landing, warnings } = JobState.read(job.dir);
  const why = landing?.why ?? 'Work lands once it and all earlier work are verified or approved.';
  const where = landing?.waiting
    ? `Not on ${landing.onto} yet: ${plural(landing.waiting, 'commit')} on ${landing.from}. ${why}`
    : `Its work is on ${landing?.onto}.`;
  print([
    `${phase} is approved.`,
    ...(landing ? [where] : []),
    ...(landing?.why ? ['The next run lands it.'] : []),
    ...[...warnings].filter((warning) => !before.warnings.has(warning)),
  ]);
  return undefined;
};

export default approve;

import { loadJob } from '../../job/load.js';
import { UNSKIP } from '../../job/verdict.js';
import { skipWork } from '../../run/changes/ask.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickRunningJob } from '../dialogs/pick-job.js';

const skip: Handler<object> = async ([what = '', wanted], _options, context) => {
  const { phase, task, isQueued } = await skipWork(loadJob(await pickRunningJob(wanted, context)), what);
  const skipped = task ? `"${task}" of ${phase}` : phase;
  print([
    isQueued ? `${skipped} will be skipped after the current turn.` : `Skipped ${skipped}.`,
    `The job will not be called verified. ${UNSKIP}`,
  ]);
  return undefined;
};

export default skip;

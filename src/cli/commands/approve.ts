import { approvePhase } from '../../job/control/approve.js';
import { loadJob } from '../../job/load.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

const approve: Handler<object> = async ([phase = '', wanted], _options, context) => {
  await approvePhase(loadJob(await pickJob(wanted, context)), phase);
  print([`${phase} is approved.`]);
  return undefined;
};

export default approve;

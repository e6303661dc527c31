import { JobState } from '../../job/journal/state.js';
import { redoWork } from '../../run/changes/redo.js';
import { continueCommand } from '../../views/run-command.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

const redo: Handler<{ note?: string }> = async ([what = '', wanted], { note }, context) => {
  const job = await pickJob(wanted, context);
  const { phase, task } = await redoWork(job, what, note);
  print([
    {
      text: `${task ? `"${task}" of ${phase}` : phase} is open again, with your note. No commit was reverted.`,
      tone: 'good',
    },
    `Have it done with: ${continueCommand(job.dir, context.shellDir, JobState.read(job.dir))}`,
  ]);
  return undefined;
};
export default redo;

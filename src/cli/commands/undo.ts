import { JobState } from '../../job/journal/state.js';
import { builtOnWarning, undoWork } from '../../run/changes/undo.js';
import { formatCommit } from '../../system/git/history.js';
import { plural } from '../../system/text.js';
import { continueCommand } from '../../views/run-command.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { agrees } from '../dialogs/agree.js';
import { pickJob } from '../dialogs/pick-job.js';

interface Options {
  phase?: string;
  note?: string;
  dryRun?: boolean;
  yes?: boolean;
}

const undo: Handler<Options> = async ([wanted], { phase, note, dryRun, yes }, context) => {
  const job = await pickJob(wanted, context);
  const done = await undoWork(job, {
    phase,
    note,
    confirm(planned) {
      const { phase: name, isWhole, tasks, commits, branch } = planned;
      const warning = builtOnWarning(planned);
      print([
        { text: `To take back ${isWhole ? name : `the last task of ${name}`}:`, tone: 'bold' },
        ...commits.toReversed().map((commit) => `  Revert ${formatCommit(commit)}${branch ? ` (on ${branch})` : ''}`),
        ...tasks.map((task) => `  Untick "${task}"`),
        `  Withdraw the proof of ${name}`,
        ...(warning
          ? [{ text: `${warning} \`ralphss redo\` changes work with no revert.`, tone: 'warn' } as const]
          : []),
      ]);
      return !dryRun && agrees('Undo it?', yes, context);
    },
  });
  if (!done) {
    print(['Nothing was changed.']);
    return dryRun ? 0 : 1;
  }
  print([
    { text: `Undone, with ${plural(done.reverts.length, 'revert commit')}.`, tone: 'good' },
    `Have it done again with: ${continueCommand(job.dir, context.shellDir, JobState.read(job.dir))}`,
  ]);
  return undefined;
};

export default undo;

// What a person decides about a job: `answer`, `skip`, `redo`, `approve` and `undo`.

import { JobState } from '../../job/journal/state.js';
import { listJobs } from '../../job/listing.js';
import { loadJob } from '../../job/load.js';
import { describeQuestion, unansweredQuestions } from '../../job/questions.js';
import { isKeptApart } from '../../job/standing.js';
import { UNSKIP } from '../../job/verdict.js';
import { approvePhase } from '../../run/changes/approve.js';
import { answerQuestion, skipWork } from '../../run/changes/ask.js';
import { redoWork } from '../../run/changes/redo.js';
import { builtOnWarning, undoWork } from '../../run/changes/undo.js';
import { formatCommit } from '../../system/git/history.js';
import { clip, oneLine, plural } from '../../system/text.js';
import { continueCommand } from '../../views/run-command.js';
import { bold, good, print, warn } from '../../views/style.js';
import type { Handler } from '../context.js';
import { agrees } from '../dialogs/ask.js';
import { pickJob, pickRunningJob } from '../dialogs/pick-job.js';

export const answer: Handler<{ to?: string }> = async ([text = '', wanted], { to }, context) => {
  const [asking, another] =
    wanted === undefined ? listJobs(context.cwd).filter(({ overview }) => overview?.questions.length) : [];
  const job = loadJob(asking && !another ? asking : await pickRunningJob(wanted, context));
  const { question, isQueued } = await answerQuestion(job, text, to);
  const state = JobState.read(job.dir);
  print(
    good(`Answered question ${question.number}. ${describeQuestion(question)}`),
    unansweredQuestions(job, state).map((one) => `Still open: ${one.number}. ${describeQuestion(one)}`),
    isQueued
      ? 'The run takes it after the current turn.'
      : `Continue with: ${continueCommand(job.dir, context.shellDir, state)}`,
  );
};

export const skip: Handler<object> = async ([what = '', wanted], _options, context) => {
  const { phase, task, isQueued } = await skipWork(loadJob(await pickRunningJob(wanted, context)), what);
  const skipped = task ? `"${task}" of ${phase}` : phase;
  print(
    isQueued ? `${skipped} will be skipped after the current turn.` : `Skipped ${skipped}.`,
    `The job will not be called verified. ${UNSKIP}`,
  );
};

export const redo: Handler<{ note?: string }> = async ([what = '', wanted], { note }, context) => {
  const job = await pickJob(wanted, context);
  const { phase, task } = await redoWork(job, what, note);
  print(
    good(`${task ? `"${task}" of ${phase}` : phase} is open again, with your note. No commit was reverted.`),
    `Have it done with: ${continueCommand(job.dir, context.shellDir)}`,
  );
};

export const approve: Handler<object> = async ([phase = '', wanted], _options, context) => {
  const job = await pickJob(wanted, context);
  const before = JobState.read(job.dir);
  const name = await approvePhase(job, phase);
  const state = JobState.read(job.dir);
  const { landing, warnings } = state;
  const { stillPasses } = state.proofs.of(name).proof ?? {};
  const hasWork = state.phase(name).commits.length > 0 && (!stillPasses || stillPasses.result === 'held');
  const apart = isKeptApart(state, name) && `Its half-done work stays on ${state.worktrees.get(name)?.branch}.`;
  const why = landing?.why ?? 'Work lands once it and all earlier work are verified or approved.';
  const where = landing?.waiting
    ? `Not on ${landing.onto} yet: ${plural(landing.waiting, 'commit')} on ${landing.from}. ${why}`
    : hasWork && !apart && `Its work is on ${landing?.onto}.`;
  const newWarnings = [...warnings].filter((warning) => !before.warnings.has(warning));
  print(`${phase} is approved.`, apart, landing && where, !!landing?.why && 'The next run lands it.', newWarnings);
};

interface UndoOptions {
  phase?: string;
  note?: string;
  dryRun?: boolean;
  yes?: boolean;
}

export const undo: Handler<UndoOptions> = async ([wanted], { phase, note, dryRun, yes }, context) => {
  const job = await pickJob(wanted, context);
  const done = await undoWork(job, {
    phase,
    note,
    confirm(planned) {
      const { phase: name, isWhole, tasks, commits, branch, redoNote } = planned;
      const warning = builtOnWarning(planned);
      print(
        bold(`To take back ${isWhole ? name : `the last task of ${name}`}:`),
        commits.toReversed().map((commit) => `  Revert ${formatCommit(commit)}${branch ? ` (on ${branch})` : ''}`),
        redoNote ? `  Withdraw your note "${clip(oneLine(redoNote), 80)}"` : tasks.map((task) => `  Untick "${task}"`),
        `  Withdraw the proof of ${name}`,
        !!warning && warn(`${warning} \`ralphss redo\` changes work with no revert.`),
      );
      return !dryRun && agrees('Undo it?', yes, context);
    },
  });
  if (!done) {
    print('Nothing was changed.');
    return dryRun ? 0 : 1;
  }
  const isPlanned = !done.redoNote && loadJob(job).phases.some(({ name }) => name === done.phase);
  print(
    good(`Undone, with ${plural(done.reverts.length, 'revert commit')}.`),
    `${isPlanned ? 'Have it done again' : 'Continue'} with: ${continueCommand(job.dir, context.shellDir)}`,
  );
  return 0;
};

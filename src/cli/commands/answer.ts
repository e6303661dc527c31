import { JobState } from '../../job/journal/state.js';
import { listJobs } from '../../job/listing.js';
import { loadJob } from '../../job/load.js';
import { describeQuestion, unansweredQuestions } from '../../job/questions.js';
import { answerQuestion } from '../../run/changes/ask.js';
import { continueCommand } from '../../views/run-command.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickRunningJob } from '../dialogs/pick-job.js';

const answer: Handler<{ to?: string }> = async ([text = '', wanted], { to }, context) => {
  const [asking, another] =
    wanted === undefined ? listJobs(context.cwd).filter(({ overview }) => overview?.questions.length) : [];
  const job = loadJob(asking && !another ? asking : await pickRunningJob(wanted, context));
  const { question, isQueued } = await answerQuestion(job, text, to);
  const state = JobState.read(job.dir);
  const left = unansweredQuestions(job, state);
  print([
    { text: `Answered question ${question.number}. ${describeQuestion(question)}`, tone: 'good' },
    ...left.map((one) => `Still open: ${one.number}. ${describeQuestion(one)}`),
    isQueued
      ? 'The run takes it after the current turn.'
      : `Continue with: ${continueCommand(job.dir, context.shellDir, state)}`,
  ]);
  return undefined;
};

export default answer;

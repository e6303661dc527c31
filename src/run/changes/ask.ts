// What a person can ask of a job whether or not it is running.
import type { JobRequest, Message } from '../../job/control/inbox.js';
import { queuedMessages, queuedRequests, queueRequest, reviseMessage } from '../../job/control/inbox.js';
import type { Job, JobPlace } from '../../job/job.js';
import type { Question } from '../../job/journal/question.js';
import { JobState } from '../../job/journal/state.js';
import { isPhaseDone } from '../../job/phase-standing.js';
import { describeQuestion, unansweredQuestions } from '../../job/questions.js';
import { numberedTasks, phaseNamedBy, requireTask } from '../../job/tasks.js';
import { UserError } from '../../system/errors.js';
import { requirePerson, withIdleJob } from './idle-job.js';

/** Queues a request, and carries it out at once if the job is idle. Resolves to true if a run has yet to take it. */
async function submit(place: JobPlace, request: JobRequest): Promise<boolean> {
  queueRequest(place.dir, request);
  try {
    await withIdleJob(place, () => {});
    return false;
  } catch (error) {
    // The process that holds the lock will carry out the request, or else the next run will.
    if (error instanceof UserError) return true;
    throw error;
  }
}

export async function answerQuestion(
  job: Job,
  text: string,
  to?: number | string,
): Promise<{ question: Question; isQueued: boolean }> {
  requirePerson('answer a question');
  if (text.trim() === '' || text.includes('\0'))
    throw new UserError('The answer has no text.', 'Give one: `ralphss answer "use Postgres"`.');
  if (text.length > LONGEST_ANSWER)
    throw new UserError(
      `The answer has ${text.length} characters, and it would be repeated in every later prompt.`,
      `Keep it under ${LONGEST_ANSWER}, and name a file for the rest.`,
    );
  const open = unansweredQuestions(job, JobState.read(job.dir));
  if (open.length === 0)
    throw new UserError(`${job.name} has no open question.`, 'To tell the agent something, use `ralphss say`.');
  const [question, another] = open.filter(({ number }) => to === undefined || String(number) === String(to));
  if (!question || another) {
    const list = open.map((one) => `\n  ${one.number}. ${describeQuestion(one)}`).join('');
    throw new UserError(
      `${question ? 'Several questions are open' : `Question ${to} is not open. These are`}:${list}`,
      'Choose one with --to N.',
    );
  }
  return { question, isQueued: await submit(job, { type: 'answer', question, text: text.trim() }) };
}

const LONGEST_ANSWER = 20_000;

/** `what` is a phase's name, or a task's number or a unique part of its text. */
export async function skipWork(job: Job, what: string): Promise<{ phase: string; task?: string; isQueued: boolean }> {
  requirePerson('skip work');
  if (job.phases.length === 0)
    throw new UserError(`${job.name} has no phases or tasks to skip.`, 'Only a plan job has them.');
  const phase = phaseNamedBy(job, what);
  if (phase && isPhaseDone(phase, JobState.read(job.dir)))
    throw new UserError(
      `${phase.name} has ended already.`,
      `\`ralphss undo --phase ${phase.name}\` takes its work back.`,
    );
  if (phase) return { phase: phase.name, isQueued: await submit(job, { type: 'skip', phase: phase.name }) };
  const { number, text: task, phase: name } = requireTask(job, what);
  const nth = numberedTasks(job).filter(
    (other) => other.phase === name && other.text === task && other.number < number,
  ).length;
  return { phase: name, task, isQueued: await submit(job, { type: 'skip', phase: name, task, nth }) };
}

export interface ListedMessage extends Message {
  hasFired: boolean;
}

/**
 * The queued messages, and then the delivered ones, newest first. A lone message keeps its number when it is delivered.
 */
export function listMessages({ dir }: JobPlace, state: JobState = JobState.read(dir)): ListedMessage[] {
  const withdrawn = queuedRequests(dir).flatMap((request) => (request.type === 'withdraw' ? request.message : []));
  const standing = state.dialogue.standing.filter(({ id }) => !withdrawn.includes(id));
  return [
    ...queuedMessages(dir).map((message) => ({ ...message, hasFired: false })),
    ...standing.reverse().map(({ id, text }) => ({ id, text, hasFired: true })),
  ];
}

export async function withdrawMessage(place: JobPlace, id: string): Promise<void> {
  if (!listMessages(place).some((message) => message.id === id && message.hasFired))
    return reviseMessage(place.dir, id);
  requirePerson('withdraw a message');
  await submit(place, { type: 'withdraw', message: id });
}

// A parked task's question is open for as long as its box says so, which lets a person close it by hand too.

import { clip } from '../system/text.js';
import { tasksThatAre } from './checklist.js';
import { findTask } from './checklist-changes.js';
import { queuedRequests } from './control/inbox.js';
import type { Job } from './job.js';
import type { Ending } from './journal/ending.js';
import { FINAL, MAIN } from './journal/events.js';
import type { Question } from './journal/question.js';
import type { Reporter } from './journal/recorder.js';
import type { JobState } from './journal/state.js';

/** A parked task with no question in the journal gets the number that its question will have once it is recorded. */
export function openQuestions({ phases }: Pick<Job, 'phases'>, { dialogue }: Pick<JobState, 'dialogue'>): Question[] {
  const asked = [...dialogue.questions.values()].filter(({ answer }) => answer === undefined).reverse();
  const open: Question[] = dialogue
    .blocking()
    .filter(({ phase }) => phase === MAIN || phase === FINAL || phases.some(({ name }) => name === phase));
  let next = dialogue.questions.size + 1;
  for (const phase of phases) {
    const unmatched = tasksThatAre('parked', phase);
    const own = asked.filter((question) => question.phase === phase.name && question.task);
    const isExact = ({ task }: Question): number => Number(unmatched.some(({ text }) => text === task));
    for (const question of own.toSorted((a, b) => isExact(b) - isExact(a))) {
      const task = findTask(unmatched, question.task ?? '');
      if (!task) continue;
      unmatched.splice(unmatched.indexOf(task), 1);
      open.push({ ...question, task: task.text });
    }
    open.push(...unmatched.map(({ text }) => ({ number: next++, phase: phase.name, task: text })));
  }
  return open
    .map(({ number, phase, task, text }) => ({ number, phase, task, text }))
    .sort((a, b) => a.number - b.number);
}

/** Leaves out questions whose answer is already waiting in the inbox. */
export function unansweredQuestions(job: Pick<Job, 'dir' | 'phases'>, state: Pick<JobState, 'dialogue'>): Question[] {
  const answered = queuedRequests(job.dir).flatMap((request) =>
    request.type === 'answer' ? request.question.number : [],
  );
  return openQuestions(job, state).filter(({ number }) => !answered.includes(number));
}

export interface QuestionContext {
  job: Pick<Job, 'phases'>;
  state: Pick<JobState, 'dialogue'>;
  recorder: Pick<Reporter, 'emit'>;
}

export function recordQuestion(
  { state, recorder }: Omit<QuestionContext, 'job'>,
  question: Omit<Question, 'number'>,
): void {
  recorder.emit({ type: 'question', ...question, number: state.dialogue.questions.size + 1 });
}

/** Gives a question to each task that the plan or a person has parked. */
export function recordParkedTasks(context: QuestionContext): void {
  for (const question of openQuestions(context.job, context.state))
    if (!context.state.dialogue.questions.has(question.number)) recordQuestion(context, question);
}

export function describeQuestion({ phase, task, text }: Question): string {
  const where = phase === MAIN ? '' : `${phase}: `;
  if (!task) return `${where}The agent is blocked: ${text}`;
  return text ? `${where}"${task}" is parked: ${text}` : `${where}Only a person can do "${task}".`;
}

export function rivalAnswers({ dialogue }: Pick<JobState, 'dialogue'>): string[] {
  return [...dialogue.questions.values()].flatMap(({ number, answer = '', rivalAnswer }) =>
    rivalAnswer
      ? `Question ${number} got two answers, on two machines. The agent is told "${clip(answer, 200)}", and not "${clip(rivalAnswer, 200)}". To change that, use \`ralphss say\`.`
      : [],
  );
}

export function questionsEnding(questions: readonly Question[]): Ending {
  return {
    reason: 'blocked',
    message: questions.map(describeQuestion).join('\n'),
    fix: `Answer with \`ralphss answer "TEXT"${questions.length > 1 ? ' --to N' : ''}\`, and run again.`,
    questions: questions.map(({ number }) => number),
  };
}

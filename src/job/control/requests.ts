import { countTasks, readChecklist } from '../checklist.js';
import { findTask, markTasks } from '../checklist-changes.js';
import type { Job, Phase } from '../job.js';
import type { PhaseEnd } from '../journal/events.js';
import type { Reporter } from '../journal/recorder.js';
import type { JobState } from '../journal/state.js';
import { type QuestionContext, recordParkedTasks } from '../questions.js';
import type { Seals } from '../seal/seals.js';
import { judge } from '../verdict.js';
import { type JobRequest, queuedRequests, removeRequest } from './inbox.js';

export interface RequestContext extends QuestionContext {
  job: Pick<Job, 'dir' | 'phases'>;
  state: JobState;
  recorder: Reporter;
  /** Missing where no turn can be running. */
  seals?: Pick<Seals, 'follow'>;
}

/** Carries out the user's queued requests, and says whether there were any. Each is safe to repeat after a crash. */
export function applyRequests(context: RequestContext): boolean {
  const { job, state } = context;
  const busy = [...state.openTurns.values()].map(({ phase }) => phase);
  // A request for a phase waits while that phase has a turn, because the agent may be writing the checklist.
  const due = queuedRequests(job.dir).filter((request) => !busy.includes(phaseOf(request) ?? ''));
  for (const request of due) {
    const phase = job.phases.find(({ name }) => name === phaseOf(request));
    if (request.type === 'answer') answer(context, request, phase);
    else if (request.type === 'withdraw') context.recorder.emit({ type: 'message-withdrawn', id: request.message });
    else if (phase) skip(context, request, phase);
    if (phase) {
      context.seals?.follow(phase.checklist);
      context.recorder.emit({ type: 'tasks', phase: phase.name, ...countTasks(readChecklist(phase.checklist)) });
    }
    removeRequest(job.dir, request.id);
  }
  return due.length > 0;
}

function phaseOf(request: JobRequest): string | undefined {
  return request.type === 'answer' ? request.question.phase : request.type === 'skip' ? request.phase : undefined;
}

type RequestOf<Type> = JobRequest & { type: Type };

function answer(context: RequestContext, { question, text }: RequestOf<'answer'>, phase: Phase | undefined): void {
  const { number, task } = question;
  if (!context.state.dialogue.questions.has(number)) recordParkedTasks(context);
  if (context.state.dialogue.questions.get(number)?.answer !== text)
    context.recorder.emit({ type: 'answer', question: number, text });
  if (phase && task)
    markTasks(phase.checklist, 'open', (tasks) => tasks.find((one) => one.aside === 'parked' && one.text === task));
}

function skip({ recorder }: RequestContext, { task, nth = 0 }: RequestOf<'skip'>, { name, checklist }: Phase): void {
  const skipped = markTasks(checklist, 'skipped', (tasks) => {
    const named = task && (tasks.filter(({ text }) => text === task)[nth] ?? findTask(tasks, task));
    return tasks.filter((one) => !one.done && (task ? one === named : !one.optional));
  });
  if (task && skipped.length === 0)
    recorder.report(`"${task}" was done before it could be skipped. \`ralphss undo\` takes work back.`);
  else recorder.emit({ type: 'skip', phase: name, task });
  if (!task) recorder.emit({ type: 'phase-end', ...skippedPhase(name) });
}

export function skippedPhase(phase: string): PhaseEnd {
  const { why, fix } = judge({ skips: 'all' });
  return { phase, result: 'skipped', hasSkips: true, why, fix };
}

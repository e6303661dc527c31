// How a person names a job's phases and tasks.

import { UserError } from '../system/errors.js';
import { clip, listSome, oneLine } from '../system/text.js';
import { type ChecklistTask, readChecklist } from './checklist.js';
import type { Job, Phase } from './job.js';

export interface NumberedTask extends Pick<ChecklistTask, 'text' | 'done' | 'optional' | 'aside'> {
  /** Counts from 1, through the whole job. */
  number: number;
  phase: string;
}

export function numberedTasks({ phases }: Pick<Job, 'phases'>): NumberedTask[] {
  let number = 0;
  return phases.flatMap(({ name, checklist }) =>
    readChecklist(checklist).map(({ line, block, ...task }) => ({ number: ++number, phase: name, ...task })),
  );
}

const plain = (text: string): string => oneLine(text).normalize('NFC').toLowerCase().replace(/[`*]/g, '');

/** Finds a phase by its name or its whole title. */
function findPhase({ phases }: Pick<Job, 'phases'>, wanted: string): Phase | undefined {
  const [titled, twin] = phases.filter(({ title }) => plain(title) === plain(wanted));
  return phases.find(({ name }) => plain(name) === plain(wanted).replace(' ', '-')) ?? (twin ? undefined : titled);
}

export function requirePhase(job: Pick<Job, 'name' | 'phases'>, wanted: string): Phase {
  const phase = job.phases.find(({ name }) => name === wanted) ?? findPhase(job, wanted);
  if (phase) return phase;
  const names = job.phases.map(({ name }) => name);
  throw new UserError(`${job.name} has no phase named "${wanted}".`, `It has: ${listSome(names, 20) || 'none'}.`);
}

/** The one task that a number, or a part of its text, names. With `isDone` it must be done, and otherwise it must not. */
export function requireTask(job: Pick<Job, 'name' | 'phases'>, wanted: string, isDone = false): NumberedTask {
  const all = numberedTasks(job);
  const fitting = /^\d+$/.test(wanted)
    ? all.filter(({ number }) => number === Number(wanted))
    : all.filter(({ text }) => plain(wanted) !== '' && plain(text).includes(plain(wanted)));
  const left = fitting.filter(({ done }) => done === isDone);
  const exact = left.filter(({ text }) => plain(text) === plain(wanted));
  const [task, rival] = exact.length > 0 ? exact : left;
  const listed = (tasks: NumberedTask[]): string =>
    tasks
      .slice(0, 20)
      .map(({ number, text }) => `\n  ${number}. ${clip(text, 100)}`)
      .join('');
  if (task && !rival) return task;
  if (task) throw new UserError(`"${wanted}" fits several tasks:${listed(left)}`, 'Give its number.');
  if (fitting[0] && isDone)
    throw new UserError(`That task is not done yet: ${fitting[0].text}`, 'To guide the agent, use `ralphss say`.');
  if (fitting[0])
    throw new UserError(`That task is done already: ${fitting[0].text}`, '`ralphss undo` takes work back.');
  const others = all.filter(({ done }) => done === isDone);
  const state = isDone ? 'done' : 'left';
  throw new UserError(
    `${job.name} has no phase or task that fits "${wanted}".`,
    others.length > 0 ? `These tasks are ${state}:${listed(others)}` : `It has no task ${state}.`,
  );
}

/**
 * A number always means a task. Other text is tried as a phase first, since a phase is often titled like its only task.
 */
export const phaseNamedBy = (job: Pick<Job, 'phases'>, wanted: string): Phase | undefined =>
  /^\d+$/.test(wanted) ? undefined : findPhase(job, wanted);

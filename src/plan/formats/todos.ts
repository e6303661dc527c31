// Cursor keeps a plan's tasks, and their state, in the front matter.
import { z } from 'zod';
import { oneLine } from '../../system/text.js';
import { saysOptional } from '../markdown/titles.js';
import type { PlanPhase, PlanTask } from '../plan.js';

const todosSchema = z.array(
  z.object({ id: z.coerce.string(), content: z.string().regex(/\S/), status: z.string().optional() }),
);

export interface Todo extends PlanTask {
  id: string;
}

export function readTodos(value: unknown, lines: readonly string[]): Todo[] {
  let at = 0;
  return (todosSchema.safeParse(value).data ?? []).map(({ id, content, status = '' }) => {
    while (at < lines.length && !/^[\s-]*content:/.test(lines[at++] ?? ''));
    const done = /^(completed?|done)$/.test(status);
    const optional = /^cancell?ed$/.test(status) || saysOptional({ title: content });
    return { id, text: oneLine(content), details: '', done, optional, line: at };
  });
}

/** Ticks the tasks that finished todos stand for. False, with nothing changed, if it cannot tell which those are. */
export function carryTicks(todos: readonly Todo[], phases: readonly PlanPhase[]): boolean {
  const tasks = phases.flatMap((phase) => phase.tasks);
  const allDone = todos.every(({ done }) => done);
  const matches = todos.flatMap(({ id, done }, index) => {
    if (!done) return [];
    if (allDone) return index === 0 ? [tasks] : [];
    const byId = tasks.filter(({ text }) => text.split(/[\s·*]+/, 3).includes(id));
    return [byId.length === 0 && todos.length === phases.length ? (phases[index]?.tasks ?? []) : byId];
  });
  if (matches.some((found) => found.length === 0)) return false;
  for (const task of matches.flat()) task.done = true;
  return true;
}

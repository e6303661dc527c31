// Lists what a fresh context must be told again in every turn: the user's words, and earlier decisions.

import { stateOf } from '../../job/checklist.js';
import type { Job } from '../../job/job.js';
import { MESSAGE_STEP } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { numberedTasks } from '../../job/tasks.js';
import { clip } from '../../system/text.js';
import type { Guidance } from './goal.js';

const MOST = 20;

export function remindersFor(job: Pick<Job, 'phases'>, state: JobState, phase: string, step?: string): Guidance[] {
  const { dialogue, ledger } = state;
  const tasks = numberedTasks(job);
  const isOpenHere = (text: string | undefined): boolean =>
    !text || tasks.some((task) => task.phase === phase && task.text === text && stateOf(task) === 'open');
  // A turn that answers a message has that message in its prompt, and later messages will get separate turns.
  const standing = dialogue.standing.filter(({ isAnswered }) => isAnswered || step !== MESSAGE_STEP);
  const lists: Record<string, [key: string, items: unknown[]]> = {
    standing: ['messages', standing.map(({ text }) => clip(text, 2000))],
    answers: [
      'answers',
      // Only the last items are kept, so this phase's answers are sorted to the end.
      [...dialogue.questions.values()]
        .filter(({ answer }) => answer)
        .sort((a, b) => Number(a.phase === phase) - Number(b.phase === phase)),
    ],
    decisions: ['decisions', dialogue.decisions.map(({ text }) => clip(text, 300))],
    undone: ['undos', ledger.undos.filter((undo) => undo.phase === phase)],
    shelved: ['shelves', ledger.shelves.filter((shelf) => shelf.phase === phase && isOpenHere(shelf.task))],
    'left-alone': [
      'tasks',
      tasks.filter(({ aside }) => aside).map(({ text, aside }) => ({ text: clip(text, 200), aside })),
    ],
  };
  return Object.entries(lists).flatMap(([template, [key, items]]) =>
    items.length > 0 ? { template, data: { [key]: items.slice(-MOST) } } : [],
  );
}

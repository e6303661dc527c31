// The places that a person should look at first, folded from the journal.
import type { EventBody, TurnEnd } from './events.js';
import type { Pointer } from './pointer.js';

const UNFINISHED = 'TODO|FIXME|stub(bed)?|placeholder|unimplemented|undone|unfinished|untested|for later|follow-up';
const ADMISSIONS = [
  new RegExp(String.raw`\b(left|leav\w+|remains?|still|marked|kept)\b.{0,50}\b(${UNFINISHED})\b`, 'i'),
  /(\bnot|n['’]t)( yet)?( been)? (implement|handl|support|cover|finish|wir|do\b|done\b)/i,
  /\b(for now|left out|hard-?coded|stubbed)\b/i,
];

/** The sentences in which the builder says that some of its work is not done. */
function admissionsIn({ claim, lastWords }: TurnEnd): string[] {
  const prose = lastWords.replace(/-{3} ?\w*_STATUS[\s\S]*/, '').split(/\n|(?<=[.!]) +/);
  return [...(claim.notes ?? []), ...(claim.decisions ?? []), claim.summary ?? '', ...prose]
    .map((sentence) => sentence.replace(/^\s*[-*] /, '').trim())
    .filter((sentence) => sentence.length < 400 && ADMISSIONS.some((pattern) => pattern.test(sentence)));
}

interface Admission {
  phase: string;
  tasks: string[];
  text: string;
}

export class Pointers {
  /** What was found in each phase's diff, by phase. */
  readonly inDiff = new Map<string, Pointer[]>();
  admissions: Admission[] = [];
  /** By phase, what the last turn said is still to do of an open task. */
  readonly leftToDo = new Map<string, string | undefined>();

  apply(event: EventBody): void {
    switch (event.type) {
      case 'pointers':
        this.inDiff.set(event.phase, event.pointers);
        break;
      case 'turn-end':
        if (event.step || event.failure) break;
        this.leftToDo.set(event.phase, event.claim.left);
        // While a task is open, the next turn may still do the rest.
        for (const text of event.ticked.length > 0 ? admissionsIn(event).slice(0, 3) : [])
          this.admissions.push({ phase: event.phase, tasks: event.ticked, text });
        break;
      case 'undo':
        if (event.stage === 'done') this.forget(event.phase, event.isWhole ? undefined : event.tasks);
        break;
      case 'plan-updated':
        if (event.redo) this.forget(event.redo.phase, event.redo.task ? [event.redo.task] : undefined);
        break;
    }
  }

  /** With no `tasks`, all of the phase's work is being replaced. */
  private forget(phase: string, tasks: readonly string[] | undefined): void {
    this.admissions = this.admissions.filter(
      (said) => said.phase !== phase || (tasks && !said.tasks.some((task) => tasks.includes(task))),
    );
  }
}

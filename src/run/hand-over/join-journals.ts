import type { JobEvent } from '../../job/journal/events.js';

export interface Joined {
  events: JobEvent[];
  /** `theirRuns` counts runs that only the other machine had, and `ownRuns` runs that only this machine had. */
  theirRuns: number;
  ownRuns: number;
  /** Maps the old numbers of this machine's turns to their new numbers. */
  renumbered: Map<number, number>;
}

function byRun(events: readonly JobEvent[]): Map<string, JobEvent[]> {
  const runs = new Map<string, JobEvent[]>();
  for (const event of events) if (!runs.get(event.run)?.push(event)) runs.set(event.run, [event]);
  return runs;
}

/** Appends the runs that only this machine has to the remote's runs, renumbering their turns and questions. */
export function joinJournals(mine: readonly JobEvent[], theirs: readonly JobEvent[]): Joined {
  const [here, there] = [byRun(mine), byRun(theirs)];
  const own = [...here].flatMap(([run, events]) => (there.has(run) ? [] : [events]));
  const [turns, numbers] = [new Map<number, number>(), new Map<number, number>()];
  const questions = theirs.filter((event) => event.type === 'question');
  let lastTurn = theirs.findLast((event) => event.type === 'turn-start')?.turn ?? 0;
  let lastQuestion = Math.max(0, ...questions.map(({ number }) => number));
  const numberOf = (number: number): number => numbers.get(number) ?? number;
  const sharedQuestions = mine.filter(({ type, run }) => type === 'question' && there.has(run)).length;

  const moved = own.flat().flatMap((event): JobEvent | JobEvent[] => {
    if (event.type === 'turn-start') turns.set(event.turn, ++lastTurn);
    if (event.type === 'question') {
      // Both machines record a question for a task that only a person can do, so duplicates are merged.
      const twin = questions
        .slice(sharedQuestions)
        .find(({ phase, task, text }) => phase === event.phase && task === event.task && text === event.text);
      numbers.set(event.number, twin?.number ?? ++lastQuestion);
      return twin ? [] : { ...event, number: numberOf(event.number) };
    }
    if (event.type === 'answer') return { ...event, question: numberOf(event.question) };
    if (event.type === 'run-end') return { ...event, questions: event.questions?.map(numberOf) };
    return 'turn' in event ? { ...event, turn: turns.get(event.turn) ?? event.turn } : event;
  });
  return {
    // The local copy of a run is preferred, because events are stripped from the copy that is sent.
    events: [...[...there].flatMap(([run, events]) => here.get(run) ?? events), ...moved],
    theirRuns: [...there.keys()].filter((run) => !here.has(run)).length,
    ownRuns: own.length,
    renumbered: new Map([...turns].filter(([from, to]) => from !== to)),
  };
}

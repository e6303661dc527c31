// Applies an agent's status to its task. QUESTION parks the task, BLOCKED parks the phase, and LEFT reopens the task.

import { countTasks, MARKS, openTasks, readChecklist, tasksThatAre } from '../../job/checklist.js';
import { findTask, markTasks } from '../../job/checklist-changes.js';
import type { Claim, TurnEnd, TurnStart } from '../../job/journal/events.js';
import { DISPUTE, unmetIn } from '../../job/journal/review.js';
import { traitsOf } from '../../job/kinds.js';
import { openQuestions, recordQuestion } from '../../job/questions.js';
import type { Seals } from '../../job/seal/seals.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import { listSome, oneLine } from '../../system/text.js';
import type { StepContext } from '../context.js';

type ParkingContext = StepContext & { seals: Seals };

/** Returns the tasks that the agent marked as parked. If it marked none but asked a question, parks its task. */
export function parkTasks(run: ParkingContext, { phase, task, step }: TurnStart, status: Claim): string[] | undefined {
  const checklist = run.job.phases.find(({ name }) => name === phase)?.checklist;
  if (!checklist || step) return undefined;
  const marked =
    tasksThatAre('parked', { checklist }).length === 0
      ? []
      : openQuestions(run.job, run.state).flatMap((question) =>
          question.phase === phase && question.task && !run.state.dialogue.questions.has(question.number)
            ? question.task
            : [],
        );
  if (marked.length > 0) return marked;
  if (!status.question || status.blocked) return undefined;
  if (!task) return parkDispute(run, phase, checklist);
  const [own] = markTasks(checklist, 'parked', (tasks) => {
    const found = findTask(openTasks(tasks), task);
    return found?.text === task || !tasks.some(({ text }) => text === task) ? found : undefined;
  });
  run.seals.follow(checklist);
  return own && [own.text];
}

/** When the agent questions a review's objection instead of fixing it, adds a parked task for the user to decide. */
function parkDispute(run: ParkingContext, phase: string, checklist: string): string[] | undefined {
  const unmet = unmetIn(run.state.reviews.of(phase).review);
  if (unmet.length === 0) return undefined;
  const task = `${DISPUTE} ${unmet.map(({ quote, why }) => `"${quote}" (${why})`).join('; ')}`;
  writeAtomic(checklist, `${readTextIfPresent(checklist)?.trimEnd()}\n- [${MARKS.parked}] ${task}\n`);
  run.seals.follow(checklist);
  return [task];
}

/** Reopens a task that the agent ticked but called partly done, and returns the remaining ticks. */
export function withoutPartlyDone(
  run: ParkingContext,
  { phase, task }: TurnStart,
  { left }: Claim,
  ticked: string[],
): string[] {
  const checklist = run.job.phases.find(({ name }) => name === phase)?.checklist;
  if (!checklist || !task || !left) return ticked;
  const [own] = markTasks(checklist, 'open', (tasks) => {
    const justTicked = tasks.filter(({ done, text }) => done && ticked.includes(text));
    return findTask(justTicked, task);
  });
  if (!own) return ticked;
  run.seals.follow(checklist);
  run.recorder.emit({ type: 'tasks', phase, ...countTasks(readChecklist(checklist)) });
  return ticked.filter((text) => text !== own.text);
}

export function recordQuestions(
  run: ParkingContext,
  { turn, phase, claim: status, parked = [], denied, lastWords }: TurnEnd,
): void {
  const said = status.question ?? status.summary ?? (oneLine(lastWords.slice(-600)) || 'it gave no reason.');
  const text = denied ? `${said} (It was denied ${listSome(denied, 3)}; see --allowed-tools.)` : said;
  for (const task of parked) recordQuestion(run, { phase, task, text });
  // A queue sets a blocked task aside and goes on, so no question waits for the user.
  if (status.blocked && !traitsOf(run.job).takesTasks) recordQuestion(run, { phase, text });
  else if (status.question && parked.length === 0)
    run.recorder.report(
      `Turn ${turn} asked a question that holds up no task. To answer it, use \`ralphss say\`: ${status.question}`,
    );
}

import { MESSAGE_STEP } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import type { StepContext } from '../context.js';
import type { Goal, Site } from './goal.js';

/** Returns a goal that answers the first unanswered message. Its turn counts against the budget but not the cap. */
export function nextMessageGoal(
  { job, state, recorder, render }: StepContext,
  site: Site,
  agents: Goal['agents'],
): Goal | undefined {
  const message = [...state.dialogue.messages.values()].find(({ isAnswered }) => !isAnswered);
  if (!message) return undefined;
  const data = { header: 'MESSAGE', text: message.text, job, isPlan: traitsOf(job).hasGates };
  return {
    ...site,
    step: MESSAGE_STEP,
    access: 'work',
    cap: () => 0,
    agents,
    workLeft: () => !message.isAnswered,
    prove: async () => undefined,
    afterTurn: ({ failure }) => failure ?? recorder.emit({ type: 'message-answered', id: message.id }),
    prompt: ({ guidance, summaries }) => ({
      header: data.header,
      text: render('prompt/message', { ...data, guidance, summaries }),
      task: message.text,
    }),
  };
}

import type { Job } from '../../job/job.js';
import { MESSAGE_STEP } from '../../job/journal/events.js';
import type { Reporter } from '../../job/journal/recorder.js';
import type { JobState } from '../../job/journal/state.js';
import { traitsOf } from '../../job/kinds.js';
import type { Render } from '../../job/templates.js';
import type { Goal, Site } from './goal.js';

export interface MessageContext {
  job: Job;
  state: Pick<JobState, 'dialogue'>;
  recorder: Pick<Reporter, 'emit'>;
  render: Render;
}

/** Returns a goal that answers the first unanswered message. Its turn counts against the budget but not the cap. */
export function nextMessageGoal(
  { job, state, recorder, render }: MessageContext,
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

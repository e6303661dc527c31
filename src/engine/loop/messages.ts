import { agentChain } from '../../agents/registry.js';
import type { Ending } from '../../job/journal/ending.js';
import { MESSAGE_STEP } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import type { Run } from '../run.js';
import type { Goal } from './goal.js';
import { iterate } from './iterate.js';
import type { Site } from './steps.js';

/** Gives each of the user's waiting messages a turn of its own: outside the cap, inside the budget. */
export async function answerMessages(
  run: Run,
  site: Site,
  agents: Goal['agents'] = () => agentChain(run.settings),
): Promise<{ ending?: Ending; answered: number }> {
  const { steering, state } = run;
  let answered = 0;
  if (steering.isAnswering || !traitsOf(run.job).writes) return { answered };
  steering.isAnswering = true;
  try {
    for (; ; answered++) {
      steering.collect();
      const message = [...state.messages.values()].find(({ isAnswered }) => !isAnswered);
      if (!message) return { answered };
      const text = run.render('prompt/message', {
        header: 'MESSAGE',
        guidance: [],
        summaries: state.summaries,
        text: message.text,
        job: run.job,
        isPlan: traitsOf(run.job).hasGates,
      });
      const { ending } = await iterate(run, {
        ...site,
        step: MESSAGE_STEP,
        access: 'work',
        cap: () => 0,
        agents,
        workLeft: () => !message.isAnswered,
        prove: async () => undefined,
        afterTurn: ({ failure }) => failure ?? run.emit({ type: 'message-answered', id: message.id }),
        prompt: () => ({ header: 'MESSAGE', text, task: message.text }),
      });
      if (ending) return { ending, answered };
    }
  } finally {
    steering.isAnswering = false;
  }
}

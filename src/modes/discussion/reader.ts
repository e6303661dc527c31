import { agentChain } from '../../agents/registry.js';
import { MAIN } from '../../job/journal/events.js';
import { linesToRead } from '../../plan/parse.js';
import { checkReading } from '../../plan/reading/faults.js';
import {
  type EarlierTasks,
  keepReading,
  type ReadingRequest,
  readingPrompt,
  recordOf,
} from '../../scaffold/readings.js';
import type { Source } from '../../scaffold/source.js';
import { ask, headed } from '../ask.js';
import type { Mode } from '../mode.js';

const MENDING_TURNS = 2;

/** Has a model read a plan. The mode saves the reading and ends as `done` only if the reading fits the text. */
export function readerMode(source: Source, earlier?: EarlierTasks): Mode {
  return {
    access: 'read-only',
    agents: (_job, settings) => agentChain(settings),
    async run(run) {
      let request: ReadingRequest = { earlier };
      for (let turns = 0; turns <= MENDING_TURNS; turns++) {
        const prompt = headed(readingPrompt(run.render, source, request));
        const answer = await ask(run, { phase: MAIN, step: 'read', agents: () => agentChain(run.settings), prompt });
        if (typeof answer !== 'string') return answer;
        const { reading, faults } = checkReading(answer, linesToRead(source.text));
        if (reading) {
          keepReading(run.job.root, recordOf(source, reading));
          return { reason: 'done', message: 'The plan has been read.' };
        }
        request = { earlier, answer, faults };
      }
      return {
        reason: 'failures',
        message: `The model's reading did not match the plan's text. ${request.faults?.[0]}`,
      };
    },
  };
}

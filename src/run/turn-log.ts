import fs from 'fs-extra';
import type { JobEvent } from '../job/journal/events.js';
import { addTurn, NO_SPEND, shownSpend, shownUsage } from '../job/journal/usage.js';

/** `--log FILE`: one JSON line for each turn, then a summary of the run. */
export function turnLog(path: string, label: string | undefined): (event: JobEvent) => void {
  const iterations = new Map<number, number>();
  let [spend, began] = [NO_SPEND, Date.now()];
  const write = ({ time, run }: JobEvent, line: object): void =>
    fs.outputFileSync(path, `${JSON.stringify({ ...line, time, run, label })}\n`, { flag: 'a' });
  return (event) => {
    if (event.type === 'run-start') began = Date.parse(event.time);
    else if (event.type === 'turn-start') iterations.set(event.turn, event.iteration);
    else if (event.type === 'turn-end') {
      const { turn, step, usage, durationMs, failure } = event;
      const { inputTokens, cachedTokens, outputTokens, cost } = shownUsage(usage);
      spend = addTurn(spend, usage);
      const what = step ? { type: 'step', step } : { type: 'iteration', iteration: iterations.get(turn) };
      write(event, { ...what, inputTokens, cachedTokens, outputTokens, cost, durationMs, failure: failure?.kind });
      iterations.delete(turn);
    } else if (event.type === 'run-end') {
      write(event, {
        type: 'summary',
        ...shownSpend(spend),
        durationMs: Date.parse(event.time) - began,
        reason: event.reason,
        exitCode: event.exitCode,
      });
    }
  };
}

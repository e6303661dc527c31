import type { ReadingWatcher } from '../../run/read-plan.js';
import { formatTime, plural } from '../../system/text.js';
import { formatCost } from '../../views/figures.js';
import { startSpinner } from '../../views/spinner.js';
import { abortOnSignals } from '../signals.js';

/** Shows a model's reading of a plan as it goes. A signal ends the agent, and then the command. */
export const watchReading: ReadingWatcher = async ({ plan, agent }, call) => {
  const spinner = startSpinner(`${plan} is not a plain plan, so ${agent} is reading it.`);
  const over = new AbortController();
  try {
    const outcome = await call({
      signal: abortOnSignals(over.signal),
      onEvent: (event) =>
        event.type === 'wait' && spinner.say(`Waiting for ${agent} until ${formatTime(event.until)}.`),
    });
    const { spend } = outcome.overview;
    if (outcome.reason === 'signal') {
      spinner.stop(outcome.message);
      process.exit(outcome.exitCode);
    }
    spinner.stop(`Reading ${plan} took ${plural(spend.turns, 'call')} of ${agent}: ${formatCost(spend)}`);
    return outcome;
  } finally {
    spinner.stop();
    over.abort();
  }
};

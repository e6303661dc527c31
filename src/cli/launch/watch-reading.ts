import cliTruncate from 'cli-truncate';
import type { ReadingWatcher } from '../../run/read-plan.js';
import { formatDuration, formatTime, oneLine, plural } from '../../system/text.js';
import { formatCost } from '../../views/figures.js';
import { dim, isTerminal, paint, tell } from '../../views/style.js';
import { abortOnSignals } from '../signals.js';

const FRAMES = '◒◐◓◑';
const CLEAR_LINE = '\r\x1b[K';

/**
 * Shows a model's reading of a plan as it goes. A signal ends the agent, and then the command. The spinner is drawn by
 * hand, since clack's would exit with 0 on Ctrl-C and leave the agent running.
 */
export const watchReading: ReadingWatcher = async ({ plan, agent }, call) => {
  const { stderr } = process;
  const title = `${plan} is not a plain plan, so ${agent} is reading it.`;
  const began = Date.now();
  let frame = 0;
  const draw = (): void => {
    const text = `${FRAMES[frame++ % FRAMES.length]}  ${oneLine(title)} ${formatDuration(Date.now() - began)}`;
    stderr.write(CLEAR_LINE + paint(cliTruncate(text, (stderr.columns || 80) - 1), stderr));
  };
  const spinner = isTerminal(stderr) ? setInterval(draw, 120).unref() : undefined;
  const say = (text?: string): void => {
    if (spinner) stderr.write(CLEAR_LINE);
    if (text) tell(dim(text));
  };
  if (!spinner) say(title);
  const over = new AbortController();
  try {
    const outcome = await call({
      signal: abortOnSignals(over.signal),
      onEvent: (event) => event.type === 'wait' && say(`Waiting for ${agent} until ${formatTime(event.until)}.`),
    });
    const { spend } = outcome.overview;
    if (outcome.reason === 'signal') {
      say(outcome.message);
      process.exit(outcome.exitCode);
    }
    say(`Reading ${plan} took ${plural(spend.turns, 'call')} of ${agent}: ${formatCost(spend)}`);
    return outcome;
  } finally {
    clearInterval(spinner);
    say();
    over.abort();
  }
};

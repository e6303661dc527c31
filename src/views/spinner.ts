import cliTruncate from 'cli-truncate';
import { formatDuration, oneLine } from '../system/text.js';
import { isTerminal, paint } from './style.js';

const FRAMES = '◒◐◓◑';
const CLEAR_LINE = '\r\x1b[K';

export interface Spinner {
  say(text: string): void;
  /** Stops the spinner, and prints `text` in its place if that is given. */
  stop(text?: string): void;
}

/**
 * Draws on standard error, so that `--json` stays clean. clack's spinner would exit with 0 on Ctrl-C, and leave the
 * agent running.
 */
export function startSpinner(title: string): Spinner {
  const { stderr } = process;
  const spins = isTerminal(stderr);
  const say = (text: string): void =>
    void stderr.write(`${spins ? CLEAR_LINE : ''}${paint({ text, tone: 'dim' }, stderr)}\n`);
  const began = Date.now();
  let frame = 0;
  const draw = (): void => {
    const text = `${FRAMES[frame++ % FRAMES.length]}  ${oneLine(title)} ${formatDuration(Date.now() - began)}`;
    stderr.write(CLEAR_LINE + paint({ text: cliTruncate(text, (stderr.columns || 80) - 1) }, stderr));
  };
  const timer = spins ? setInterval(draw, 120).unref() : undefined;
  if (!spins) say(title);
  return {
    say,
    stop(text) {
      clearInterval(timer);
      if (text) say(text);
      else if (spins) stderr.write(CLEAR_LINE);
    },
  };
}

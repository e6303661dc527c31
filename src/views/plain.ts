import type { JobEvent } from '../job/journal/events.js';
import { clip, formatTime } from '../system/text.js';
import { type LineOptions, narrator } from './event-lines.js';
import { type Line, print } from './style.js';

export interface View {
  show(event: JobEvent): void;
  close(): void;
}

/** For pipes, CI and `logs`: plain lines, with the time at the start of each run and turn. */
export function plainView(options: LineOptions): View {
  const narrate = narrator(options);
  return {
    show(event) {
      const isDated = event.type === 'run-start' || event.type === 'turn-start';
      const dress = (line: Line, index: number): Line => {
        const text = line.brief && !options.verbose ? clip(line.text, 200) : line.text;
        return { ...line, text: isDated && index === 0 ? `${text} · ${formatTime(event.time)}` : text };
      };
      print(narrate(event).map(dress));
    },
    close() {},
  };
}

export const jsonView: View = {
  show: (event) => process.stdout.write(`${JSON.stringify(event)}\n`),
  close() {},
};

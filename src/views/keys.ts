import { emitKeypressEvents, type Key } from 'node:readline';
import type { Order } from '../job/control/inbox.js';
import { processTable } from '../system/process/process-table.js';

export interface Controls {
  order(order: Order): void;
  say(text: string): void;
}

/** The live view's keys. */
export class Keys {
  /** The message that is being typed. */
  private typed: string | undefined;
  private readonly onKey = (text: string | undefined, key: Key): void => this.press(text, key);

  private constructor(private readonly controls: Controls) {
    emitKeypressEvents(process.stdin);
    process.stdin
      .setRawMode(true)
      .on('keypress', this.onKey)
      .on('error', () => {})
      .resume();
  }

  /** Reads keys only in the terminal's foreground, because a background process that reads from it is suspended. */
  static ifPossible(controls: Controls): Keys | undefined {
    return process.stdin.isTTY && processTable.find(process.pid)?.isForeground ? new Keys(controls) : undefined;
  }

  /** The footer's last line. */
  hint(width: number): string {
    if (this.typed === undefined) return 'm message · p pause · r resume · s stop after this turn · Ctrl-C stop now';
    return `Message (Enter sends, Esc cancels): ${[...this.typed].slice(-Math.max(4, width - 40)).join('')}▏`;
  }

  close(): void {
    process.stdin.off('keypress', this.onKey).setRawMode(false).pause();
  }

  private press(text: string | undefined, { name, ctrl }: Key): void {
    const order = ({ p: 'pause', r: 'resume', s: 'stop' } as const)[text ?? ''];
    // In raw mode the terminal no longer turns Ctrl-C into a signal.
    if (ctrl && name === 'c') process.kill(process.pid, 'SIGINT');
    else if (this.typed === undefined) {
      if (order) this.controls.order(order);
      if (text === 'm') this.typed = '';
    } else if (name === 'return' || name === 'escape') {
      if (name === 'return' && this.typed.trim()) this.controls.say(this.typed);
      this.typed = undefined;
    } else if (name === 'backspace') this.typed = [...this.typed].slice(0, -1).join('');
    else if (text && !ctrl) this.typed += text.replace(/\p{Cc}/gu, ' ');
  }
}

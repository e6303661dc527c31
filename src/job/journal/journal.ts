import fs from 'fs-extra';
import { unlessMissing } from '../../system/files.js';
import { LineSplitter } from '../../system/process/streams.js';
import { journalFile } from '../layout.js';
import { eventUpgrader, type StoredEvent } from '../migrate/event.js';
import type { EventSink } from './events.js';

/** What agents say and do during a turn. These lines are most of a journal. */
const CHATTER = /^\{"type":"(?:text|thinking|tool-call|tool-result|usage)"/;

/** Reads a journal, and on each later call what has been added since. Lines torn by a crash are skipped. */
export class JournalReader {
  private offset = 0;
  private readonly lines: LineSplitter;
  private run: string | undefined;
  /** The last line that was skipped. */
  private chatter: string | undefined;
  /** The last `usage` line of each turn that has not ended. */
  private readonly usages = new Map<number, string>();

  /**
   * With `skipsChatter`, chatter is not parsed. Only its last line and the usage of unfinished turns are delivered,
   * because the time and cost of a killed run depend on them. A migration replaces `upgrade` to see the lines as they
   * were written.
   */
  constructor(
    private readonly jobDir: string,
    private readonly onEvent: EventSink,
    { skipsChatter = false, upgrade = eventUpgrader() } = {},
  ) {
    this.lines = new LineSplitter((line) => {
      // A torn line must not take the place of the last whole one.
      if (skipsChatter && CHATTER.test(line) && line.endsWith('"}')) {
        this.chatter = line;
        if (line.startsWith('{"type":"usage')) this.usages.set(Number(/"turn":(\d+)/.exec(line)?.[1]), line);
        return;
      }
      const event = parseEvent(line);
      if (!event) return;
      // What follows a killed run need not be a `run-start`.
      if (event.run !== this.run) this.flushChatter();
      if (event.type === 'turn-end') this.usages.delete(event.turn);
      this.run = event.run;
      this.chatter = undefined;
      for (const upgraded of upgrade(event)) onEvent(upgraded);
    }, 2 ** 26);
  }

  private flushChatter(): void {
    for (const line of [...this.usages.values(), this.chatter ?? '']) {
      const event = parseEvent(line);
      if (event) this.onEvent(event);
    }
    this.usages.clear();
    this.chatter = undefined;
  }

  read(): void {
    const fd = unlessMissing(() => fs.openSync(journalFile(this.jobDir), 'r'));
    if (fd === undefined) return;
    try {
      for (;;) {
        const chunk = Buffer.allocUnsafe(2 ** 16);
        const size = fs.readSync(fd, chunk, 0, chunk.length, this.offset);
        if (size === 0) return;
        this.offset += size;
        this.lines.push(chunk.subarray(0, size));
      }
    } finally {
      fs.closeSync(fd);
      this.flushChatter();
    }
  }
}

function parseEvent(line: string): StoredEvent | undefined {
  try {
    const event = JSON.parse(line) as StoredEvent | null;
    return typeof event?.type === 'string' && typeof event.time === 'string' ? event : undefined;
  } catch {
    return undefined;
  }
}

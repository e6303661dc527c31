// Tells when a turn makes the same tool calls over and over, with the same results.

import type { AgentEvent } from '../../job/journal/events.js';
import { clip, hashOf, oneLine } from '../../system/text.js';

const MOST_IN_A_CIRCLE = 4;
const CALLS_THAT_TELL = 60;
/** Most agents name only the file of an edit, so different edits look alike. */
const EDITS_THAT_TELL = 200;
const EDIT = /edit|write|patch|change|replace|create/i;

export class Circles {
  private readonly open = new Map<string | undefined, { tool: string; input: string }>();
  /** The latest calls with their results, as far back as they have no more than a few different ones. */
  private readonly recent: { key: string; isEdit: boolean }[] = [];

  /** What the turn keeps repeating, once that is plain. */
  take(event: AgentEvent): string | undefined {
    if (event.type === 'tool-call') this.open.set(event.id, event);
    if (event.type !== 'tool-result') return undefined;
    const call = this.open.get(event.id);
    this.open.delete(event.id);
    if (!call) return undefined;
    this.recent.push({ key: hashOf([call.tool, call.input, event.output].join('\0')), isEdit: EDIT.test(call.tool) });
    while (new Set(this.recent.map(({ key }) => key)).size > MOST_IN_A_CIRCLE) this.recent.shift();
    const enough = this.recent.some(({ isEdit }) => isEdit) ? EDITS_THAT_TELL : CALLS_THAT_TELL;
    return this.recent.length >= enough
      ? `repeated the same tool calls ${enough} times with the same results, such as ${call.tool} ${clip(oneLine(call.input), 100)}`
      : undefined;
  }
}

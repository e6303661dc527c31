// Detects a turn that makes the same tool calls over and over, with the same results.

import type { AgentEvent } from '../../job/journal/events.js';
import { clip, hashOf, oneLine } from '../../system/text.js';

const MOST_DISTINCT_CALLS = 4;
const MOST_REPEATED_CALLS = 60;
/** Most agents name only the file of an edit, so different edits look alike. */
const MOST_REPEATED_EDITS = 200;
const EDIT = /edit|write|patch|change|replace|create/i;

export class RepetitionDetector {
  private readonly open = new Map<string | undefined, { tool: string; input: string }>();
  /** The latest calls and their results, going back as long as only a few distinct calls occur. */
  private readonly recent: { key: string; isEdit: boolean }[] = [];

  /** Returns a description of the repetition once there has been enough of it. */
  take(event: AgentEvent): string | undefined {
    if (event.type === 'tool-call') this.open.set(event.id, event);
    if (event.type !== 'tool-result') return undefined;
    const call = this.open.get(event.id);
    this.open.delete(event.id);
    if (!call) return undefined;
    this.recent.push({ key: hashOf([call.tool, call.input, event.output].join('\0')), isEdit: EDIT.test(call.tool) });
    while (new Set(this.recent.map(({ key }) => key)).size > MOST_DISTINCT_CALLS) this.recent.shift();
    const enough = this.recent.some(({ isEdit }) => isEdit) ? MOST_REPEATED_EDITS : MOST_REPEATED_CALLS;
    return this.recent.length >= enough
      ? `repeated the same tool calls ${enough} times with the same results, such as ${call.tool} ${clip(oneLine(call.input), 100)}`
      : undefined;
  }
}

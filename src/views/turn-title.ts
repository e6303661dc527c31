import type { TurnStart } from '../job/journal/events.js';

/** A turn's title for people. Its prompt still begins with LOOP, which users' own prompts and scripts look for. */
export function turnTitle({ turn, header }: Pick<TurnStart, 'turn' | 'header'>): string {
  return `Turn ${turn} · ${header.replace(/^LOOP\b/, 'iteration').replace(/\b(PHASE|TASK|FINAL CHECK)\b/g, (word) => word.toLowerCase())}`;
}

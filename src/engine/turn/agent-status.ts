import type { Claim } from '../../job/journal/events.js';
import { clip, printable } from '../../system/text.js';
import { withoutStatusBlock } from './status-block.js';

const DELIMITER = /^-{3} ?(?:END_)?(?:RALPH|LOOP)_STATUS ?-{3}$/;

const EXAMPLE =
  /\b(not|never|when|once|if|until|will|would|should|example|fixture|sample|format|template|says?|reads|contains?)\b|(n['’]t|['’]ll)\b/i;
/** Matches fillers such as "none" that a model writes in a field that it has no use for. */
const NOTHING =
  /^[\s\p{P}]*((none|n\/a|no|nothing|null|no (open )?(questions?|decisions?|notes?)|nothing (is )?left)[\s\p{P}]*)?$/iu;

/**
 * Returns the lines that are the agent's own statements, leaving out quotes and code fences. The prompt shows the
 * status block in a fence, so a fenced block that ends the message counts, unless it is introduced as an example.
 */
function ownWords(message: string): string[] {
  const own: string[] = [];
  let fence: { mark: string; lines: string[] } | undefined;
  let last: string[] = [];
  for (const line of printable(message).split('\n')) {
    const [, mark, rest] = /^\s*(?:(?:[-*]|\d+\.) +)?(`{3,}(?!.*`)|~{3,})(.*)/.exec(line) ?? [];
    if (fence && mark?.startsWith(fence.mark) && !rest?.trim()) fence = undefined;
    else if (fence) fence.lines.push(line);
    else if (mark) {
      fence = { mark, lines: [] };
      last = fence.lines;
    } else if (/^( {4}|\t)/.test(line)) last.push(line);
    else if (line.trim() !== '') {
      if (!/^\s*([-*] +)?>/.test(line)) own.push(line);
      if (/[\p{L}\p{N}]/u.test(line) && !/^\s*<promise>.*<\/promise>\s*$/.test(line)) last = [];
    }
  }
  const lead = own.at(-1) ?? '';
  const isExample = /:\W*$|\b(here is|below|following|what I)\b/i.test(lead) && EXAMPLE.test(lead);
  const hasBlock = (lines: string[]): boolean => lines.some((line) => DELIMITER.test(line.trim()));
  return hasBlock(last) && !hasBlock(own) && !isExample ? [...own, ...last] : own;
}

/** Parses the status block in an agent's final message. If there are several blocks, the last block counts. */
export function parseAgentStatus(finalMessage: string): Claim {
  // Models like to dress the block in bold or code marks.
  const own = ownWords(finalMessage);
  const lines = own.map((line) =>
    line
      .replace(/\*\*|^[\s`]+/g, '')
      .trimEnd()
      .replace(/`$/, ''),
  );
  const sections: string[][] = [[]];
  for (const line of lines) {
    if (DELIMITER.test(line)) sections.push([]);
    else sections.at(-1)?.push(line);
  }
  const block = sections.slice(1).findLast((section) => section.some((line) => /^(STATUS|EXIT_SIGNAL):/i.test(line)));
  const field = (from: string[], pattern: RegExp): string | undefined =>
    from.map((line) => pattern.exec(line)?.[1]).findLast(Boolean);
  const bare = lines.filter((_, at) => at === own.length - 1 || !own[at]?.includes('`'));
  const exit = field(block ?? bare, /^EXIT_SIGNAL: *(true|false)\.?$/i);
  const summary = field(block ?? [], /^SUMMARY: *(.+)$/i);
  const said = (name: string): string[] =>
    (block ?? []).flatMap((line) => {
      const words = new RegExp(`^(?:- )?${name}S?: *(.+)$`, 'i').exec(line)?.[1];
      return words && !NOTHING.test(words) ? clip(words, 1000) : [];
    });
  const decisions = said('DECISION').slice(0, 10);
  const notes = said('NOTE').map((note) => clip(note, 200));
  const prose = sections[0]?.findLast(Boolean) ?? '';
  return {
    exit: exit === undefined ? undefined : exit.toLowerCase() === 'true',
    blocked: Boolean(field(block ?? [], /^STATUS: *(BLOCKED)\b(?! *\|)/i)) || undefined,
    summary: summary && clip(summary, 300),
    question: said('QUESTION').join(' ') || undefined,
    left: said('LEFT').join(' ') || undefined,
    decisions: decisions.length > 0 ? decisions : undefined,
    notes: notes.length > 0 ? notes.slice(0, 4) : undefined,
    asked: /[?？]$/.test(prose) || undefined,
  };
}

const HEDGE = /\b(not|never|no|cannot|when|once|if|until|unless|before|will|would|should|only)\b|n['’]t\b/i;

/** Whether the agent really says the phrase, rather than quoting it, promising it or refusing it. */
export function saysPhrase(finalMessage: string, phrase: string): boolean {
  return withoutStatusBlock(ownWords(finalMessage).join('\n'))
    .split('\n')
    .some((line) => {
      const at = line.indexOf(phrase);
      if (at === -1) return false;
      const [before, after] = [line.slice(0, at), line.slice(at + phrase.length)];
      if (!/[\p{L}\p{N}]/u.test(before + after)) return !/["“]/.test(before);
      if (/[`"“]/.test(before.replace(/`[^`]*`|"[^"]*"|“[^”]*”/g, ''))) return false;
      const isInsideWord = (/\w$/.test(before) && /^\w/.test(phrase)) || (/^\w/.test(after) && /\w$/.test(phrase));
      const sentence = `${before.split(/[.!;] /).at(-1)} ${after.split(/[.!;:] /)[0]}`;
      return !isInsideWord && !/[`"'“]$/.test(before) && !HEDGE.test(sentence);
    });
}

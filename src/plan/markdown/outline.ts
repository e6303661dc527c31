import { oneLine } from '../../system/text.js';
import { phaseName, type Section } from '../plan.js';
import { type Block, readBlocks, type Span } from './blocks.js';

export interface Numbering {
  /** The word with the number, in lower case: "phase", "schritt", "단계". Empty for a bare number. */
  unit: string;
  id: string;
  /** The title without its number. */
  rest: string;
}

const NUMBERED =
  /^(?<before>\p{L}{1,15}?)?(?:[ -]#?)?(?<id>\d{1,5}(?:\.\d+)*(?:(?<!\p{L}\d+)[a-z])?|(?<= )(?:[A-Z]|[IVX]{2,4})(?= ?[:.)—–-]|$)|[一二三四五六七八九十]{1,3})(?<after>[\p{sc=Han}\p{sc=Hangul}]{1,2})?(?:\s*(?:[:)、—–·|]|\.(?!\d)|-(?=\s))\s*|\s+|$)(?<rest>.*)$/u;

/** The first line, without bold, link targets, and the emoji that open it. `__init__` is a name, and stays. */
export const titleOf = ({ text }: Pick<Block, 'text'>): string =>
  oneLine(text.slice(0, 300).split('\n', 1)[0] ?? '')
    .replace(/\[([^[\]]*)\]\([^()]*\)/g, '$1')
    .replace(/\*\*|^__(?=.* .*__$)|(?<=^__.* .*)__$/g, '')
    .replace(/^(?:[\s\p{Extended_Pictographic}]|\u200d|\ufe0f)+/u, '');

/** Any word with a number will do: a series is known by counting up, not by what it is called. */
export function numberingOf(block: Pick<Block, 'text'>): Numbering | undefined {
  const title = titleOf(block).replace(/[０-９：．]/g, (wide) => wide.normalize('NFKC'));
  const { before = '', after = '', id, rest = '' } = NUMBERED.exec(title)?.groups ?? {};
  return id
    ? { unit: `${before}${after}`.toLowerCase(), id: id.toLowerCase().replace(/^0+(?=\d)/, ''), rest }
    : undefined;
}

export const unitOf = (block: Block): string | undefined => numberingOf(block)?.unit;

/** The title that a phase gets from this block, which leaves out the numbering. */
export const nameOf = (block: Block): string =>
  block.box ? oneLine(block.text).replace(/^\d+\. /, '') : numberingOf(block)?.rest || titleOf(block);

/** In a text with no section headings, a line such as "Phase 2: Routes" counts as a heading, in bold or not. */
function withLineHeadings(blocks: Block[]): Block[] {
  if (blocks.some(({ level = 0 }) => level > 1)) return blocks;
  return blocks.flatMap((block, at) => {
    const isLine = block.kind === 'paragraph' && block.end - block.start === 1 && block.text.length < 120;
    return isLine && numberingOf(block)?.unit && (block.text.startsWith('**') || blocks[at + 1]?.kind === 'item')
      ? { ...block, kind: 'heading', level: 2 }
      : block;
  });
}

/** The document as one block, with each heading holding what stands under it. */
export function outlineOf(lines: readonly string[], start = 0): Block {
  const end = start + lines.length;
  const root: Block = { kind: 'heading', level: 0, text: '', start, textEnd: start, end, children: [] };
  const open = [root];
  for (const block of withLineHeadings(readBlocks(lines, start))) {
    const isHeading = block.kind === 'heading';
    while (isHeading && (open.at(-1)?.level ?? 0) >= (block.level ?? 0)) (open.pop() as Block).end = block.start;
    open.at(-1)?.children.push(block);
    if (isHeading) open.push(Object.assign(block, { end }));
  }
  return root;
}

/** All that is under a block, in document order. `enter` can keep the walk out of a block. */
export function descendants(block: Block, enter: (block: Block) => boolean = () => true): Block[] {
  const found: Block[] = [];
  const visit = (child: Block): void => {
    found.push(child);
    if (enter(child)) child.children.forEach(visit);
  };
  block.children.forEach(visit);
  return found;
}

export const isHeading = ({ kind }: Block): boolean => kind === 'heading';
export const headingsIn = (block: Block): Block[] => descendants(block, isHeading).filter(isHeading);
/** The outermost checkboxes. A checkbox that is nested in another is a detail of that task. */
export const boxesIn = (block: Block): Block[] => descendants(block, ({ box }) => !box).filter(({ box }) => box);

/** `place` is the position of the phase that the block belongs to, if any. */
export function sectionAt(block: Block, role: Section['role'], place = -1): Section {
  return { line: block.start + 1, title: titleOf(block), role, phase: place === -1 ? undefined : phaseName(place) };
}

/** The text of a span, without the spans in `without` and without the indent that all its lines share. */
export function textOf(lines: readonly string[], span: Span, without: readonly Span[] = []): string {
  const kept: string[] = [];
  let at = span.start;
  for (const gap of [...without, { start: span.end, end: span.end }]) {
    for (; at < Math.min(gap.start, span.end); at++) kept.push(lines[at] ?? '');
    at = Math.max(at, gap.end);
  }
  const hasText = (line: string): boolean => !/^(-{3,}|\*{3,})?$/.test(line.trim());
  const text = kept.slice(Math.max(0, kept.findIndex(hasText)), kept.findLastIndex(hasText) + 1);
  const indent = text.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), 99);
  return text.map((line) => (line.trim() ? line.slice(indent) : '')).join('\n');
}

/** What stands under a heading, or is nested in an item. */
export const bodyOf = (lines: readonly string[], block: Block, without?: readonly Span[]): string =>
  textOf(lines, { start: block.textEnd, end: block.end }, without);

/** A text in parts that each stand alone: a heading with its section, or else a paragraph or an item with its code. */
export function passagesOf(text: string): string[] {
  const lines = text.split('\n');
  const starts = outlineOf(lines).children.flatMap(({ kind, start }, at) =>
    at > 0 && /fence|row/.test(kind) ? [] : start,
  );
  return starts.map((start, at) => textOf(lines, { start, end: starts[at + 1] ?? lines.length }));
}

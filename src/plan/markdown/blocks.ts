// Markdown as a tree of blocks that know their lines.
import MarkdownIt from 'markdown-it';
import { type Checkbox, checkboxOn } from '../../job/checkbox.js';
import { UserError } from '../../system/errors.js';

/** Lines count from 0, and `end` is the line after the last. */
export interface Span {
  start: number;
  end: number;
}

export interface Block extends Span {
  kind: 'heading' | 'paragraph' | 'item' | 'fence' | 'row';
  /** A heading's or paragraph's text, an item's first paragraph, a fence's content, a row's cells. */
  text: string;
  /** The line after those that `text` came from. */
  textEnd: number;
  /** What is nested in an item, and what stands under a heading. */
  children: Block[];
  level?: number;
  /** The language of a fence. Code that is only indented has no language. */
  language?: string;
  box?: Pick<Checkbox, 'mark' | 'done' | 'optional'>;
}

/** markdown-it silently drops what is nested deeper than 100 of its levels, two to a list. */
const DEEPEST_TOKEN = 98;
const DEEPEST_LIST = 48;

/** People start a new thought with a label and no blank line, even straight after a list. */
const LABEL = /^(\*\*[^*]{1,120}(\*\* ?[:：]|[:：]\*\*|\*\*\s*$)|(verify|depends on|agent|expect(ed)?|run) ?:)/i;
/** Typing slips that would hide a heading or a checkbox from CommonMark, each with its replacement. */
const SLIPS: [RegExp, string][] = [
  [/[\u00a0\u3000]/g, ' '],
  [/^(#{2,6})(?=[^#\s])|^(#)(?=\p{Lu})/u, '$1$2 '],
  [/^(\s*)(?:[•–—]\s*|[-*+]|)(?=\[ *[xX]? *\](?![([:,;]).*\p{L})/u, '$1- '],
  [/^(\s*\d+[.)])(?=\[[ xX]\])/, '$1 '],
  [/^(\s*)(?:-(?=[\p{L}`])|• ?)/u, '$1- '],
  [/^(\s*)(?:[-*+] )?[☐⬜]\ufe0f? ?/, '$1- [ ] '],
  [/^(\s*)(?:[-*+] )?[☑☒]\ufe0f? ?/, '$1- [x] '],
];

const markdown = new MarkdownIt({ html: true });
markdown.core.ruler.enableOnly(['normalize', 'block']);
markdown.block.ruler.disable('reference');
markdown.block.ruler.before(
  'paragraph',
  'label',
  ({ src, bMarks, tShift, eMarks }, line, _end, silent) =>
    silent && LABEL.test(src.slice((bMarks[line] ?? 0) + (tShift[line] ?? 0), eMarks[line]).slice(0, 140)),
  { alt: ['paragraph'] },
);

const mended = (line: string): string => SLIPS.reduce((text, [slip, mend]) => text.replace(slip, mend), line);

/** The blocks in order, with only lists nested. */
export function readBlocks(lines: readonly string[], firstLine = 0): Block[] {
  const root: Block[] = [];
  const items: Block[] = [];
  let current: Block | undefined;
  let quoted = 0;
  for (const token of markdown.parse(withoutInnerFences(lines).map(mended).join('\n'), {})) {
    const [from, to] = token.map ?? [0, 0];
    const [start, end] = [firstLine + from, firstLine + to];
    const add = (kind: Block['kind'], more?: Partial<Block>): Block => {
      const block = { kind, start, end, text: '', textEnd: end, children: [], ...more };
      (items.at(-1)?.children ?? root).push(block);
      return block;
    };
    // Code is taken from the original lines, because the repair of slips would turn a `-k` into a bullet.
    const code = (first: number): string =>
      lines.slice(first, first + token.content.trimEnd().split('\n').length).join('\n');
    if (token.level > DEEPEST_TOKEN)
      throw new UserError(
        `Line ${(token.map ? start : (items.at(-1)?.start ?? 0)) + 1}: lists and quotes nest too deeply (the limit is ${DEEPEST_LIST} lists).`,
        'Use fewer levels of indentation.',
      );
    if (token.type.startsWith('blockquote_')) quoted += token.nesting;
    else if (token.type === 'paragraph_open' || (token.type === 'heading_open' && quoted > 0))
      current = add('paragraph');
    else if (token.type === 'inline' && current) readText(current, token.content);
    else if (token.type === 'heading_open') current = add('heading', { level: Number(token.tag[1]) });
    else if (token.type === 'tr_open') current = add('row');
    else if (token.type === 'html_block' && !/^\s*<!--.*-->\s*$/s.test(token.content))
      add('paragraph', { text: token.content });
    else if (quoted > 0) continue;
    else if (token.type === 'list_item_open') items.push(add('item', { textEnd: start + 1 }));
    else if (token.type === 'list_item_close') {
      closeItem(items.pop() as Block);
      nestIfIndented(items.at(-1)?.children ?? root, ({ start }) => lines[start - firstLine]?.search(/\S/) ?? 0);
    } else if (token.type === 'fence')
      add('fence', { text: code(from + 1), language: token.info.trim().toLowerCase() });
    else if (token.type === 'code_block' && /^\s*([-*+]|\d+\.)\s+\[[ xX]\]/.test(token.content)) {
      // Boxes that are indented too far are a list to everyone but CommonMark.
      const indent = token.content.search(/\S/);
      const outdented = token.content.split('\n').map((line) => line.replace(/^[ \t]*/, (own) => own.slice(indent)));
      (items.at(-1)?.children ?? root).push(...readBlocks(outdented, start));
    } else if (token.type === 'code_block') add('fence', { text: code(from) });
  }
  return root;
}

function readText(block: Block, text: string): void {
  block.text = block.text ? `${block.text} | ${text}` : text;
  // A rule straight under a paragraph was not meant to underline it.
  const isUnderlined = block.kind === 'heading' && block.end - block.start > 1;
  if (isUnderlined && (text.includes('\n') || /^\W*\w+\W*:\W*`/.test(text))) block.kind = 'paragraph';
}

function closeItem(item: Block): void {
  const [first] = item.children;
  if (first?.start !== item.start || (first.kind !== 'paragraph' && first.kind !== 'heading')) return;
  item.children.shift();
  const box = checkboxOn(first.text);
  // `[x](url)`, `[x][ref]` and `[x]: url` are links.
  const isBox = box?.lead === '' && !/^[([:]/.test(box.text);
  item.text = isBox ? box.text.trimStart() : first.text;
  item.textEnd = first.end;
  if (isBox && item.text) item.box = box;
}

/** CommonMark does not nest a bullet that is indented two spaces under `1. `, but its author meant it as a detail. */
function nestIfIndented(siblings: Block[], indentOf: (block: Block) => number): void {
  const [above, item] = siblings.slice(-2);
  if (above?.kind !== 'item' || !item || item.box || indentOf(item) < indentOf(above) + 2) return;
  above.children.push(...siblings.splice(-1));
  above.end = item.end;
}

/**
 * Authors quote markdown that contains fences without making the outer fence longer, so CommonMark ends the outer fence
 * early. If the fences balance when they are read as nested, this blanks the inner fences.
 */
function withoutInnerFences(lines: readonly string[]): readonly string[] {
  const result = [...lines];
  let outer: { length: number; canNest: boolean } | undefined;
  let inner: number[] = [];
  let depth = 0;
  lines.forEach((line, index) => {
    const [, ticks, info = ''] = /^\s*(`{3,})([^`]*)$/.exec(line) ?? [];
    if (!ticks || (outer && ticks.length < outer.length)) return;
    const opens = info.trim() !== '';
    if (!outer) outer = { length: ticks.length, canNest: /^(markdown|md|mdx|text|)$/i.test(info.trim()) };
    else if (opens ? outer.canNest : depth > 0) {
      depth += opens ? 1 : -1;
      inner.push(index);
    } else if (!opens) {
      for (const at of inner) result[at] = '';
      [outer, inner] = [undefined, []];
    }
  });
  return result;
}

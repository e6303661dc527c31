import MarkdownIt from 'markdown-it';
import { UserError } from '../system/errors.js';
import { anyOf } from './vocabulary.js';

/** A piece of a document. Lines count from 0, and `end` is the line after it. */
export interface Block {
  kind: 'heading' | 'paragraph' | 'item' | 'fence' | 'row' | 'rule';
  start: number;
  end: number;
  /** A heading's or paragraph's text, an item's first paragraph, a fence's content, a row's cells. */
  text: string;
  /** The line after those that `text` came from. */
  textEnd: number;
  children: Block[];
  level?: number;
  language?: string;
  cells?: string[];
  /** The cells at the top of a row's table. */
  columns?: string[];
  box?: { done: boolean; optional: boolean };
}

/** markdown-it silently drops what is nested deeper than 100 of its levels, two to a list. */
const DEEPEST_TOKEN = 98;
const DEEPEST_LIST = 48;

export const PLAIN_LABEL: RegExp = new RegExp(`^(${anyOf('plainLabel', 'dependsOn')}) ?[:：]`, 'i');
const OWN_LINE = /^(\*\*[^*]{1,120}(\*\* ?[:：]|[:：]\*\*|\*\*\s*$)|\d+\.\d+[a-z]? \p{Lu})/u;

const markdown = new MarkdownIt({ html: true });
markdown.core.ruler.enableOnly(['normalize', 'block']);
markdown.block.ruler.disable('reference');
// People start a new thought with a label and no blank line, even straight after a list.
markdown.block.ruler.before(
  'paragraph',
  'label',
  (state, line, _end, silent) => {
    const start = (state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0);
    const text = silent ? state.src.slice(start, Math.min(state.eMarks[line] ?? 0, start + 140)) : '';
    return OWN_LINE.test(text) || PLAIN_LABEL.test(text);
  },
  { alt: ['paragraph'] },
);

const BOX = /^\[([ xX~✓✔/-]?)\](\\?\*)?(?:\s+|$|(?=[^\s([:]))/;

export function readBlocks(lines: readonly string[]): Block[] {
  const root: Block[] = [];
  const items: Block[] = [];
  let current: Block | undefined;
  let columns: string[] = [];
  let quoted = 0;
  for (const token of markdown.parse(withoutInnerFences(lines).map(tidied).join('\n'), {})) {
    const [start = 0, end = 0] = token.map ?? [];
    if (token.level > DEEPEST_TOKEN) {
      const line = (token.map ? start : (items.at(-1)?.start ?? 0)) + 1;
      throw new UserError(
        `Line ${line}: lists and quotes nest too deeply (the limit is ${DEEPEST_LIST} lists).`,
        'Flatten them.',
      );
    }
    const add = (kind: Block['kind'], more?: Partial<Block>): Block => {
      const block = { kind, start, end, text: '', textEnd: end, children: [], ...more };
      (items.at(-1)?.children ?? root).push(block);
      return block;
    };
    if (token.type.startsWith('blockquote_')) quoted += token.nesting;
    else if (token.type === 'paragraph_open') current = add('paragraph');
    else if (token.type === 'inline' && current) readText(current, token.content);
    else if (quoted > 0) current = undefined;
    else if (token.type === 'heading_open') current = add('heading', { level: Number(token.tag[1]) });
    else if (token.type === 'list_item_open') items.push(add('item', { textEnd: start + 1 }));
    else if (token.type === 'list_item_close') closeItem(items.pop() as Block);
    else if (token.type === 'fence') add('fence', { text: token.content, language: token.info.trim().toLowerCase() });
    else if (token.type === 'code_block' && /^\s*([-*+]|\d+\.)\s+\[[ xX]\]/.test(token.content) && !items.length) {
      root.push(...shifted(readBlocks(token.content.split('\n').map(outdentedLike(token.content))), start));
    } else if (token.type === 'hr') add('rule');
    else if (token.type === 'thead_open') columns = [];
    else if (token.type === 'tr_open') current = add('row', { cells: columns.length > 0 ? [] : columns, columns });
  }
  return root;
}

/** Mends slips that would hide a heading or a box from CommonMark: pasted no-break spaces, and a missing space. */
function tidied(line: string): string {
  if (!/^(#{2,6}[^#\s]|\s*[-*+]\[)|\u00a0/.test(line)) return line;
  return line.replaceAll('\u00a0', ' ').replace(/^(#{2,6})(?=[^#\s])|^(\s*[-*+])(?=\[[ xX]\])/, '$1$2 ');
}

function readText(block: Block, text: string): void {
  if (block.cells) block.cells.push(text);
  block.text = block.cells ? block.cells.join(' | ') : text;
  // A rule straight under a paragraph was not meant to underline it.
  const underlined = block.kind === 'heading' && block.end - block.start > 1;
  if (underlined && (text.includes('\n') || /^\W*\w+\W*:\W*`/.test(text))) block.kind = 'paragraph';
}

// Boxes that are indented under a heading are a list to everyone but CommonMark.
const outdentedLike =
  (text: string) =>
  (line: string): string =>
    line.replace(/^[ \t]*/, (indent) => indent.slice(text.search(/\S/)));

function shifted(blocks: readonly Block[], by: number): Block[] {
  return blocks.map(({ start, end, textEnd, children, ...block }) => ({
    ...block,
    start: start + by,
    end: end + by,
    textEnd: textEnd + by,
    children: shifted(children, by),
  }));
}

function closeItem(item: Block): void {
  const [first] = item.children;
  if (first?.start !== item.start || (first.kind !== 'paragraph' && first.kind !== 'heading')) return;
  item.children.shift();
  const [box = '', mark, star] = BOX.exec(first.text) ?? [];
  item.text = first.text.slice(box.length);
  item.textEnd = first.end;
  if (box && item.text) item.box = { done: /[x✓✔]/i.test(mark ?? ''), optional: Boolean(star) };
}

/**
 * Authors quote markdown that has fences of its own, without making the outer fence longer. CommonMark then ends the
 * outer one early. Where the fences balance when read as nested, this blanks the inner ones.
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

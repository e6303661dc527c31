import { type Block, PLAIN_LABEL } from './markdown.js';
import { type Numbering, numberingOf, plainTitle, type Role, roleOf } from './titles.js';

/** A block in its place: headings and labels hold what stands under them. */
export interface Node extends Omit<Block, 'kind' | 'children'> {
  kind: Block['kind'] | 'label';
  children: Node[];
  /** Of a heading, a label or an item: its first words, plain. */
  title: string;
  /** Of a label: what follows it in its own paragraph. */
  value?: string;
  numbering?: Numbering;
  role?: Role;
}

const BOLD_LABEL =
  /^(?:\p{Extended_Pictographic}\ufe0f? ?)?(\*\*|__)(.{1,200}?)\1( ?\([^()]{0,60}\))?( ?[:：])?(.*)$/su;

function labelOf(text: string): { title: string; value: string } | undefined {
  const [, , bold, , colon, rest = ''] = BOLD_LABEL.exec(text) ?? [];
  if (bold && (colon || /[:：]$/.test(bold) || rest.trim() === '' || numberingOf(bold)?.unit)) {
    return { title: plainTitle(bold.replace(/[:：]$/, '')), value: rest.trim() };
  }
  const [label, plain] = PLAIN_LABEL.exec(text) ?? /^([^\n:：`]{1,40})[:：]$/.exec(text) ?? [];
  return label && plain ? { title: plainTitle(plain), value: text.slice(label.length).trim() } : undefined;
}

function toNode(block: Block): Node {
  const label = block.kind === 'paragraph' || block.kind === 'item' ? labelOf(block.text) : undefined;
  const isLabel = label !== undefined && block.kind === 'paragraph';
  const firstLine = block.kind === 'fence' || block.kind === 'row' ? '' : (block.text.split('\n', 1)[0] ?? '');
  const title = label && !block.box && !numberingOf(label.title) ? label.title : plainTitle(firstLine);
  const numbering = numberingOf(title);
  const names = block.kind === 'heading' || (label && !block.box);
  return {
    ...block,
    kind: isLabel ? 'label' : block.kind,
    children: nest(block.children),
    title,
    value: label?.value,
    numbering,
    role: names ? roleOf(title) : undefined,
  };
}

/** A bold "Phase 1" line stands for a heading below all real ones, and a bold "Step 1" for one below that. */
function rankOf({ kind, level, numbering, title, value }: Node): number | undefined {
  if (kind === 'heading') return level;
  if (kind !== 'label') return undefined;
  if (numbering?.unit) return /^(step|task)/i.test(title) ? 8 : 7;
  return value === '' || value?.endsWith(':') ? 9 : undefined;
}

function nest(blocks: readonly Block[]): Node[] {
  const top: Node[] = [];
  const open: { node: Node; rank: number }[] = [];
  for (const node of blocks.map(toNode)) {
    const rank = rankOf(node);
    const closes = (holder: { node: Node; rank: number }): boolean =>
      (rank !== undefined && holder.rank >= rank) || (holder.rank === 9 && endsLabel(holder.node, node));
    while (open.length > 0 && closes(open.at(-1) as (typeof open)[number])) open.pop();
    (open.at(-1)?.node.children ?? top).push(node);
    for (const holder of open) holder.node.end = node.end;
    if (rank !== undefined) open.push({ node, rank });
  }
  return top;
}

/** A label holds what follows it, until the document plainly moves on. */
function endsLabel(label: Node, next: Node): boolean {
  const last = label.children.at(-1);
  if (next.kind === 'rule' || next.kind === 'label') return true;
  return last !== undefined && (next.box ? !last.box : next.kind === 'paragraph' && last.kind === 'item');
}

export function buildOutline(blocks: readonly Block[], lineCount: number): Node {
  const children = nest(blocks);
  const stretch = (nodes: Node[], end: number): void => {
    nodes.forEach((node, index) => {
      if (node.kind !== 'heading') return;
      // Comments and HTML are no blocks of ours, but still belong to their section.
      node.end = nodes[index + 1]?.start ?? end;
      stretch(node.children, node.end);
    });
  };
  stretch(children, lineCount);
  return { kind: 'heading', level: 0, start: 0, end: lineCount, text: '', textEnd: 0, title: '', children };
}

/** All that is under a node, in document order. `enter` can keep the walk out of a node. */
export function descendants(node: Node, enter: (node: Node) => boolean = () => true): Node[] {
  const found: Node[] = [];
  const visit = (child: Node): void => {
    found.push(child);
    if (enter(child)) child.children.forEach(visit);
  };
  node.children.forEach(visit);
  return found;
}

/** Whether what stands under a node is something other than work to do. */
export function isAside({ role }: Node): boolean {
  return role === 'criteria' || role === 'manual' || role === 'context';
}

/** The lines from `start` to `end`, less those of some nodes, with their common indent removed. */
export function textOf(lines: readonly string[], span: Span, without: readonly Span[] = []): string {
  const kept: string[] = [];
  let at = span.start;
  for (const gap of [...without, { start: span.end, end: span.end }]) {
    for (; at < Math.min(gap.start, span.end); at++) kept.push(lines[at] ?? '');
    at = Math.max(at, gap.end);
  }
  const filled = kept.filter((line) => line.trim() !== '');
  const indent = filled.reduce((least, line) => Math.min(least, line.length - line.trimStart().length), 99);
  const dedented = kept.map((line) => (line.trim() === '' ? '' : line.slice(indent)));
  const isFiller = (line: string | undefined): boolean => line !== undefined && /^(-{3,}|\*{3,})?$/.test(line);
  while (isFiller(dedented.at(-1))) dedented.pop();
  return dedented
    .slice(
      Math.max(
        0,
        dedented.findIndex((line) => !isFiller(line)),
      ),
    )
    .join('\n');
}

export type Span = Pick<Node, 'start' | 'end'>;

// Reads markdown by its structure alone. That is exact for a plain plan or a known template, and rough for other text.
import { UserError } from '../../system/errors.js';
import { clip, oneLine } from '../../system/text.js';
import { byLine, type Doubt, doubtAt, type PhaseSketch, phaseName, type Section, type Sketch } from '../plan.js';
import type { Block } from './blocks.js';
import { isCheckHeading } from './checks.js';
import type { MarkdownDocument } from './document.js';
import { linkSeries, statedCheck } from './labels.js';
import { boxesIn, descendants, headingsIn, isHeading, nameOf, sectionAt, textOf, titleOf } from './outline.js';
import { type Reader, readChecks, readPhase } from './phase.js';
import { countsUp, describeSeries, seriesAt, seriesIn } from './series.js';
import { numberedBoxes, TEMPLATES, type Template } from './templates.js';

type Body = Pick<Sketch, 'phases' | 'checks' | 'manualChecks' | 'context'>;

const holds = (outer: Block, inner: Block): boolean => outer.start <= inner.start && inner.start < outer.end;

function choosePhases(
  { root, heading, lines }: MarkdownDocument,
  phasesAt?: string,
): { series: Block[]; template?: Template; rival?: Block[] } {
  if (phasesAt) return { series: seriesAt(root, phasesAt) };
  const text = lines.join('\n');
  for (const template of TEMPLATES) {
    const series = template.phasesIn(root, text);
    if (series.length > 0) return { series, template };
  }
  const [best = [], ...others] = seriesIn(root, heading);
  const boxes = boxesIn(root).length;
  const share = (series: Block[]): number => series.flatMap(boxesIn).length;
  // A lone numbered heading, or a series with none of the boxes, is more likely a part of the plan than its phases.
  const isLikely =
    boxes > 0 ? share(best) * (best.length > 1 ? 3 : 2) >= boxes : best.length > 1 || headingsIn(root).length < 3;
  if (!isLikely || best.length === 0) return { series: numberedBoxes(root) };
  const isApart = (series: Block[]): boolean =>
    series.length > 1 && !best.some((phase) => holds(phase, series[0] as Block));
  return { series: best, rival: others.find((series) => isApart(series) && share(series) * 2 >= share(best)) };
}

/** The blocks outside the phases. The title gives its children, and a heading over phases keeps its other children. */
function outsidePhases(parent: Block, series: readonly Block[], title?: Block): Block[] {
  return parent.children.flatMap((block) => {
    if (series.some((phase) => holds(phase, block))) return [];
    if (block === title) return outsidePhases(block, series, title);
    if (!series.some((phase) => holds(block, phase))) return block;
    const children = outsidePhases(block, series, title);
    return children.length > 0 ? { ...block, children } : [];
  });
}

/** A plan with no series is one phase. With no box either, its tasks are its sections, or else the items of its list. */
function readOnePhase({ root, heading, title, lines }: MarkdownDocument, reader: Reader): Body {
  const top = outsidePhases(root, [], heading);
  const closing = top.filter(isCheckHeading);
  const rest = top.filter((block) => !closing.includes(block));
  // If the plan has only one section, that section is the task list, whatever its title.
  const only = rest.length === 1 ? rest.find(isHeading) : undefined;
  const children = rest.flatMap((block) => (block === only ? block.children : block));
  const items = children.filter((block) => block.kind === 'item' && !statedCheck(block));
  const listed = children.some(isHeading)
    ? children.filter((block) => isHeading(block) || items.includes(block))
    : items;
  const hasBoxes = children.some((block) => block.box || boxesIn(block).length > 0);
  const isBareList =
    items.length > 0 && children.every((block) => items.includes(block) || statedCheck(block)) && !only;
  if (!hasBoxes && !(isBareList && items.every(({ children, text }) => children.length === 0 && !text.startsWith('['))))
    for (const block of listed.filter((one) => !/^-\p{L}/u.test(lines[one.start] ?? '')))
      reader.unclear(block, 'has no box, and is taken as one task');
  const whole = { ...root, textEnd: heading === root.children[0] ? (heading?.textEnd ?? 0) : 0, children };
  const { after: _, ...phase } = readPhase(whole, title, reader, listed);
  const { checks, criteria } = readChecks(closing, reader);
  return { phases: [phase], checks, manualChecks: criteria, context: '' };
}

function readSeries({ root, heading, lines }: MarkdownDocument, series: Block[], reader: Reader): Body {
  const { template, unclear } = reader;
  const read = series.map((block) =>
    readPhase(block, nameOf(block).replace(/^Phase: | ?\[checkpoint: ?\w+\]/gi, ''), reader),
  );
  const outside = outsidePhases(root, series, heading);
  const checking = outside.filter((block) => isCheckHeading(block) || statedCheck(block));
  const strays: Block[] = [];
  outside.forEach((block, at) => {
    if (checking.includes(block)) return;
    const open = (block.box ? [block] : boxesIn(block)).filter(({ box }) => !box?.done);
    strays.push(...open);
    const isOpening = block.kind === 'paragraph' && at < 3 && block.start < (series[0]?.start ?? 0);
    // spec-kit gives each task an id, so its other boxes are a checklist.
    if (open.some((box) => template?.name !== 'spec-kit' || !template.isManual?.(box)))
      unclear(block, 'is outside every phase, so its open boxes are left for a person');
    else if (!template && !isOpening) unclear(block, 'is outside every phase, and is taken as context');
  });
  if (!template && !countsUp(series)) unclear(series[0] as Block, 'begins a series whose numbers do not count up');
  const { checks, criteria } = readChecks(checking, reader);
  // ralphex runs its "Validation Commands" after every task, so they check each phase that has no other check.
  const isForEach = checking.some((block) => isHeading(block) && /commands/i.test(block.text));
  const usual = checks.filter(({ reason }) => isForEach && !reason);
  const stated = read.map(({ after }) => after);
  const links = linked(series, stated, reader);
  const phases = read.map(({ after: _, ...phase }, place) => ({
    ...phase,
    dependsOn: (links[place] ?? []).map(phaseName),
    checks: phase.checks.every(({ reason }) => reason) ? [...phase.checks, ...usual] : phase.checks,
  }));
  const manualChecks = [...criteria, ...strays.map(({ text }) => oneLine(text))];
  return { phases, checks, manualChecks, context: textOf(lines, root, series) };
}

/** In a plain plan, a wrong dependency is an error. In other text the reading may be wrong, so phases run in order. */
function linked(series: Block[], stated: (string[] | undefined)[], reader: Reader): number[][] {
  try {
    return linkSeries(series, stated);
  } catch (error) {
    if (!(error instanceof UserError) || !(reader.doubts.length > 0 || reader.template)) throw error;
    reader.unclear(series[0] as Block, `runs in order with the other phases, because ${error.message.slice(0, -1)}`);
    return linkSeries(series, []);
  }
}

function sectionsOf(root: Block, series: readonly Block[], phases: readonly PhaseSketch[]): Section[] {
  const taskLines = phases.flatMap(({ tasks }) => tasks.map(({ line }) => line));
  const roleOf = (block: Block): Section['role'] => {
    if (series.includes(block)) return 'phase';
    if (isCheckHeading(block)) return 'check';
    return block.level !== 1 && taskLines.some((line) => line > block.start && line <= block.end) ? 'task' : 'context';
  };
  const placeOf = (block: Block): number => series.findIndex((phase) => holds(phase, block));
  return [...new Set([...series, ...headingsIn(root)])].map((block) => sectionAt(block, roleOf(block), placeOf(block)));
}

export function readByStructure(document: MarkdownDocument, phasesAt?: string): Sketch {
  const { root, heading, lines, title, settings, warnings } = document;
  if (descendants(root).every((block) => block === heading))
    throw new UserError('The plan is empty.', 'Write what is to be done, such as `- [ ] Add the table`.');
  const { series, template, rival } = choosePhases(document, phasesAt);
  const doubts: Doubt[] = [];
  const unclear = (block: Block, takenAs: string): void => {
    doubts.push(doubtAt(block.start + 1, `"${clip(titleOf(block) || title, 60)}" ${takenAs}.`));
  };
  const reader = { lines, template, doubts, unclear };
  const read = series.length > 0 ? readSeries(document, series, reader) : readOnePhase(document, reader);
  doubts.sort(byLine);
  if (rival && doubts.length > 0) {
    const line = (rival[0]?.start ?? 0) + 1;
    const message = `Two series of headings could be the phases. Took ${describeSeries(series)}; for ${describeSeries(rival)}, add --phases-at ${line}.`;
    doubts.unshift({ line, message, phasesAt: String(line) });
  }
  return {
    ...read,
    format: template?.name ?? 'markdown',
    reading: phasesAt ? 'by-hand' : doubts.length > 0 ? 'rough' : 'exact',
    sections: sectionsOf(root, series, read.phases),
    doubts,
    title,
    settings,
    phasesAt: describeSeries(series),
    warnings,
  };
}

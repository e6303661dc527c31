// Reads markdown by its structure alone. That is exact for a plain plan or a known template, and rough for other text.
import { UserError } from '../../system/errors.js';
import { clip, oneLine } from '../../system/text.js';
import { byLine, type Doubt, doubtAt, type Plan, phaseName, type Section } from '../plan.js';
import type { Block } from './blocks.js';
import { isCheckHeading } from './checks.js';
import { type MarkdownDocument, requireContent } from './document.js';
import { linkSeries, statedCheck } from './labels.js';
import { boxesIn, descendants, headingsIn, isHeading, nameOf, textOf, titleOf } from './outline.js';
import { type Reader, readChecks, readPhase } from './phase.js';
import { countsUp, describeSeries, seriesAt, seriesIn } from './series.js';
import { numberedBoxes, TEMPLATES, type Template } from './templates.js';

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
function readOnePhase(
  { root, heading, title, lines }: MarkdownDocument,
  reader: Reader,
): Pick<Plan, 'phases' | 'checks' | 'leftOut' | 'manualChecks' | 'context'> {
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
  const { phase } = readPhase(whole, title, reader, listed);
  const { checks, leftOut, criteria } = readChecks(closing, reader);
  const phases = [{ ...phase, name: phaseName(0), dependsOn: [] }];
  return { phases, checks, leftOut, manualChecks: criteria, context: '' };
}

function readSeries(
  { root, heading, lines }: MarkdownDocument,
  series: Block[],
  reader: Reader,
): ReturnType<typeof readOnePhase> {
  const { template, unclear } = reader;
  const read = series.map((block) =>
    readPhase(block, nameOf(block).replace(/^Phase: | ?\[checkpoint: ?\w+\]/gi, ''), reader),
  );
  const outside = outsidePhases(root, series, heading);
  const strays: Block[] = [];
  outside.forEach((block, at) => {
    if (isCheckHeading(block) || statedCheck(block)) return;
    const open = (block.box ? [block] : boxesIn(block)).filter(({ box }) => !box?.done);
    strays.push(...open);
    const isOpening = block.kind === 'paragraph' && at < 3 && block.start < (series[0]?.start ?? 0);
    // spec-kit gives each task an id, so its other boxes are a checklist.
    if (open.some((box) => template?.name !== 'spec-kit' || !template.isManual?.(box)))
      unclear(block, 'is outside every phase, so its open boxes are left for a person');
    else if (!template && !isOpening) unclear(block, 'is outside every phase, and is taken as context');
  });
  if (!template && !countsUp(series)) unclear(series[0] as Block, 'begins a series whose numbers do not count up');
  const whole = readChecks(
    outside.filter((block) => isCheckHeading(block) || statedCheck(block)),
    reader,
  );
  // ralphex runs its "Validation Commands" after every task, so they check each phase that has no other check.
  const usual = outside.some((block) => isCheckHeading(block) && /commands/i.test(block.text)) ? whole.checks : [];
  const links = linked(
    series,
    read.map(({ dependsOn }) => dependsOn),
    reader,
  );
  const phases = read.map(({ phase }, place) => ({
    ...phase,
    name: phaseName(place),
    dependsOn: (links[place] ?? []).map(phaseName),
    checks: phase.checks.length > 0 ? phase.checks : usual,
  }));
  const manualChecks = [...whole.criteria, ...strays.map(({ text }) => oneLine(text))];
  return { phases, checks: whole.checks, leftOut: whole.leftOut, manualChecks, context: textOf(lines, root, series) };
}

/** In a plain plan, a wrong dependency is an error. In other text the reading may be wrong, so phases run in order. */
function linked(series: Block[], stated: (string[] | undefined)[], reader: Reader & { isRough?: boolean }): number[][] {
  try {
    return linkSeries(series, stated);
  } catch (error) {
    if (!(error instanceof UserError) || !(reader.isRough || reader.template)) throw error;
    reader.unclear(
      series[0] as Block,
      `runs in order with the other phases, because ${error.message.replace(/\.$/, '')}`,
    );
    return linkSeries(series, []);
  }
}

function sectionsOf({ root }: MarkdownDocument, series: readonly Block[], { phases }: Pick<Plan, 'phases'>): Section[] {
  const taskLines = phases.flatMap(({ tasks }) => tasks.map(({ line }) => line));
  const others = descendants(root, isHeading).filter((block) => isHeading(block) && !series.includes(block));
  return [
    ...series.map(
      (block, place): Section => ({
        line: block.start + 1,
        title: titleOf(block),
        role: 'phase',
        phase: phaseName(place),
      }),
    ),
    ...others.map((block): Section => {
      const place = series.findIndex((phase) => holds(phase, block));
      const hasTasks = block.level !== 1 && taskLines.some((line) => line > block.start && line <= block.end);
      const role = isCheckHeading(block) ? 'check' : hasTasks ? 'task' : 'context';
      return { line: block.start + 1, title: titleOf(block), role, phase: place === -1 ? undefined : phaseName(place) };
    }),
  ].sort(byLine);
}

export function readByStructure(document: MarkdownDocument, phasesAt?: string): Plan {
  requireContent(document);
  const { lines, title, settings, warnings } = document;
  const { series, template, rival } = choosePhases(document, phasesAt);
  const doubts: Doubt[] = [];
  const reader = {
    lines,
    template,
    isRough: false,
    unclear(block: Block, takenAs: string): void {
      reader.isRough = true;
      doubts.push(doubtAt(block.start + 1, `"${clip(titleOf(block) || title, 60)}" ${takenAs}.`));
    },
  };
  const read = series.length > 0 ? readSeries(document, series, reader) : readOnePhase(document, reader);
  doubts.sort(byLine);
  if (rival && doubts.length > 0) {
    const line = (rival[0]?.start ?? 0) + 1;
    const message = `Two series of headings could be the phases. Took ${describeSeries(series)}; for ${describeSeries(rival)}, add --phases-at ${line}.`;
    doubts.unshift({ line, message, phasesAt: String(line) });
  }
  const forPerson = read.phases.flatMap((phase) =>
    [...phase.criteria, ...phase.manualSteps].map((text) => `${phase.title}: ${text}`),
  );
  return {
    ...read,
    format: template?.name ?? 'markdown',
    reading: phasesAt ? 'by-hand' : doubts.length > 0 ? 'rough' : 'exact',
    sections: sectionsOf(document, series, read),
    omissions: [],
    doubts,
    title,
    settings,
    manualChecks: [...new Set([...forPerson, ...read.manualChecks])],
    phasesAt: describeSeries(series),
    warnings,
  };
}

// Builds a plan from its text and from a model's reading that `checkReading` has passed.
import { BULLET } from '../../job/checkbox.js';
import { UserError } from '../../system/errors.js';
import { clip, listSome, oneLine } from '../../system/text.js';
import type { MarkdownDocument } from '../markdown/document.js';
import { statedCheck } from '../markdown/labels.js';
import { descendants, headingsIn, sectionAt, textOf } from '../markdown/outline.js';
import { isOptional } from '../markdown/phase.js';
import { isTaggedForPerson } from '../person.js';
import {
  type Check,
  type Omission,
  type PhaseSketch,
  type PlanTask,
  phaseName,
  type Section,
  type Sketch,
} from '../plan.js';
import { linesIn, linksOf, type Range, type ReadCheck, type Reading, type ReadTask } from './reading.js';

type ReadPhase = Reading['phases'][number];

const MARKUP = new RegExp(String.raw`^[\s>]*(?:#+ |${BULLET}? ?(?:\[.?\]\*? )?)`);
const firstLineOf = (ranges: readonly Range[]): number => Math.min(...ranges.map(([first]) => first));
const rangesOf = ({ context, tasks }: ReadPhase): Range[] => [...context, ...tasks.flatMap((task) => task.lines)];
const covers = (ranges: readonly Range[], line: number): boolean =>
  ranges.some(([first, last]) => first <= line && line <= last);

function cut(lines: readonly string[], ranges: readonly Range[]): string {
  const parts = ranges
    .toSorted((a, b) => a[0] - b[0])
    .map(([first, last]) => textOf(lines, { start: first - 1, end: last }));
  return parts.filter(Boolean).join('\n\n');
}

function taskOf({ title, lines: ranges, state }: ReadTask, lines: readonly string[]): PlanTask {
  const [text, whole] = [clip(oneLine(title), 200), cut(lines, ranges)];
  const [first = '', ...rest] = whole.split('\n');
  const isTitled = oneLine(first.replace(MARKUP, '')) === text;
  return {
    text,
    details: isTitled ? textOf(rest, { start: 0, end: rest.length }) : whole,
    done: state === 'done',
    optional: state === 'optional' || isOptional(text),
    forPerson: state === 'person' || isTaggedForPerson(text),
    line: firstLineOf(ranges),
  };
}

/** The text of each outermost item or paragraph in the ranges. */
function statementsIn({ root }: MarkdownDocument, ranges: readonly Range[]): string[] {
  return descendants(root, ({ kind, start }) => kind === 'heading' || !covers(ranges, start + 1))
    .filter(({ kind, start, box, text }) => kind !== 'heading' && !box?.done && text && covers(ranges, start + 1))
    .map(({ text, children }) => clip(oneLine([text, ...children.map((child) => child.text)].join(' ')), 300));
}

function sectionsOf({ root }: MarkdownDocument, reading: Reading, phases: readonly ReadPhase[]): Section[] {
  const starts = phases.map(
    (phase, place): Section => ({
      line: firstLineOf(rangesOf(phase)),
      title: oneLine(phase.title),
      role: 'phase',
      phase: phaseName(place),
    }),
  );
  const ranges: [Section['role'], Range[]][] = [
    ['task', phases.flatMap(({ tasks }) => tasks.flatMap(({ lines }) => lines))],
    // A phase that is not among `phases` is left for a person.
    ['manual', [...reading.manual, ...reading.phases.filter((phase) => !phases.includes(phase)).flatMap(rangesOf)]],
    ['left-out', reading.leftOut.map(({ lines }) => lines)],
  ];
  const headings = headingsIn(root).flatMap((heading) => {
    const line = heading.start + 1;
    if (starts.some((start) => start.line === line)) return [];
    const place = phases.findIndex((phase) => covers(rangesOf(phase), line));
    return sectionAt(heading, ranges.find(([, some]) => covers(some, line))?.[0] ?? 'context', place);
  });
  return [...starts, ...headings];
}

export function planOfReading(document: MarkdownDocument, reading: Reading): Sketch {
  const { lines, root, title, settings } = document;
  const warnings = [...document.warnings];
  const omissions = reading.leftOut.map(({ lines: range, why }): Omission => {
    const bareLines = cut(lines, [range])
      .split('\n')
      .map((line) => line.replace(MARKUP, ''));
    const text = clip(oneLine(bareLines.filter(Boolean).join(' · ')), 80);
    return { lines: range, text, why: clip(oneLine(why), 120) };
  });
  // A phase with only tasks for a person would block the run, so it is left out and later phases do not wait for it.
  const forAgent = reading.phases.filter(({ tasks }) => tasks.some(({ state }) => state !== 'person'));
  const kept = forAgent.length > 0 ? forAgent : reading.phases;
  if (kept.length === 0) {
    const reasons = listSome(omissions.map(({ lines: [first], why }) => `line ${first}: ${why}`));
    throw new UserError(
      `The model found no work in it${reasons && ` (${reasons})`}.`,
      'Write what is to be done, such as `- [ ] Add the table`.',
    );
  }
  const skipped = reading.phases.filter((phase) => !kept.includes(phase));
  for (const phase of skipped)
    warnings.push(
      `Line ${firstLineOf(rangesOf(phase))}: "${oneLine(phase.title)}" is left for a person, and no phase waits for it.`,
    );
  const links = linksOf(reading);
  const needsOf = (phase: ReadPhase): ReadPhase[] =>
    (links[reading.phases.indexOf(phase)] ?? [])
      .map((at) => reading.phases[at] as ReadPhase)
      .flatMap((other) => (kept.includes(other) ? other : needsOf(other)));

  // A Verify: line is the author's explicit wish, so it is a check even if the model has missed it.
  const stated = descendants(root).flatMap((block): Check[] => {
    const command = statedCheck(block);
    return command ? [{ command, line: block.start + 1, isStated: true }] : [];
  });
  const listed = new Set(
    [...reading.phases.flatMap((phase) => phase.checks), ...reading.checks].map(({ line }) => line),
  );
  const checksOf = (checks: readonly ReadCheck[], ranges: readonly Range[]): Check[] => [
    ...checks.map(({ command, line, dir }) => {
      const own = stated.find((check) => check.line === line) ?? { command: command.replace(/ *\\\n\s*/g, ' '), line };
      return dir && dir !== '.' && !own.command.startsWith('cd ')
        ? { ...own, command: `cd ${dir} && ${own.command}` }
        : own;
    }),
    ...stated.filter(({ line }) => !listed.has(line) && covers(ranges, line)),
  ];

  const phases = kept.map(
    (phase): PhaseSketch => ({
      title: clip(oneLine(phase.title), 200),
      line: firstLineOf(rangesOf(phase)),
      text: cut(lines, phase.context),
      tasks: phase.tasks.map((task) => taskOf(task, lines)),
      dependsOn: needsOf(phase).map((other) => phaseName(kept.indexOf(other))),
      checks: checksOf(phase.checks, rangesOf(phase)),
    }),
  );

  const context = linesIn([...reading.context, ...kept.flatMap((phase) => phase.context)]);
  const boxes = new Set(descendants(root).flatMap(({ box, start }) => (box && !box.done ? start + 1 : [])));
  const unused = context.filter((line) => boxes.has(line) && !listed.has(line));
  if (unused.length > 0)
    warnings.push(
      `The open boxes on these lines were read as context, not as tasks: ${listSome(unused.sort((a, b) => a - b).map(String))}.`,
    );
  return {
    reading: 'model',
    sections: sectionsOf(document, reading, kept),
    omissions,
    title,
    context: cut(lines, reading.context),
    settings,
    phases,
    checks: checksOf(reading.checks, reading.context),
    manualChecks: [
      ...skipped.flatMap(({ tasks }) => tasks.map((task) => oneLine(task.title))),
      ...statementsIn(document, reading.manual),
    ],
    phasesAt: "as the model's reading has them",
    warnings,
  };
}

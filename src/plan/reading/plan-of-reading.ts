// Builds a plan from its text and from a model's reading that `checkReading` has passed.
import { BULLET } from '../../job/checkbox.js';
import { UserError } from '../../system/errors.js';
import { clip, listSome, oneLine } from '../../system/text.js';
import type { MarkdownDocument } from '../markdown/document.js';
import { linkPhases, statedCheck } from '../markdown/labels.js';
import { descendants, headingsIn, textOf, titleOf } from '../markdown/outline.js';
import { isOptional } from '../markdown/phase.js';
import { isTaggedForPerson } from '../person.js';
import {
  byLine,
  type Check,
  type Omission,
  type Plan,
  type PlanPhase,
  type PlanTask,
  phaseName,
  type Section,
} from '../plan.js';
import { linesIn, type Range, type ReadCheck, type Reading, type ReadTask } from './reading.js';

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
  const headings = headingsIn(root).flatMap((heading): Section[] => {
    const line = heading.start + 1;
    if (starts.some((start) => start.line === line)) return [];
    const place = phases.findIndex((phase) => covers(rangesOf(phase), line));
    const isTask = phases[place]?.tasks.some((task) => covers(task.lines, line));
    const role = isTask ? 'task' : covers(reading.manual, line) ? 'manual' : 'context';
    return [{ line, title: titleOf(heading), role, phase: place === -1 ? undefined : phaseName(place) }];
  });
  return [...starts, ...headings].sort(byLine);
}

export function planOfReading(document: MarkdownDocument, reading: Reading): Plan {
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
  const byHand = reading.phases.filter(({ tasks }) => tasks.every(({ state }) => state === 'person'));
  const kept =
    byHand.length === reading.phases.length
      ? reading.phases
      : reading.phases.filter((phase) => !byHand.includes(phase));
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
  const links = linkPhases(
    reading.phases.map(({ title, dependsOn }) => ({ label: title, named: dependsOn?.map((at) => at - 1) })),
  );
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
    (phase, place): PlanPhase => ({
      name: phaseName(place),
      title: clip(oneLine(phase.title), 200),
      line: firstLineOf(rangesOf(phase)),
      text: cut(lines, phase.context),
      tasks: phase.tasks.map((task) => taskOf(task, lines)),
      criteria: [],
      manualSteps: [],
      dependsOn: [...new Set(needsOf(phase))].map((other) => phaseName(kept.indexOf(other))),
      checks: checksOf(phase.checks, rangesOf(phase)),
      leftOut: [],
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
    format: 'markdown',
    reading: 'model',
    sections: sectionsOf(document, reading, kept),
    omissions,
    doubts: [],
    title,
    context: cut(lines, reading.context),
    settings,
    phases,
    checks: checksOf(reading.checks, reading.context),
    leftOut: [],
    manualChecks: [
      ...skipped.flatMap(({ tasks }) => tasks.map((task) => oneLine(task.title))),
      ...statementsIn(document, reading.manual),
    ],
    phasesAt: "as the model's reading has them",
    warnings,
  };
}

// Reads one phase by its structure, and notes each part that a plain plan would not have.
import { oneLine } from '../../system/text.js';
import type { Check, Doubt, PhaseSketch, PlanTask } from '../plan.js';
import type { Block } from './blocks.js';
import { findChecks, givesGate, isCheckHeading, MAY_NOT_PASS, NOT_A_CHECK, unproven } from './checks.js';
import { idsIn, labelOf, statedCheck } from './labels.js';
import { bodyOf, boxesIn, descendants, headingsIn, isHeading, nameOf, numberingOf, titleOf } from './outline.js';
import type { Template } from './templates.js';

export interface Reader {
  lines: readonly string[];
  template?: Template;
  doubts: Doubt[];
  /** Records a doubt about a block that a plain plan would not have. `takenAs` says how the block was read. */
  unclear(block: Block, takenAs: string): void;
}

/** A phase that is not yet linked to the others. `after` has the ids in its `Depends on:` line. */
type ReadPhase = PhaseSketch & { after?: string[] };

/** "(optional)" counts only at either end, because "Add a `name` (optional) field" is required work. */
const OPTIONAL = /^(\(optional\)|optional:|optionally\b)|\(optional\)[.*_\s]*$/i;
const TICKED = /^[✅✔]|[✅✔]\ufe0f?\s*$|^~~.*~~$/;
/** A mark, a tag or a shouted word beside a task may be its status. */
const MAY_HAVE_STATUS =
  /[✅✔❌🚫⛔]|~~|<(s|del)>|[([](done|fixed|cancell?ed|skipped|deferred|won't \w+)\W|\b(DONE|WONTFIX)\b|[—–:-] [Dd]one\W*$/u;
const REMARK = /[([].*[)\]]\W*$|[—–-] [A-Z ]{4,}$/;

export const isOptional = (text: string): boolean => OPTIONAL.test(text);
const isPicture = ({ text }: Block): boolean => /^(\s*!\[[^\]]*\]\([^)]*\))+\s*$/.test(text);

/** Whether a block is a labelled line and nothing more. */
function isLabelLine(block: Block): boolean {
  const { key, value = '' } = (!block.box || statedCheck(block) ? labelOf(block) : undefined) ?? {};
  if (key === 'verify') return statedCheck(block) !== undefined;
  return key === 'depends on' ? !value.includes('\n') : key !== undefined && /^\S+(, \S+)*$/.test(value);
}

/** The checks of some blocks, and what they list for a person to look at. */
export function readChecks(
  blocks: readonly Block[],
  { template, unclear }: Reader,
): { checks: Check[]; criteria: string[] } {
  const checks = findChecks(blocks);
  const sections = blocks.flatMap((block) => [block, ...headingsIn(block)]).filter(isCheckHeading);
  const unsure = checks.filter(({ reason }) => reason === NOT_A_CHECK || reason === MAY_NOT_PASS);
  const isPlain = (block: Block): boolean =>
    !unsure.some(({ line }) => line > block.start && line <= block.textEnd) &&
    (block.box !== undefined || block.kind === 'fence' || givesGate(block, checks));
  for (const block of sections.flatMap((section) => descendants(section)))
    if (!template && !isPlain(block))
      unclear(
        block,
        'has no command that can be used as a check. To add one, write Verify: and the command in backticks',
      );
  return { checks, criteria: sections.flatMap((section) => unproven(section, checks)) };
}

function taskOf(block: Block, { lines, template, unclear }: Reader): PlanTask {
  const inner = descendants(block).filter(({ box }) => box);
  const text = isHeading(block) ? nameOf(block) : oneLine(block.text);
  const done =
    block.box?.done ?? (TICKED.test(block.text) || (inner.length > 0 && inner.every(({ box }) => box?.done)));
  // CommonMark joins an unindented line to the item above it, though the line may be the heading of the next list.
  const runsOn = lines.slice(block.start + 1, block.textEnd).some((line) => /^\S/.test(line));
  const isOdd = done
    ? inner.some(({ box }) => !box?.done)
    : MAY_HAVE_STATUS.test(text) || /[~>/-]/.test(block.box?.mark ?? '');
  if (!template && !isHeading(block) && (runsOn || isOdd))
    unclear(block, `is taken as ${done ? 'a finished' : 'an open'} task`);
  const optional = Boolean(block.box?.optional) || isOptional(numberingOf(block)?.rest || text);
  const forPerson = block.box?.mark === '?' || undefined;
  return { text, details: bodyOf(lines, block), done, optional, forPerson, line: block.start + 1 };
}

/** In Kiro, "5. Build it" can list steps, with boxes only for its optional tests. The item is then a task too. */
function ownWork(phase: Block, boxes: readonly Block[]): Block[] {
  const steps = phase.children.filter(({ box, text }) => !box && !text.startsWith('_'));
  if (!phase.box || (boxes.length > 0 && (steps.length === 0 || boxes.some(({ box }) => !box?.optional)))) return [];
  return [{ ...phase, text: nameOf(phase), end: boxes[0]?.start ?? phase.end, children: steps }];
}

/** `withoutBoxes` gives the tasks of a phase that has no box. If it gives none, the phase is one task. */
export function readPhase(block: Block, title: string, reader: Reader, withoutBoxes: readonly Block[] = []): ReadPhase {
  const { lines, template, unclear } = reader;
  const isOwn = (part: Block): boolean => isHeading(part) && (!isCheckHeading(part) || template?.name === 'spec-kit');
  const own = descendants(block, isOwn);
  // A bullet with no space after it is a box that was typed in a hurry.
  const isSlip = (part: Block): boolean => part.kind === 'item' && /^-\p{L}/u.test(lines[part.start] ?? '');
  const boxes = own
    .flatMap((part) => (part.box || isSlip(part) ? part : part.kind === 'item' ? boxesIn(part) : []))
    .filter((box) => !statedCheck(box));
  const manual = boxes.filter((box) => template?.isManual?.(box));
  const marked = template?.tasksIn?.(block) ?? [
    ...ownWork(block, boxes),
    ...boxes.filter((box) => !manual.includes(box)),
  ];
  const parts = marked.length > 0 ? marked : withoutBoxes;

  const groups = own.filter(isOwn);
  const tasks = parts.map((part): PlanTask => {
    const group = groups.findLast(({ start, end }) => start < part.start && part.start < end);
    return { ...taskOf(part, reader), group: group && titleOf(group) };
  });
  const { checks, criteria } = readChecks(block.box ? [block] : block.children, reader);
  const stated = own.flatMap((part) => (labelOf(part)?.key === 'depends on' && !part.box ? part : []));
  const ids = stated.map((part) => idsIn(labelOf(part)?.value ?? '', numberingOf(block)?.unit ?? ''));

  if (!template && isHeading(block)) {
    const taken = new Set(parts);
    const others = descendants(
      block,
      (part) => isOwn(part) && numberingOf(part) !== undefined && !taken.has(part),
    ).filter((part) => !taken.has(part) && !isLabelLine(part) && !isCheckHeading(part) && !isPicture(part));
    const isOpening = ({ kind, start, text }: Block, at: number): boolean =>
      kind === 'paragraph' &&
      at < (block.level ? 1 : 3) &&
      start < (parts[0]?.start ?? block.end) &&
      !/^(<|verify\W*:)/i.test(text);
    const isGroup = (part: Block): boolean =>
      isHeading(part) && numberingOf(part) !== undefined && boxesIn(part).length > 0;
    const odd = others.filter((part, at) => !isOpening(part, at) && !isGroup(part));
    if (parts.length === 0 && (odd.length > 0 || checks.every(({ reason }) => reason)))
      unclear(block, 'has no box, so all of it is one task');
    else
      for (const part of odd)
        unclear(part, boxesIn(part).length > 0 ? 'has boxes, which are taken as tasks' : 'is taken as context');
    for (const part of stated.filter((_, at) => !ids[at]))
      unclear(part, 'names no phase, so it is ignored. Write it like "Depends on: Phase 1"');
    const mayBeStatus = MAY_HAVE_STATUS.test(block.text) || (REMARK.test(title) && !isOptional(title));
    if (block.level && mayBeStatus && tasks.some(({ done }) => !done)) unclear(block, 'is taken as work to do');
  }

  if (parts.length === 0) tasks.push({ ...taskOf({ ...block, box: undefined }, reader), text: title });
  // In Kiro, a tick on the parent item means that all its required tasks are done.
  for (const task of tasks) {
    task.done ||= Boolean(block.box?.done) && !task.optional;
    task.optional ||= isOptional(title) || Boolean(block.box?.optional);
  }
  return {
    title,
    line: block.start + 1,
    text: parts.length > 0 ? bodyOf(lines, block, parts) : '',
    tasks,
    criteria,
    manualSteps: manual.flatMap(({ box, text }) => (box?.done ? [] : oneLine(text))),
    checks,
    dependsOn: [],
    after: ids.some(Boolean) ? ids.flatMap((some) => some ?? []) : undefined,
  };
}

// A Codex ExecPlan lists its work twice. The milestones describe the work, and the Progress section says what is done.
import { oneLine } from '../../system/text.js';
import type { Block } from '../markdown/blocks.js';
import { findChecks, isCheckHeading, unproven } from '../markdown/checks.js';
import { readDocument } from '../markdown/document.js';
import {
  bodyOf,
  boxesIn,
  descendants,
  headingsIn,
  nameOf,
  numberingOf,
  passagesOf,
  sectionAt,
  textOf,
  titleOf,
} from '../markdown/outline.js';
import { readByStructure } from '../markdown/structure.js';
import { doubtAt, type Sketch } from '../plan.js';
import { type Format, type FormatOptions, unfenced } from './format.js';
import { type Item, isOpen, planOfItems } from './items.js';
import { likeliestAmong, shareAmong } from './resemblance.js';

/** Authors add remarks to the template's titles, as in "Concrete Steps (task by task)". */
const section = (title: string): RegExp => new RegExp(`^(?:${title})(?:$|:| \\(| [-–—] )`, 'i');
const PROGRESS = section('progress');
const WORK = section('plan of work|milestones');
const STEPS = section('concrete steps');
const VALIDATION = section('validation (?:and|&|/) acceptance');
const INTERFACES = section('interfaces (?:and|&|/) dependencies');
const LOG = /^(purpose|surprises|decision log|outcomes|context and|idempotence|artifacts|(plan )?revision)/i;
const STAMP = /^\(\d{4}-\d\d-\d\d[^()]*\):? */;

/** Removes a fence around the whole plan. The template asks for that fence when the plan is part of a chat message. */
function unwrapped(text: string): string {
  const isWrapped = /^\s*`{3,}(md|markdown)\n/.test(text) && text.trimEnd().endsWith('```');
  return isWrapped ? text.replace(/`{3,}\w+/, '').replace(/`+\s*$/, '') : text;
}

function taskOf(node: Block, lines: readonly string[]): Item {
  const isDone = [node, ...descendants(node)].every(({ box }) => !box || box.done);
  return {
    title: oneLine(node.text).replace(STAMP, '') || oneLine(node.text),
    line: node.start + 1,
    details: [bodyOf(lines, node)],
    state: isDone ? 'done' : 'open',
  };
}

/** Gives each milestone the entries of Progress that name or resemble it. Undefined if they cannot be matched. */
function byMilestone(
  milestones: readonly Block[],
  entries: readonly Item[],
  lines: readonly string[],
): Item[] | undefined {
  const named = entries.map(({ title }) => {
    const id = /\b(?:(?:milestone|phase) |M(?=\d))([a-z]?[\d.]*\w)\b/i.exec(title)?.[1]?.toLowerCase();
    return milestones.findIndex((node) => numberingOf(node)?.id === id);
  });
  const likeliest = likeliestAmong(milestones.map((node) => textOf(lines, node)));
  const isByName = named.some((place) => place !== -1);
  const places = isByName ? named : entries.map((entry) => (isOpen(entry) ? likeliest(entry.title) : -1));
  const hasUnlikeEntry = !isByName && entries.some((entry, at) => isOpen(entry) && places[at] === -1);
  if (milestones.length === 0 || hasUnlikeEntry) return undefined;
  const isOver = entries.length > milestones.length && entries.every(({ state }) => state === 'done');
  const shares = milestones.map((): Item[] => []);
  let current = 0;
  entries.forEach((entry, at) => {
    const place = places[at] ?? -1;
    if (place !== -1) current = place;
    // Open entries after the last entry that names a milestone go to the last milestone.
    const closes = place === -1 && entry.state === 'open' && places.slice(at).every((later) => later === -1);
    shares[closes ? shares.length - 1 : current]?.push(entry);
  });
  return milestones.map((node, place) => {
    const own = boxesIn(node);
    const children = [...own.map((box) => taskOf(box, lines)), ...(shares[place] ?? [])];
    const isTracked = places.includes(place) || own.length > 0 || isOver;
    const description = bodyOf(lines, node, own);
    // If a milestone has only one entry, that entry's task gets the milestone's whole description.
    const lone = isTracked && children.length === 1 ? children[0] : undefined;
    if (lone) lone.details = [...lone.details, description];
    return {
      title: nameOf(node),
      line: node.start + 1,
      details: lone ? [] : [description],
      steps: lone ? undefined : passagesOf(description),
      state: isTracked && children.every(({ state }) => state === 'done') ? 'done' : 'open',
      hasOwnWork: !isTracked,
      children,
      checks: findChecks(node.children),
    };
  });
}

function read(source: string, { name, phasesAt }: FormatOptions): Sketch {
  const document = readDocument(unwrapped(source), name);
  const { lines, root, title, settings, warnings } = document;
  const headings = headingsIn(root);
  const titled = (pattern: RegExp): Block[] =>
    headings.filter((node) => pattern.test(titleOf(node).replace(/^\d+\. /, '')));
  const boxes = [...new Set(titled(PROGRESS).flatMap(boxesIn))];
  const entries = boxes.map((box) => taskOf(box, lines));
  const [progress] = titled(PROGRESS);
  const chapters = headings.filter(({ level }) => level === progress?.level);
  const [milestones = []] = [...titled(WORK).map(({ children }) => children), chapters]
    .map((nodes) =>
      nodes.filter((node) => node.kind === 'heading' && /^(milestone|phase|m)$/.test(numberingOf(node)?.unit ?? '')),
    )
    .sort((a, b) => b.length - a.length);
  if (phasesAt || !progress || entries.length + milestones.length === 0) return readByStructure(document, phasesAt);

  const phases = byMilestone(milestones, entries, lines);
  const taken = [...boxes, ...(phases ? milestones : [])].sort((a, b) => a.start - b.start);
  const description = textOf(lines, { start: headings[0]?.start ?? 0, end: lines.length }, taken);
  const state = entries.every((entry) => entry.state === 'done') ? 'done' : 'open';
  const validations = [...titled(VALIDATION), ...chapters.filter(isCheckHeading)];
  const work = [...titled(WORK), ...titled(STEPS), ...titled(INTERFACES)];
  const known = new Set([...work, ...validations, ...milestones, ...titled(LOG), ...titled(PROGRESS)]);
  const isTaken = (node: Block): boolean => taken.some(({ start, end }) => node.start >= start && node.start < end);
  const own = chapters.filter((node) => !known.has(node) && node !== document.heading);
  const doubts = own
    .filter((node) => boxesIn(node).length === 0)
    .map((node) =>
      doubtAt(
        node.start + 1,
        `"${titleOf(node)}" is not in the template, and is taken as context. Move any work to Progress.`,
      ),
    );
  const stray = [...work, ...milestones, ...own].flatMap(boxesIn).find((node) => !node.box?.done && !isTaken(node));
  if (stray)
    doubts.push(doubtAt(stray.start + 1, 'open boxes outside Progress are not read as tasks. Move them to Progress.'));
  const checks = validations.flatMap((node) => findChecks(node.children, true));
  const whole: Item = { title, line: progress.start + 1, details: [description], state, children: entries };
  const plan = planOfItems(phases ?? [whole], {
    title,
    settings,
    warnings,
    context: phases ? [description] : [],
    phasesAt: phases
      ? 'the milestones, with their entries in Progress'
      : 'Progress lists the tasks, so the plan is one phase',
    checks: [...checks, ...titled(STEPS).flatMap((node) => findChecks(node.children))],
    manualChecks: validations.flatMap((node) => unproven(node, checks)),
    sections: chapters
      .filter((node) => (phases ? !milestones.includes(node) : node !== progress))
      .map((node) => sectionAt(node, validations.includes(node) ? 'check' : 'context')),
    doubts,
  });
  const passages = work.flatMap((node) => {
    const takenBelow = taken.filter(({ start }) => start > node.start);
    return passagesOf(bodyOf(lines, node, takenBelow));
  });
  const tasks = plan.phases.flatMap((phase) => phase.tasks);
  shareAmong(tasks, passages);
  return plan;
}

export const execPlan: Format = {
  name: 'Codex ExecPlan',
  owns(text) {
    if (!/plan of work|concrete steps|validation (and|&) acceptance/i.test(text)) return false;
    const titles = unfenced(unwrapped(text)).flatMap((line) => /^#{1,3} (?:\d+\. )?(.+)/.exec(line)?.[1]?.trim() ?? []);
    const has = (pattern: RegExp): boolean => titles.some((title) => pattern.test(title));
    return has(PROGRESS) && [WORK, STEPS, VALIDATION, /^decision log$/i].filter(has).length >= 2;
  },
  read,
};

// Planners that write markdown to a fixed template. Each tool runs only what it marks, so the rest is context.
import type { Block } from './blocks.js';
import { boxesIn, headingsIn, numberingOf, titleOf, unitOf } from './outline.js';
import { seriesAt, seriesIn } from './series.js';

export interface Template {
  name: string;
  /** The blocks that are the plan's phases. The list is empty if the text does not follow this template. */
  phasesIn(root: Block, text: string): Block[];
  /** The blocks that are a phase's tasks. The default is the phase's checkboxes. */
  tasksIn?(phase: Block): Block[];
  /** Whether the tool leaves a checkbox to a person. */
  isManual?(box: Block): boolean;
}

const taskHeadings = (root: Block): Block[] =>
  headingsIn(root).some((block) => unitOf(block) === 'task') ? seriesAt(root, 'task') : [];
const phaseHeadings = (root: Block): Block[] =>
  headingsIn(root).filter((block) => block.level === 2 && /^phase\b/i.test(titleOf(block).replace(/^\[.\] /, '')));

/** Checkboxes numbered `1.`, `2.` as phases. Sub-items such as `1.1` join their parent even if not indented. */
export function numberedBoxes(root: Block): Block[] {
  const phases: Block[] = [];
  for (const box of boxesIn(root)) {
    const [{ unit, id = '' } = { unit: undefined }, last] = [numberingOf(box), phases.at(-1)];
    if (unit !== '') return [];
    if (/^\d+\.\s/.test(titleOf(box))) phases.push({ ...box, children: [...box.children] });
    else if (last && id.startsWith(`${numberingOf(last)?.id}.`))
      Object.assign(last, { end: box.end }).children.push(box);
    else return [];
  }
  return phases;
}

const hasSpecKitId = (box: Block): boolean => /^T\d{3}/.test(titleOf(box));
const CHECKPOINT = /User Manual Verification|Phase Verification (&|and) Checkpoint/i;

export const TEMPLATES: readonly Template[] = [
  {
    name: 'superpowers',
    phasesIn(root, text) {
      const tasks = /superpowers:(executing-plans|subagent-driven)/.test(text.slice(0, 2000)) ? taskHeadings(root) : [];
      const holders = seriesIn(root).find(
        (series) => series.length > 1 && series.flatMap(taskHeadings).length === tasks.length,
      );
      return tasks.length > 0 ? (holders ?? tasks) : [];
    },
    // A task's checkboxes are only its steps (test, code, commit), so the "Task" headings are the tasks.
    tasksIn: (phase) => taskHeadings(phase),
  },
  {
    name: 'spec-kit',
    phasesIn: (root) => phaseHeadings(root).filter((phase) => boxesIn(phase).some(hasSpecKitId)),
    isManual: (box) => !hasSpecKitId(box),
  },
  {
    name: 'Conductor',
    phasesIn: (root) =>
      boxesIn(root).some((box) => /^Task:/.test(titleOf(box)) || CHECKPOINT.test(box.text)) ? phaseHeadings(root) : [],
    isManual: (box) => CHECKPOINT.test(box.text),
  },
  {
    name: 'ralphex',
    phasesIn: (root, text) =>
      /^## (Validation Commands|Development Approach|Progress Tracking)\s*$/im.test(text) &&
      taskHeadings(root).every((task) => boxesIn(task).length > 0)
        ? taskHeadings(root)
        : [],
  },
  {
    name: 'Kiro',
    phasesIn: (root, text) => (/^\s*- [_*]+Requirements?:/m.test(text) ? numberedBoxes(root) : []),
  },
];

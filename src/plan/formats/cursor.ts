// Cursor keeps a plan's tasks, and their state, in the front matter. The body explains them.
import { splitFrontMatter } from '../front-matter.js';
import type { Block } from '../markdown/blocks.js';
import { findChecks } from '../markdown/checks.js';
import { readDocument } from '../markdown/document.js';
import { bodyOf, boxesIn, headingsIn, nameOf, numberingOf, sectionAt, textOf } from '../markdown/outline.js';
import { isOptional } from '../markdown/phase.js';
import { describeSeries, seriesIn } from '../markdown/series.js';
import { readByStructure } from '../markdown/structure.js';
import { doubtAt, type Sketch } from '../plan.js';
import { isRecord, readYaml } from './data.js';
import { Fields } from './fields.js';
import type { Format, FormatOptions } from './format.js';
import { type Item, isOpen, planOfItems } from './items.js';
import { likeliestAmong } from './resemblance.js';

function todosIn(holder: Fields): Item[] {
  const todos = holder.records('todos').filter((todo) => todo.text('content') !== '' || !('content' in todo.values));
  const ids = todos.map((todo) => todo.text('id'));
  return todos.map((todo, at) => {
    const title = todo.title('content');
    const stated = todo.state();
    const state = stated === 'open' && isOptional(title) ? 'optional' : stated;
    // Cursor does not mind an id that is used twice.
    const id = ids.indexOf(ids[at] ?? '') === at ? ids[at] || undefined : undefined;
    return todo.item({ id, title, state, after: todo.references('dependencies'), details: [] }, [], '"content"');
  });
}

/** Assigns each todo to a section of the body, by number or else by wording. Undefined unless all fit, in order. */
function todosBySection(
  todos: readonly Item[],
  series: readonly Block[],
  lines: readonly string[],
): Item[][] | undefined {
  const likeliest = likeliestAmong(series.map((block) => textOf(lines, block)));
  const places = todos.map(({ id = '', title }) => {
    const numbered = series.findIndex((block) => id.startsWith(`${numberingOf(block)?.id}.`));
    return numbered === -1 ? likeliest(title) : numbered;
  });
  const shares = series.map((_, place) => todos.filter((_, at) => places[at] === place));
  const isInOrder = places.every((place, at) => place >= (places[at - 1] ?? 0));
  return series.length > 1 && isInOrder && shares.every((share) => share.length > 0) ? shares : undefined;
}

const holding = (children: Item[]): Pick<Item, 'children' | 'state'> => ({
  children,
  state: children.length === 0 || children.some(isOpen) ? 'open' : 'done',
});

function read(text: string, { name, phasesAt }: FormatOptions): Sketch {
  const { lineCount } = splitFrontMatter(text);
  const front = new Fields(readYaml(['', ...text.split('\n').slice(1, lineCount - 1)].join('\n')));
  const { phases: listed } = front.values;
  const hasGroups = Array.isArray(listed) && listed.every((one) => isRecord(one) && 'todos' in one);
  const groups = (hasGroups ? front.records('phases') : []).map(
    (group): Item => ({ title: group.title('name'), line: group.line, details: [], ...holding(todosIn(group)) }),
  );
  const todos = todosIn(front);
  const document = readDocument(text, name);
  if (todos.length + groups.length === 0) return readByStructure(document, phasesAt);
  if (phasesAt && phasesAt !== 'none') {
    const byBody = readByStructure(document, phasesAt);
    front.doubt('todos', 'with --phases-at the body has the tasks, so the todos and their status are not used.');
    return { ...byBody, doubts: [...front.doubts, ...(byBody.doubts ?? [])] };
  }

  const { root, lines, title, heading, settings, warnings } = document;
  const [series = []] = seriesIn(root, heading);
  const shares = groups.length > 0 || phasesAt ? undefined : todosBySection(todos, series, lines);
  const phases = shares?.map((share, place): Item => {
    const block = series[place] as Block;
    const steps = [bodyOf(lines, block)];
    const checks = findChecks(block.children);
    return { title: nameOf(block), line: block.start + 1, details: steps, steps, checks, ...holding(share) };
  });
  const story = [front.text('overview'), textOf(lines, root, phases ? series : [])];
  const isAlone = !phases && groups.length === 0;
  const steps = series.map((block) => textOf(lines, block));
  const list: Item = { title, line: front.lineOf('todos'), details: isAlone ? story : [], steps, ...holding(todos) };
  const all = [...todos, ...groups.flatMap(({ children = [] }) => children)];
  const likeliest = likeliestAmong(all.map((todo) => todo.title));
  const stray = boxesIn(root).find(({ box, text }) => !box?.done && likeliest(text) === -1);
  const strayDoubt = 'the todos are the tasks, and this open box is not among them. Add it to "todos".';
  const isElsewhere = ({ line }: { line: number }): boolean =>
    !phases || !series.some(({ start, end }) => line > start && line <= end);
  return planOfItems(phases ?? [...(todos.length > 0 ? [list] : []), ...groups], {
    title,
    settings,
    warnings,
    context: isAlone ? [] : story,
    phasesAt: phases ? `${describeSeries(series)}, each with its todos` : 'the todos in the front matter',
    checks: findChecks(root.children).filter(isElsewhere),
    sections: headingsIn(root)
      .map((block) => sectionAt(block, 'context'))
      .filter(isElsewhere),
    doubts: [...front.doubts, ...(stray ? [doubtAt(stray.start + 1, strayDoubt)] : [])],
  });
}

export const cursor: Format = {
  name: 'Cursor',
  owns(text) {
    const end = /^---[a-z]*[ \t]*\n/i.test(text) ? text.search(/\n---[ \t]*(\n|$)/) : -1;
    return end !== -1 && /^ *todos:/m.test(text.slice(0, end)) && /\bcontent:|^isProject:/m.test(text.slice(0, end));
  },
  read,
};

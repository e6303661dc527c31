// Makes a plan from the items of a task file. Each top-level item becomes a phase, and its children become the tasks.
import { UserError } from '../../system/errors.js';
import { inDependencyOrder } from '../../system/order.js';
import { clip, oneLine } from '../../system/text.js';
import {
  byLine,
  type Check,
  type Doubt,
  doubtAt,
  type PhaseSketch,
  type PlanTask,
  phaseName,
  type Section,
  type Sketch,
} from '../plan.js';
import { shareAmong } from './resemblance.js';

export interface Item {
  /** The name by which other items depend on this item. */
  id?: string;
  title: string;
  /** The item's line in the checklist, if that should say more than the title. */
  text?: string;
  line: number;
  /** Paragraphs of markdown; empty ones are dropped. */
  details: string[];
  /** Passages that say what to build. They are shared among the children, which may not repeat all of them. */
  steps?: string[];
  state: 'open' | 'done' | 'optional';
  checks?: Check[];
  /** The items that this item depends on. If it is missing, a phase depends on the phase before it. */
  after?: { id: string; line: number }[];
  children?: Item[];
  /** The item has work beyond its children, so it becomes a task too. */
  hasOwnWork?: boolean;
  manualSteps?: string[];
}

/** Gives siblings in running order, each with the earlier siblings that it waits for. */
type Ordering = (siblings: readonly Item[]) => Map<Item, Item[]>;

const paragraphs = (parts: readonly string[]): string => parts.filter(Boolean).join('\n\n');
const named = ({ id, title }: Item): string => `"${clip(id ?? title, 60)}"`;
export const family = (item: Item): Item[] => [item, ...(item.children ?? []).flatMap(family)];
export const isOpen = ({ state }: Pick<Item, 'state'>): boolean => state === 'open';

/** Maps each item to the items that it depends on. */
function linksOf(all: readonly Item[], doubts: Doubt[]): Map<Item, Item[]> {
  const byId = new Map<string | undefined, Item>();
  for (const item of all) {
    if (item.id !== undefined && byId.has(item.id))
      throw new UserError(`Line ${item.line}: ${named(item)} is listed twice.`, 'Give each its own id.');
    byId.set(item.id, item);
  }
  for (const item of all.filter(isOpen))
    for (const { id, line } of item.after?.filter((other) => !byId.has(other.id)) ?? []) {
      const message = `${named(item)} depends on "${clip(oneLine(id), 60)}", which is not in the plan. Correct or remove that dependency.`;
      doubts.push(doubtAt(line, message));
    }
  const links = new Map(all.map((item) => [item, item.after?.flatMap(({ id }) => byId.get(id) ?? []) ?? []]));
  // Only a cycle of open items is refused, because a cycle through finished work blocks nothing.
  const open = new Map(all.filter(isOpen).map((item, place) => [item, String(place)]));
  const needsOf = (item: Item): string[] => links.get(item)?.flatMap((other) => open.get(other) ?? []) ?? [];
  inDependencyOrder(
    [...open].map(([item, name]) => ({ item, name, dependsOn: needsOf(item) })),
    ({ item }) => `${named(item)} (line ${item.line})`,
  );
  return links;
}

/** The next item is always the first one that waits for nothing, or else the first that waits for no open work. */
export function orderingOf(items: readonly Item[], doubts: Doubt[]): Ordering {
  const links = linksOf(items.flatMap(family), doubts);
  return (siblings) => {
    const holders = new Map(siblings.flatMap((item) => family(item).map((member) => [member, item] as const)));
    const holderOf = (member: Item): Item => holders.get(member) as Item;
    const waiting = siblings.map((item) => {
      const needsOf = (members: Item[]): Item[] =>
        members.flatMap((one) => links.get(one) ?? []).filter((one) => holders.has(one) && holderOf(one) !== item);
      return { item, needs: needsOf(family(item)), openNeeds: needsOf(family(item).filter(isOpen)).filter(isOpen) };
    });
    const placed = new Map<Item, Item[]>();
    const isPlaced = (member: Item): boolean => placed.has(holderOf(member));
    while (waiting[0]) {
      const next =
        waiting.find(({ needs }) => needs.every(isPlaced)) ??
        waiting.find(({ openNeeds }) => openNeeds.every(isPlaced)) ??
        waiting[0];
      const unmet = next.openNeeds.find((other) => !isPlaced(other));
      if (unmet) {
        const message = `${named(next.item)} runs before ${named(unmet)}, which it needs, since their groups wait for each other. Move one of the tasks to the other group.`;
        doubts.push(doubtAt(next.item.line, message));
      }
      placed.set(next.item, next.needs.filter(isPlaced).map(holderOf));
      waiting.splice(waiting.indexOf(next), 1);
    }
    return placed;
  };
}

function tasksOf(item: Item, inOrder: Ordering, isTop: boolean, isOptional = false): PlanTask[] {
  const { title, text = title, line, state, children = [] } = item;
  const optional = state === 'optional' || (isOptional && state !== 'done');
  const inner = [...inOrder(children).keys()].flatMap((child) => tasksOf(child, inOrder, false, optional));
  // If a phase has tasks, its details become the phase's text, and are not repeated in a task.
  const details = isTop && inner.length > 0 ? '' : paragraphs(item.details);
  const own = { text, details, done: state === 'done', optional, line };
  const hasNoOpenChild = state === 'open' && inner.every((task) => task.done || task.optional);
  return !isTop || inner.length === 0 || hasNoOpenChild || item.hasOwnWork ? [...inner, own] : inner;
}

/** An optional item may never be done, so its checks must not become gates. */
const checksOf = ({ state, checks = [], children = [] }: Item): Check[] =>
  state === 'optional' ? [] : [...children.flatMap(checksOf), ...checks];

/** The most urgent item comes first. `about` has the rest of the plan, with the sections that are not items. */
export function planOfItems(
  items: readonly Item[],
  about: Omit<Sketch, 'phases' | 'context'> & { context: string[] },
): Sketch {
  if (items.length === 0) throw new UserError('Line 1: the file has no tasks.', 'Add one, or name another file.');
  const doubts = [...(about.doubts ?? [])];
  const inOrder = orderingOf(items, doubts);
  const ordered = [...inOrder(items)];
  const names = new Map(ordered.map(([item], place) => [item, phaseName(place)]));
  const phases = ordered.map(([item, needs], place): PhaseSketch => {
    const { title, line, children = [], steps = [], manualSteps = [] } = item;
    const tasks = tasksOf(item, inOrder, true);
    if (children.length > 0) shareAmong(tasks, steps);
    const text = children.length > 0 ? paragraphs(item.details) : '';
    const implied = item.after || place === 0 ? [] : [phaseName(place - 1)];
    const dependsOn = [...implied, ...needs.flatMap((other) => names.get(other) ?? [])];
    return { title, line, text, tasks, manualSteps, checks: checksOf(item), dependsOn };
  });
  const sections = [...names].flatMap(([item, phase]) =>
    family(item).map(
      (part): Section => ({ line: part.line, title: part.title, role: part === item ? 'phase' : 'task', phase }),
    ),
  );
  return {
    ...about,
    title: oneLine(about.title),
    context: paragraphs(about.context),
    phases,
    sections: [...(about.sections ?? []), ...sections],
    doubts: doubts.sort(byLine),
  };
}

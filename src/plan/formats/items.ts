// Makes a plan from the items of a task file. Each top-level item becomes a phase, and its children become the tasks.
import { UserError } from '../../system/errors.js';
import { inDependencyOrder } from '../../system/order.js';
import { clip, oneLine } from '../../system/text.js';
import {
  byLine,
  type Doubt,
  doubtAt,
  type Plan,
  type PlanPhase,
  type PlanTask,
  phaseName,
  type Section,
} from '../plan.js';
import { shareAmong } from '../resemblance.js';
import { joined, type Proof } from './proof.js';

export type State = 'open' | 'done' | 'optional';

export interface Reference {
  id: string;
  line: number;
}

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
  state: State;
  proof?: Proof;
  /** The items that this item depends on. If it is missing, a phase depends on the phase before it. */
  after?: Reference[];
  children?: Item[];
  /** The item has work beyond its children, so it becomes a task too. */
  hasOwnWork?: boolean;
  manualSteps?: string[];
}

export interface Listing {
  format: string;
  title: string;
  context: string[];
  /** The most urgent first. */
  items: Item[];
  phasesAt: string;
  /** The checks for the whole plan. */
  proof?: Proof;
  /** The parts of the source that are not items. */
  sections?: Section[];
  omissions?: Plan['omissions'];
  doubts?: Doubt[];
}

const paragraphs = (parts: readonly string[]): string => parts.filter(Boolean).join('\n\n');
export const family = (item: Item): Item[] => [item, ...(item.children ?? []).flatMap(family)];
const named = ({ id, title }: Item): string => `"${clip(id ?? title, 60)}"`;

/** Orders items by always taking the first whose needs are met. If no item is ready, `unblock` picks a waiting item. */
export function inReadyOrder<T>(
  items: readonly T[],
  needs: (item: T) => readonly T[],
  unblock = (_waiting: readonly T[], _placed: ReadonlySet<T>): number => 0,
): T[] {
  const placed = new Set<T>();
  const waiting: T[] = [];
  const isReady = (item: T): boolean => needs(item).every((other) => placed.has(other));
  const release = (first: number): void => {
    for (let at = first; at !== -1; at = waiting.findIndex(isReady)) placed.add(waiting.splice(at, 1)[0] as T);
  };
  for (const item of items) {
    waiting.push(item);
    if (isReady(item)) release(waiting.length - 1);
  }
  while (waiting.length > 0) release(Math.max(0, unblock(waiting, placed)));
  return [...placed];
}

/** Resolves the references, and orders each level by them. */
class Order {
  private readonly direct = new Map<Item, Item[]>();
  /** The siblings that an item, or anything in it, waits for. */
  readonly needs = new Map<Item, Item[]>();

  constructor(
    all: readonly Item[],
    private readonly doubts: Doubt[],
  ) {
    const byId = new Map<string | undefined, Item>();
    for (const item of all) {
      if (item.id !== undefined && byId.has(item.id))
        throw new UserError(`Line ${item.line}: ${named(item)} is listed twice.`, 'Give each its own id.');
      byId.set(item.id, item);
    }
    for (const item of all) {
      const found = (item.after ?? []).flatMap(({ id, line }) => {
        if (!byId.has(id) && item.state === 'open') {
          const message = `${named(item)} depends on "${clip(oneLine(id), 60)}", which is not in the plan. Correct or remove that dependency.`;
          doubts.push(doubtAt(line, message));
        }
        return byId.get(id) ?? [];
      });
      this.direct.set(item, found);
    }
    this.refuseCycles(all);
  }

  /** Only open items are checked, because a cycle through finished work blocks nothing. */
  private refuseCycles(all: readonly Item[]): void {
    const open = new Map(all.filter(({ state }) => state === 'open').map((item, place) => [item, String(place)]));
    const nodes = [...open].map(([item, name]) => ({
      item,
      name,
      dependsOn: (this.direct.get(item) ?? []).flatMap((other) => open.get(other) ?? []),
    }));
    let line = 0;
    try {
      inDependencyOrder(nodes, ({ item }) => {
        line ||= item.line;
        return item.id ?? item.title;
      });
    } catch (error) {
      throw error instanceof UserError
        ? new UserError(`Line ${line}: ${error.message.replace(/^T/, 't')}`, error.fix)
        : error;
    }
  }

  of(siblings: readonly Item[]): Item[] {
    const holders = new Map(siblings.flatMap((item) => family(item).map((member) => [member, item] as const)));
    for (const item of siblings) {
      const others = family(item).flatMap((member) => this.direct.get(member) ?? []);
      this.needs.set(
        item,
        [...new Set(others.flatMap((other) => holders.get(other) ?? []))].filter((other) => other !== item),
      );
    }
    const unblock = (waiting: readonly Item[], placed: ReadonlySet<Item>): number => {
      const isMet = (other: Item): boolean =>
        other.state !== 'open' || placed.has(holders.get(other) ?? other) || !holders.has(other);
      const unmet = (item: Item): Item[] =>
        family(item)
          .filter(({ state }) => state === 'open')
          .flatMap((member) => this.direct.get(member) ?? [])
          .filter((other) => holders.get(other) !== item && !isMet(other));
      const free = waiting.findIndex((item) => unmet(item).length === 0);
      const [first] = waiting as [Item];
      if (free === -1) {
        const message = `${named(first)} runs before ${named(unmet(first)[0] as Item)}, which it needs, since their groups wait for each other. Move one of the tasks to the other group.`;
        this.doubts.push(doubtAt(first.line, message));
      }
      return free;
    };
    return inReadyOrder(siblings, (item) => this.needs.get(item) ?? [], unblock);
  }
}

function tasksOf(item: Item, order: Order, isTop: boolean, isOptional = false): PlanTask[] {
  const { title, text = title, line, state, children = [] } = item;
  const optional = state === 'optional' || (isOptional && state !== 'done');
  const inner = order.of(children).flatMap((child) => tasksOf(child, order, false, optional));
  // If a phase has tasks, its details become the phase's text, and are not repeated in a task.
  const details = isTop && inner.length > 0 ? '' : paragraphs(item.details);
  const own = { text, details, done: state === 'done', optional, line };
  const hasNoOpenChild = state === 'open' && inner.every((task) => task.done || task.optional);
  return !isTop || inner.length === 0 || hasNoOpenChild || item.hasOwnWork ? [...inner, own] : inner;
}

/** An optional item may never be done, so its checks must not become gates. */
const proofsOf = ({ state, proof, children = [] }: Item): Proof[] =>
  state === 'optional' ? [] : [...children.flatMap(proofsOf), ...(proof ? [proof] : [])];

export function planOfItems(listing: Listing): Plan {
  const { format, items, proof = joined([]) } = listing;
  if (items.length === 0) throw new UserError('Line 1: the file has no tasks.', 'Add one, or name another file.');
  const doubts = [...(listing.doubts ?? [])];
  const order = new Order(items.flatMap(family), doubts);
  const ordered = order.of(items);
  const places = new Map(ordered.map((item, place) => [item, place]));
  const sections = [listing.sections ?? []];
  const phases = ordered.map((item, place): PlanPhase => {
    const { title, line, children = [], manualSteps = [] } = item;
    const name = phaseName(place);
    const own = joined(proofsOf(item));
    const needed = (order.needs.get(item) ?? []).map((other) => places.get(other) ?? place);
    const after = [...new Set([...(item.after ? [] : [place - 1]), ...needed])].filter((at) => at >= 0 && at < place);
    sections.push(
      family(item).map((part) => ({
        line: part.line,
        title: part.title,
        role: part === item ? 'phase' : 'task',
        phase: name,
      })),
    );
    const phase = {
      name,
      title,
      line,
      text: children.length > 0 ? paragraphs(item.details) : '',
      tasks: tasksOf(item, order, true),
      criteria: [],
      manualSteps,
      checks: own.checks,
      leftOut: own.leftOut,
      dependsOn: after.map(phaseName),
    };
    if (children.length > 0 && item.steps) shareAmong(phase.tasks, item.steps);
    return phase;
  });
  return {
    format,
    sections: sections.flat().sort(byLine),
    reading: 'exact',
    omissions: listing.omissions ?? [],
    doubts: doubts.sort(byLine),
    title: oneLine(listing.title),
    context: paragraphs(listing.context),
    settings: {},
    phases,
    checks: proof.checks,
    leftOut: proof.leftOut,
    manualChecks: [
      ...new Set([
        ...phases.flatMap(({ title, manualSteps }) => manualSteps.map((step) => `${title}: ${step}`)),
        ...proof.unproven,
      ]),
    ],
    phasesAt: listing.phasesAt,
    warnings: [],
  };
}

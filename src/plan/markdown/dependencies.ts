import { UserError } from '../../system/errors.js';
import { inDependencyOrder } from '../../system/order.js';
import type { Node } from './node.js';
import { descendants } from './outline.js';
import { ID, plainId } from './titles.js';
import { anyOf, startsWith } from './vocabulary.js';

const LABEL = new RegExp(`^${anyOf('dependsOn')}$`, 'i');
const IN_TITLE = /[([](?:depends on|after|blocked by):? ([^()[\]]+)[)\]]/i;
const SENTENCE = /^[*_(]*(?:this \w+ )?depends on (.+)/i;
const NONE = startsWith('none');
const UNIT = anyOf('largeUnit', 'smallUnit', 'trailingUnit');
const REFERENCE = new RegExp(
  `^(?:(?<before>${UNIT}|us|[ptms])(?:s|n)?[ #-]*)?(?<from>${ID})(?: ?(?:[-–~]|to|through) ?(?:${UNIT} ?)?(?<to>\\d+))? ?(?<after>${UNIT})?(?<more>.*)$`,
  'i',
);

/** The ids that a phase says it depends on. Nothing when it does not say; libraries and services do not count. */
export function statedDependencies(phase: Node): string[] | undefined {
  const own = descendants(phase, (node) => node.kind !== 'item' && !node.numbering);
  const labelled = own.filter(({ title, box }) => !box && LABEL.test(title));
  const values = [
    IN_TITLE.exec(phase.text.slice(0, 500))?.[1],
    ...labelled.map((node) => node.value || node.children.map(({ text }) => text).join(', ')),
    ...own.map(({ kind, text }) => (kind === 'paragraph' ? SENTENCE.exec(text.slice(0, 500))?.[1] : undefined)),
  ];
  const lists = values.flatMap((value) => (value ? [referencesIn(value, phase.numbering?.unit ?? '')] : []));
  return lists.some(Boolean) ? [...new Set(lists.flatMap((list) => list ?? []))] : undefined;
}

function referencesIn(value: string, unit: string): string[] | undefined {
  const [clause = ''] = value
    .slice(0, 500)
    .replace(/\([^()]*\)|[*`]/g, '')
    .trim()
    .split(/\n|[;.] | [-—–] /);
  if (NONE.test(clause)) return [];
  const ids = clause.split(/,|，|、|&|\+| and | und /).flatMap((part) => {
    const { before, from, to, after, more } = REFERENCE.exec(part.trim())?.groups ?? {};
    const named = (before ?? after)?.toLowerCase();
    // "Task 2.1" in a phase's dependencies names no phase, and "2 new packages" names nothing.
    if (!from || (named ? unit !== '' && named !== unit : !/^\d/.test(from) || /[^\s.]/.test(more ?? ''))) return [];
    const count = Number(to) - Number(from) + 1;
    return count > 1 && count < 1000
      ? Array.from({ length: count }, (_, index) => String(Number(from) + index))
      : plainId(from);
  });
  return ids.length > 0 ? ids : undefined;
}

export interface Linkable {
  /** As the plan calls it. */
  id?: string;
  /** For messages. */
  label: string;
  stated?: string[];
}

/**
 * For each phase, the places of those that it depends on: the ones that it names, else the one before it.
 * A cycle or an unknown name is an error.
 */
export function linkPhases(phases: readonly Linkable[]): number[][] {
  const places = new Map(phases.map(({ id }, place) => [id, place] as const).reverse());
  const nodes = phases.map(({ label, stated }, place) => {
    const named = stated?.map((id) => {
      const found = places.get(id);
      if (found !== undefined) return found;
      throw new UserError(
        `${label} depends on "${id}", which is not in the plan.`,
        'Correct or remove that dependency.',
      );
    });
    return { name: String(place), label, named, dependsOn: named?.map(String) ?? [] };
  });
  const links: number[][] = [];
  // "Before" is in running order, so that depending on a later phase is no cycle.
  inDependencyOrder(nodes, ({ label }) => label).forEach(({ name, named }, index, order) => {
    links[Number(name)] = named ?? (index > 0 ? [Number(order[index - 1]?.name)] : []);
  });
  return links;
}

export const phaseName = (place: number): string => `phase-${place + 1}`;

// The labelled lines of a plain plan.
import { UserError } from '../../system/errors.js';
import { inDependencyOrder } from '../../system/order.js';
import { isKnownCheck } from '../commands/objections.js';
import type { Block } from './blocks.js';
import { numberingOf, titleOf } from './outline.js';

const LABELLED = /^[*_]{0,2}(verify|depends on|dependencies|agent|expect)[*_]{0,2} ?:[*_]{0,2}\s*(.*)$/is;

export function labelOf({ kind, text }: Pick<Block, 'kind' | 'text'>): { key: string; value: string } | undefined {
  const [, key, value = ''] = (kind !== 'heading' && kind !== 'fence' && LABELLED.exec(text.slice(0, 3000))) || [];
  return key ? { key: key.toLowerCase().replace('dependencies', 'depends on'), value: value.trim() } : undefined;
}

/** The command of a `Verify:` line with nothing else. In a list item, a lone path is a file to inspect. */
export function statedCheck(block: Pick<Block, 'kind' | 'text'>): string | undefined {
  const { key, value = '' } = labelOf(block) ?? {};
  const [, single, double] = (key === 'verify' && /^(?:`([^`]+)`|``(.+)``)\.?$/s.exec(value)) || [];
  const command = (single ?? double)?.trim().replace(/\s*\n\s*/g, ' ');
  return command && block.kind === 'item' && /^\S*[./]\S*$/.test(command) && !isKnownCheck(command)
    ? undefined
    : command;
}

/** The phase ids in a text such as "Phases 1-2 and 4 (the API)". Undefined if the text names anything but phases. */
export function idsIn(value: string, unit: string): string[] | undefined {
  const list = value.replace(/\([^()]*\)|[*`]|\.$/g, '').trim();
  if (/^(none|nothing|-|—)$/i.test(list)) return [];
  const ids = list.split(/,? and |[,&+]/).map((part) => {
    const [, from = part, to] = /^(.*\d) ?[-–] ?(\d{1,3})\s*$/.exec(part) ?? [];
    const named = numberingOf({ text: from });
    if (!named || named.rest || (named.unit && unit && !named.unit.startsWith(unit))) return undefined;
    const length = to ? Number(to) - Number(named.id) + 1 : 0;
    return length > 1 ? Array.from({ length }, (_, at) => String(Number(named.id) + at)) : [named.id];
  });
  return ids.every((some) => some !== undefined) ? [...new Set(ids.flat())] : undefined;
}

/**
 * For each phase, the indexes of the phases that it depends on. A phase that names none depends on the phase before it.
 * A cycle is an error.
 */
export function linkPhases(phases: readonly { label: string; named?: number[] }[]): number[][] {
  const nodes = phases.map((phase, place) => ({
    ...phase,
    name: String(place),
    dependsOn: phase.named?.map(String) ?? [],
  }));
  const links: number[][] = [];
  // "Before" is in running order, so that depending on a later phase is no cycle.
  inDependencyOrder(nodes, ({ label }) => label).forEach(({ name, named }, index, order) => {
    links[Number(name)] = named ?? (index > 0 ? [Number(order[index - 1]?.name)] : []);
  });
  return links;
}

/** Links the phases of a series by the ids that each has stated. An unknown id is an error. */
export function linkSeries(series: readonly Block[], stated: readonly (string[] | undefined)[]): number[][] {
  const places = new Map(series.map((block, place) => [numberingOf(block)?.id, place]));
  return linkPhases(
    series.map((block, place) => {
      const label = `"${titleOf(block)}" (line ${block.start + 1})`;
      const unknown = stated[place]?.find((id) => !places.has(id));
      if (unknown)
        throw new UserError(
          `${label} depends on "${unknown}", which is not in the plan.`,
          'Correct or remove that dependency.',
        );
      return { label, named: stated[place]?.map((id) => places.get(id) ?? 0) };
    }),
  );
}

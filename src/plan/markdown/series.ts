// Finds the headings that are a plan's phases, by their numbering alone.
import { UserError } from '../../system/errors.js';
import { clip } from '../../system/text.js';
import type { Block } from './blocks.js';
import { boxesIn, descendants, headingsIn, isHeading, numberingOf, titleOf, unitOf } from './outline.js';

/** Every series of sibling headings numbered alike. The series with the most boxes comes first, then the largest. */
export function seriesIn(root: Block, title?: Block): Block[][] {
  const all = [root, ...headingsIn(root)].flatMap((parent) => {
    const runs = new Map<string, Block[]>();
    for (const heading of parent.children.filter((child) => isHeading(child) && child !== title)) {
      const unit = numberingOf(heading)?.unit;
      if (unit !== undefined) runs.get(unit)?.push(heading) ?? runs.set(unit, [heading]);
    }
    return [...runs.values()];
  });
  return all
    .map((series) => ({
      series,
      boxes: series.flatMap(boxesIn).length,
      size: series.flatMap((one) => descendants(one)).length,
    }))
    .sort((a, b) => b.boxes - a.boxes || b.size - a.size)
    .map(({ series }) => series);
}

/** The phases that `--phases-at` names: by a heading's line, its word, its level, or `none`. */
export function seriesAt(root: Block, where: string): Block[] {
  if (where === 'none') return [];
  const headings = headingsIn(root);
  const example = headings.find(({ start }) => String(start + 1) === where);
  const matches = (block: Block): boolean => {
    if (example) return block.level === example.level && unitOf(block) === unitOf(example);
    return /^#+$/.test(where) ? block.level === where.length : unitOf(block) === where.toLowerCase();
  };
  const found: Block[] = [];
  for (const block of headings) if (matches(block) && block.start >= (found.at(-1)?.end ?? 0)) found.push(block);
  if (found.length > 0) return found;
  throw new UserError(
    `--phases-at ${where} matches no headings.`,
    "Give a heading's line number, its first word, a level such as '###', or none.",
  );
}

export const describeSeries = ([first]: readonly Block[]): string =>
  first
    ? `the ${first.box ? 'items' : 'headings'} like "${clip(titleOf(first), 60)}" (line ${first.start + 1})`
    : 'no series of headings, so the plan is one phase';

/** Whether each number is greater than the last. A changelog counts down, and an index repeats itself. */
export function countsUp(series: readonly Block[]): boolean {
  const ids = series.map((block) => numberingOf(block)?.id ?? '');
  const isAfter = (id: string, last: string): boolean =>
    /\d/.test(id) ? id.localeCompare(last, 'en', { numeric: true }) > 0 : id !== last;
  return ids.every((id, at) => at === 0 || isAfter(id, ids[at - 1] ?? ''));
}

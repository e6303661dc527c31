import { UserError } from './errors.js';

export interface Dependent {
  name: string;
  dependsOn: readonly string[];
}

/** Keeps the given order, except that everything comes after what it depends on. */
export function inDependencyOrder<T extends Dependent>(
  items: readonly T[],
  label = (item: T): string => item.name,
): T[] {
  const byName = new Map(items.map((item) => [item.name, item]));
  const twice = items.find((item) => byName.get(item.name) !== item);
  if (twice) throw new UserError(`"${twice.name}" is listed twice.`, 'Rename one of them.');
  const ordered = new Set<T>();
  for (const item of items) {
    // The stack is explicit, because a chain of thousands of items would overflow recursion.
    const path = [item];
    const onPath = new Set(path);
    for (let current = path.at(-1); current; current = path.at(-1)) {
      const waiting = current.dependsOn.find((name) => !ordered.has(byName.get(name) as T));
      if (waiting === undefined) {
        ordered.add(current);
        onPath.delete(path.pop() as T);
        continue;
      }
      const next = byName.get(waiting);
      if (!next)
        throw new UserError(
          `${label(current)} depends on "${waiting}", which does not exist.`,
          'Correct or remove that dependency.',
        );
      if (onPath.has(next)) {
        const cycle = [...path.slice(path.indexOf(next)), next].map(label).join(' → ');
        throw new UserError(`The dependencies form a cycle: ${cycle}.`, 'Remove one of those dependencies.');
      }
      path.push(next);
      onPath.add(next);
    }
  }
  return [...ordered];
}

/**
 * Pairs each of `wanted` with one of `among`, and uses no item twice. Every item is tried with the first test before any
 * is tried with the second, so the surest test must come first.
 */
export function pairUp<T>(
  wanted: readonly T[],
  among: readonly T[],
  tests: readonly ((candidate: T, item: T) => boolean)[],
): Map<T, T> {
  const free = new Set(among);
  const pairs = new Map<T, T>();
  for (const areAlike of tests)
    for (const item of wanted) {
      const found = pairs.has(item) ? undefined : [...free].find((candidate) => areAlike(candidate, item));
      if (found && free.delete(found)) pairs.set(item, found);
    }
  return pairs;
}

import type { Graft } from './ecosystem.js';

/** A graft for a file that has its tests, or their set-up, in the single section that `pattern` matches. */
export function sectionGraft(pattern: RegExp): Graft {
  return (into, from) => {
    const [own, other = ''] = [pattern.exec(into)?.[0], pattern.exec(from)?.[0]];
    if ((own ?? '').trim() === other.trim()) return into;
    return own === undefined ? `${into}\n${other}` : into.replace(own, () => other);
  };
}

/** Whether the name of a script or a target says that it checks something. */
export const isNamedAsCheck = (name: string): boolean =>
  /(^|[^a-z])(tests?|specs?|checks?|verify|validate|lint|smoke|sanity|acceptance|e2e|gate|ci)([^a-z]|$)/i.test(name);

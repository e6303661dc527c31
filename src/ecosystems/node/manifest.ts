import type { Graft } from '../ecosystem.js';
import { isNamedAsCheck } from '../graft.js';

/** A package.json. */
export interface Manifest {
  scripts?: Record<string, unknown> | null;
  [key: string]: unknown;
}

const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'tap', 'c8', 'nyc'];
const PRE_OR_POST = /^(pre|post)/;

/** Parses a package.json or a file like it. Text that is not JSON gives an empty object. */
export function parseManifest<Shape extends object = Manifest>(text: string): Partial<Shape> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/** The script that `npm init` writes can only fail, so it counts as missing. */
export function scriptOf({ scripts }: Manifest, name: string): string | undefined {
  const script = scripts?.[name];
  return typeof script === 'string' && script && !script.includes('no test specified') ? script : undefined;
}

/**
 * Copies the test runners' settings, and the checking scripts that `words` name. A script that only `into` has stays,
 * because the gate may call it. A new `pretest` script is not a test, so it is not copied.
 */
export function graftManifest(words: ReadonlySet<string>): Graft {
  return (into, from) => {
    const [own, other] = [parseManifest(into), parseManifest(from)];
    const scripts = Object.entries(other.scripts ?? {}).filter(([name]) => {
      const main = name.replace(PRE_OR_POST, '');
      return words.has(main) && isNamedAsCheck(main) && (name === main || name in (own.scripts ?? {}));
    });
    const grafted = {
      ...own,
      ...Object.fromEntries(RUNNER_KEYS.map((key) => [key, other[key]])),
      ...(scripts.length > 0 && { scripts: { ...own.scripts, ...Object.fromEntries(scripts) } }),
    };
    return JSON.stringify(grafted) === JSON.stringify(own) ? into : JSON.stringify(grafted, undefined, 2);
  };
}

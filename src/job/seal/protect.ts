import { isAbsolute, posix } from 'node:path';
import { expand } from 'brace-expansion';
import ignore from 'ignore';
import { isInside, posixRelative } from '../../system/paths.js';

/** What running the tests writes beside them. */
const NEVER_PROTECTED = ['node_modules/', '.ralphss/', '__pycache__/', '.pytest_cache/'];

/** Reads `--protect` as lines of a .gitignore in `dir`, with a shell's alternatives. It judges paths from `top`. */
export function protectedBy(globs: readonly string[], top: string, dir: string): (path: string) => boolean {
  const folder = posixRelative(top, dir).replace(/[*?[\]]/g, '\\$&');
  const fromTop = (glob: string): string => {
    if (isAbsolute(glob) && isInside(top, glob)) return `/${posixRelative(top, glob)}`;
    return posix.join('/', folder, /\/./.test(glob) ? '' : '**', glob);
  };
  const withBraces = (glob: string): string =>
    glob.replace(
      /([@?+*])\(([^()]*)\)/g,
      (_, count: string, choices: string) =>
        `{${/[?*]/.test(count) ? ',' : ''}${choices.replaceAll('|', ',')},${choices.split('|')[0]}}`,
    );
  const rules = (patterns: readonly string[], more: readonly string[] = []): ignore.Ignore =>
    ignore({ ignorecase: false, allowRelativePaths: true }).add([
      ...patterns.flatMap((glob) => expand(withBraces(glob))).map(fromTop),
      ...more,
    ]);
  // Apart, since git lets nothing back in that is under an excluded folder.
  const wanted = rules(globs.filter((glob) => !glob.startsWith('!')));
  const excepted = rules(
    globs.flatMap((glob) => (glob.startsWith('!') ? glob.slice(1) : [])),
    NEVER_PROTECTED,
  );
  return (path) => wanted.ignores(path) && !excepted.ignores(path);
}

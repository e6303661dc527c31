import { isAbsolute, posix } from 'node:path';
import { expand } from 'brace-expansion';
import ignore from 'ignore';
import picomatch from 'picomatch';
import { isInside, posixRelative } from '../../system/paths.js';

/** What running the tests writes beside them. */
const NEVER_PROTECTED = ['node_modules/', '.ralphss/', '__pycache__/', '.pytest_cache/'];

/** Matches a pattern such as `*.@(js|ts)`, which a .gitignore cannot express. */
const EXTGLOB = /[@?+*]\(.*\)/;

/** As in a .gitignore, a pattern also matches all that is under a folder, and a name such as `(auth)` is literal. */
function extglobMatcher(globs: readonly string[]): (path: string) => boolean {
  const escaped = globs.map((glob) => glob.slice(1).replace(/(?<![@?+*!])\(([^()]*)\)/g, '\\($1\\)'));
  return picomatch([...escaped, ...escaped.map((glob) => posix.join(glob, '**/*'))], { dot: true });
}

/** Reads `--protect` as lines of a .gitignore in `dir`, with a shell's alternatives. It judges paths from `top`. */
export function protectedBy(globs: readonly string[], top: string, dir: string): (path: string) => boolean {
  const folder = posixRelative(top, dir).replace(/[*?[\]]/g, '\\$&');
  const fromTop = (glob: string): string => {
    if (isAbsolute(glob) && isInside(top, glob)) return `/${posixRelative(top, glob)}`;
    return posix.join('/', folder, /\/./.test(glob) ? '' : '**', glob);
  };
  const rules = (patterns: readonly string[], more: readonly string[] = []): ((path: string) => boolean) => {
    const expanded = patterns.flatMap((glob) => expand(glob));
    const plain = ignore({ ignorecase: false, allowRelativePaths: true }).add([
      ...expanded.filter((glob) => !EXTGLOB.test(glob)).map(fromTop),
      ...more,
    ]);
    const extended = extglobMatcher(expanded.filter((glob) => EXTGLOB.test(glob)).map(fromTop));
    return (path) => plain.ignores(path) || extended(path);
  };
  // Exceptions get separate rules, because a .gitignore cannot include a file again under an excluded folder.
  const wanted = rules(globs.filter((glob) => !glob.startsWith('!')));
  const excepted = rules(
    globs.flatMap((glob) => (glob.startsWith('!') ? glob.slice(1) : [])),
    NEVER_PROTECTED,
  );
  return (path) => wanted(path) && !excepted(path);
}

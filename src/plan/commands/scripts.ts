// `npm run build` says nothing of what it does, so a call is followed into the scripts of package.json.
import { posix } from 'node:path';
import { type Call, callsIn } from './shell.js';

/** The scripts of the package in a folder of the project, or of the workspace package with that name. */
export type ScriptsOf = (folderOrName: string) => Record<string, string> | undefined;

export interface TracedCall extends Call {
  /** The script that makes the call. */
  script?: string;
}

const PICKS_A_PACKAGE = /^(?:--filter|-F|-C|--prefix|--cwd|--dir|-w|--workspace|workspace)(?:=(.+))?$/;

/** The package scripts that a call names, their package if it is another package, and the scripts' arguments. */
function scriptsNamedBy([program = '', ...args]: readonly string[]): {
  names: string[];
  place?: string;
  rest: string[];
} {
  if (/^(run-[sp]|npm-run-all2?)$/.test(program)) return { names: args, rest: [] };
  if (!/^(npm|pnpm|yarn|bun)$/.test(program)) return { names: [], rest: [] };
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const at = args.slice(0, end).findIndex((word) => PICKS_A_PACKAGE.test(word) && `${program}${word}` !== 'pnpm-w');
  const attached = PICKS_A_PACKAGE.exec(args[at] ?? '')?.[1];
  const own = at === -1 ? args : args.toSpliced(at, attached ? 1 : 2);
  const name = own.find((word) => !/^(-|run(-script)?$)/.test(word)) ?? '';
  const rest = own.slice(own.indexOf(name) + 1).filter((word) => word !== '--');
  return { names: [name], place: at === -1 ? undefined : (attached ?? args[at + 1]), rest };
}

/** The programs that a line runs, with package scripts expanded. A script that does not exist yet stays a call. */
export function traceCalls(line: string, scriptsOf: ScriptsOf, from = '.', path: readonly string[] = []): TracedCall[] {
  let folder = from;
  return (callsIn(line) ?? []).flatMap((call): TracedCall[] => {
    const [program, ...args] = call.words;
    if (program === 'cd') folder = posix.join(folder, args[0] ?? '');
    if (program === 'concurrently')
      return args.flatMap((part) => traceCalls(part.replace(/^(p?npm|yarn):/, '$1 run '), scriptsOf, folder, path));
    const { names, place = '.', rest } = scriptsNamedBy(call.words);
    const home = scriptsOf(posix.join(folder, place)) || place === '.' ? posix.join(folder, place) : place;
    const scripts = (names.length > 0 && scriptsOf(home)) || {};
    const found = names.flatMap((name) =>
      Object.keys(scripts).filter((key) =>
        name.endsWith('*') ? key.startsWith(name.replace(/\*+$/, '')) : key === name,
      ),
    );
    if (found.length === 0) return [call];
    return found
      .flatMap((name) => [`pre${name}`, name, `post${name}`])
      .filter((name) => name in scripts && !path.includes(`${home} ${name}`))
      .flatMap((name) => {
        const given = found.includes(name) ? rest.filter((word) => /^[\w:=./-]+$/.test(word)) : [];
        const calls = traceCalls([scripts[name], ...given].join(' '), scriptsOf, home, [...path, `${home} ${name}`]);
        // A script that starts a helper in the background is trusted to end it.
        return calls.map((inner) => ({ script: name, ...inner, isInBackground: call.isInBackground }));
      });
  });
}

// `npm run build` says nothing of what it does, so a call is followed into the scripts of package.json. Makefiles and
// shell scripts are not followed: their set-up steps look like deployments, and honest checks would be dropped.
import { posix } from 'node:path';
import { type Call, callsIn } from './shell.js';

export interface ProjectFacts {
  /** The project's absolute path. A check that begins with a `cd` to this path is rewritten to use a relative path. */
  projectDir?: string;
  /** The scripts of the package in a folder of the project, or of the workspace package with that name. */
  scriptsOf?: (folderOrName: string) => Record<string, string> | undefined;
}

/** Shell code that a call runs. */
interface Script {
  /** What to call the script in a message. */
  label: string;
  code: string;
  folder: string;
}

/** `script` is the label of the script that makes the call. */
type TracedCall = Call & { script?: string };

const PICKS_A_PACKAGE = /^(?:--filter|-F|-C|--prefix|--cwd|--dir|-w|--workspace|workspace)(?:=(.+))?$/;

/** The package scripts that a call names, their package if it is another package, and the scripts' arguments. */
function scriptsNamedBy([program = '', ...args]: readonly string[]): {
  names: string[];
  place?: string;
  rest?: string[];
} {
  if (/^(run-[sp]|npm-run-all2?)$/.test(program)) return { names: args };
  if (!/^(npm|pnpm|yarn|bun)$/.test(program)) return { names: [] };
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const at = args.slice(0, end).findIndex((word) => PICKS_A_PACKAGE.test(word) && `${program}${word}` !== 'pnpm-w');
  const attached = PICKS_A_PACKAGE.exec(args[at] ?? '')?.[1];
  const own = at === -1 ? args : args.toSpliced(at, attached ? 1 : 2);
  const name = own.find((word) => !/^(-|run(-script)?$)/.test(word)) ?? '';
  const rest = own.slice(own.indexOf(name) + 1).filter((word) => word !== '--' && /^[\w:=./-]+$/.test(word));
  return { names: [name], place: at === -1 ? undefined : (attached ?? args[at + 1]), rest };
}

function packageScripts({ words }: Call, from: string, { scriptsOf }: ProjectFacts): Script[] {
  const { names, place = '.', rest = [] } = scriptsNamedBy(words);
  if (names.length === 0) return [];
  const folder = scriptsOf?.(posix.join(from, place)) || place === '.' ? posix.join(from, place) : place;
  const scripts = scriptsOf?.(folder) ?? {};
  const found = names.flatMap((name) =>
    Object.keys(scripts).filter((key) =>
      name.endsWith('*') ? key.startsWith(name.replace(/\*+$/, '')) : key === name,
    ),
  );
  return found
    .flatMap((name) => [`pre${name}`, name, `post${name}`].filter((key) => key in scripts))
    .map((name) => ({
      label: `the script "${name}"`,
      code: [scripts[name], ...(found.includes(name) ? rest : [])].join(' '),
      folder,
    }));
}

/** The programs that a script runs. A package script that exists stands for its calls, and so is not judged by its name. */
export function traceCalls(
  script: Omit<Script, 'label'>,
  project: ProjectFacts,
  path: readonly string[] = [],
): TracedCall[] {
  let { folder } = script;
  return (callsIn(script.code) ?? []).flatMap((call): TracedCall[] => {
    const [program, ...args] = call.words;
    if (program === 'cd' && !args[0]?.includes('$')) folder = posix.join(folder, args[0] ?? '');
    if (program === 'concurrently')
      return args.flatMap((part) =>
        traceCalls({ code: part.replace(/^(p?npm|yarn):/, '$1 run '), folder }, project, path),
      );
    const callsOf = ({ label, ...called }: Script): TracedCall[] => {
      const key = `${called.folder} ${label}`;
      const calls = path.includes(key) ? [] : traceCalls(called, project, [...path, key]);
      // A script that starts a helper in the background is trusted to end it.
      return calls.map((inner) => ({ script: label, ...inner, isInBackground: call.isInBackground }));
    };
    const scripts = packageScripts(call, folder, project);
    return scripts.length > 0 ? scripts.flatMap(callsOf) : [call];
  });
}

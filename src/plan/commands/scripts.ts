// `npm run build` and `make check` say nothing of what they do, so a call is followed into the project's files.
import { posix } from 'node:path';
import { recipesOf } from '../../ecosystems/make.js';
import { type Call, callsIn } from './shell.js';

export interface ProjectFacts {
  /** The project's absolute path. A check that begins with a `cd` to this path is rewritten to use a relative path. */
  projectDir?: string;
  /** The scripts of the package in a folder of the project, or of the workspace package with that name. */
  scriptsOf?: (folderOrName: string) => Record<string, string> | undefined;
  /** The text of a file, by its path from the project's top. */
  textOf?: (path: string) => string | undefined;
}

/** Shell code that a call runs. */
interface Script {
  /** What to call the script in a message. */
  label: string;
  code: string;
  folder: string;
  /** A file often serves several purposes and picks one by its arguments, so only its unconditional calls count. */
  isFile?: boolean;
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

/** The recipes that `make` would run, or the text of a shell script. */
function fileScripts({ words: [program = '', ...args] }: Call, from: string, { textOf }: ProjectFacts): Script[] {
  if (program === 'make') {
    const folder = posix.join(from, args.includes('-C') ? (args[args.indexOf('-C') + 1] ?? '') : '');
    const recipes = recipesOf(args, (name) => textOf?.(posix.join(folder, name)));
    return recipes.map(({ target, code }) => ({ label: `the target "${target}"`, code, folder, isFile: true }));
  }
  const isShell = /^(ba|z)?sh$/.test(program);
  // `bash -n` only checks a script's syntax.
  if (isShell ? args[0] === '-n' : !/\/|\.sh$/.test(program)) return [];
  const path = (isShell && args.find((word) => /^[^-].*[./]/.test(word))) || program;
  const code = textOf?.(posix.join(from, path)) ?? '';
  return isShell || path.endsWith('.sh') || /^#!.*\b(ba|z)?sh\b/.test(code)
    ? [{ label: path, code, folder: from, isFile: true }]
    : [];
}

/** The programs that a script runs. A package script that exists stands for its calls, and so is not judged by its name. */
export function traceCalls(
  script: Omit<Script, 'label'>,
  project: ProjectFacts,
  path: readonly string[] = [],
): TracedCall[] {
  let { folder } = script;
  const made = callsIn(script.code)?.filter(({ isConditional }) => !isConditional || !script.isFile) ?? [];
  return made.flatMap((call): TracedCall[] => {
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
    if (scripts.length > 0) return scripts.flatMap(callsOf);
    return [call, ...fileScripts(call, folder, project).flatMap(callsOf)];
  });
}

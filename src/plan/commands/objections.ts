// What a gate must not do. It runs unattended and many times, so it has to end by itself and change nothing.
import { type ProjectFacts, traceCalls } from './scripts.js';
import { type Call, callsIn, cannotFail } from './shell.js';

export const PUBLISHES = 'it publishes or deploys';
export const INSTALLS = 'it installs something';
export const HIDES_EXIT_CODE = 'it cannot fail, since it hides its own exit code';
const CHANGES_DATA = 'it changes data';
const NEVER_ENDS = 'it starts a server or never ends';
const NEEDS_A_SERVICE = 'it needs a running service or the network';

const CHECK_TOOL =
  /^(pytest|unittest|py_compile|mypy|pyright|flake8|pylint|tox|nox|(vue-)?tsc|\w+lint\S*|jest|vitest|mocha|ava|rspec|rubocop|phpunit|phpstan|pest|ctest|bats|shellcheck|staticcheck|svelte-check|test|\[)$/;
const CHECK_WORD =
  /(^|[:_./-])(tests?|specs?|lint|checks?|type-?check|tsc|build|compile|verify|validate|vet|clippy|e2e|smoke)($|[:_./A-Z-])/;
const ONLY_LOOKS = /^(cd|echo|printf|cat|head|tail|wc|ls|find|tree|git|grep|rg|open|export|source|which|mkdir)$/;
const PLACEHOLDER =
  /<[A-Za-z][\w ./:|-]*>|(^|[\s=])(\.\.\.|…)(\s|$)|(?<!\$)\{\{?[a-z_ -]+\}|path\/to\/|YOUR[_-]|_HERE\b/;

/** Each pattern is tried on the result of `verbsOf`, such as "npm run deploy". The first match wins. */
const BY_VERB: [reason: string, pattern: RegExp][] = [
  ['it changes the repository', /^git (?!diff|status|log|show|grep|ls-files|rev-parse|check-ignore|describe|push)/],
  [
    PUBLISHES,
    /[ :/_-](publish|deploy|release|push|upload)([ :.]|$)|^(vercel|gh-pages|surge)\b|^(terraform|kubectl|helm) (\S+ )?(apply|destroy|import|create|replace|patch|delete|scale|roll\w+|(un)?install|upgrade)\b/,
  ],
  [
    INSTALLS,
    /^\S+ (\S+ )?(install|uninstall|upgrade|update|add|sync)( |$)|^(p?npm|bun) (i|ci|link)( |$)|^(go get|apt|brew)\b/,
  ],
  [CHANGES_DATA, /[ :](reset|drop|wipe|seed|migrate|teardown|down)([ :]|$)|^dropdb\b/],
  [
    NEVER_ENDS,
    /[ :](dev|start|serve|watch|preview|storybook|up|open|bootRun|runserver|show-report)( |$)(?<!(build|lint|test):\w+(?<!watch) ?)|^(vite|next)$|^(serve|http-server|http\.server|uvicorn|gunicorn|nodemon|webpack-bundle-analyzer)\b/,
  ],
  [
    NEEDS_A_SERVICE,
    /^(curl|wget|ssh|scp|psql|mysql|redis-cli|gh|aws|gcloud)( |$)|^docker(?!.* config\b)|^(terraform|kubectl|helm) (?!validate|lint|fmt|template|kustomize|init)/,
  ],
  ['it changes files', /^(rm|mv|cp|touch|chmod|ln|kill|pkill|sudo)( |$)|:(fix|update)\b/],
];
const BY_OPTION: [reason: string, pattern: RegExp][] = [
  [
    NEVER_ENDS,
    / --(watch(All)?|serve|ui|open|interactive|continuous)(=true)?( |$)|^(tsc|vitest) (.* )?(-w|watch)( |$)|^tail -f/,
  ],
  [
    'it changes files',
    / --(fix|write|update-?[sS]napshots?|snapshot-update|update)( |$)|^(jest|vitest|playwright|(p?npm|yarn|bun) (run )?test\S*) (.* )?-u( |$)|^sed -i/,
  ],
];

/** The program and its verbs. What follows `test` or `pytest` names a file or a test, so `pytest deploy` deploys nothing. */
function verbsOf([program = '', ...args]: readonly string[]): string[] {
  if (CHECK_TOOL.test(program) || (ONLY_LOOKS.test(program) && program !== 'git')) return [program];
  const verbs = args.filter(
    (word, at) =>
      !/^-|[\s=]/.test(word) &&
      !/^(--(filter|prefix|preset|profile|config(uration)?|mode)|-[FCcwp]|workspace)$/.test(args[at - 1] ?? ''),
  );
  // Every argument of make is a separate target, so all of them count.
  if (program === 'make') return [program, ...verbs];
  const words = [program, ...(args.includes('--test') ? [] : verbs.slice(0, 3))];
  const last = words.findIndex((word) => CHECK_WORD.test(word));
  return last === -1 ? words : words.slice(0, last + 1);
}

function objectionToCall({ words, isInBackground }: Call): string | undefined {
  if (isInBackground) return NEVER_ENDS;
  const [verbs, whole] = [verbsOf(words).join(' '), words.map((word) => word.replace(/\s/g, '_')).join(' ')];
  const isSearch = /^(grep|rg) /.test(whole);
  return (BY_VERB.find(([, pattern]) => pattern.test(verbs)) ??
    BY_OPTION.find(([, pattern]) => !isSearch && pattern.test(whole)))?.[0];
}

export interface Objection {
  reason: string;
  /** If the objection is to a script that the command calls, this names it and what it runs. */
  through?: string;
}

/** A script may clean its own build folder, or start the database that its tests use. */
const USUAL_IN_A_SCRIPT = /^(rm|mv|cp|touch|chmod|ln|kill)$/;

/** Why a command should not run unattended as a check. Undefined if the command is safe. */
export function objectionTo(command: string, project: ProjectFacts = {}): Objection | undefined {
  if (PLACEHOLDER.test(command.replace(/"(?:[^"\\]|\\.)*"|'[^']*'/g, '""')))
    return { reason: 'it holds a placeholder' };
  if (!callsIn(command)) return { reason: 'it is not valid bash' };
  const objections = traceCalls({ code: command, folder: '.' }, project).flatMap((call): Objection[] => {
    const reason = objectionToCall(call);
    if (!reason || !call.script) return reason ? [{ reason }] : [];
    const isUsual = [INSTALLS, NEEDS_A_SERVICE].includes(reason) || USUAL_IN_A_SCRIPT.test(call.words[0] ?? '');
    return isUsual ? [] : [{ reason, through: `${call.script} runs \`${call.words.join(' ')}\`` }];
  });
  const worst = objections.find(({ reason }) => reason === PUBLISHES) ?? objections[0];
  return worst ?? (cannotFail(command) ? { reason: HIDES_EXIT_CODE } : undefined);
}

export const explained = ({ reason, through }: Objection): string => (through ? `${reason}: ${through}` : reason);

/** Whether a command ends in a known test, build or lint tool. Without a model, only such commands become gates. */
export function isKnownCheck(command: string): boolean {
  const [program = '', ...args] = callsIn(command)?.at(-1)?.words ?? [];
  if (/^(grep|rg)$/.test(program)) return args.some((word) => /^-\w*q/.test(word));
  if (CHECK_TOOL.test(program) || `${program} ${args[0]}` === 'node -c') return true;
  if (ONLY_LOOKS.test(program) || (args.length === 0 && !/^\.\/|\.sh$/.test(program))) return false;
  return [program, ...args.slice(0, 4)].some((word) => CHECK_WORD.test(word));
}

/** The first command in a code span that publishes or destroys something, which no later commit can take back. */
export function irreversibleCommandIn(text: string): string | undefined {
  if (!/push|publish|deploy|reset|clean|terraform|kubectl|dropdb/.test(text)) return undefined;
  const candidates = text
    .slice(0, 20_000)
    .match(/(?<=`)[a-z][\w-]* [^`\n]+(?=`)|(?<=^ *)(?:git|npm|terraform|kubectl) .+/gm);
  return candidates?.find(
    (command) =>
      /^(git (reset --hard|clean -\w*f)|dropdb )/.test(command) || objectionTo(command)?.reason === PUBLISHES,
  );
}

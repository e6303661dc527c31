// Finds the lines of a phase's diff that a person should look at. None of them decides a verdict.
import { posix } from 'node:path';
import type parseDiff from 'parse-diff';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { POINTER_KINDS, type Pointer } from '../job/journal/pointer.js';
import type { ProofContext } from '../proof/subject.js';
import { isDocument } from '../proof/test-files.js';
import { linesChanged, workBetween } from '../proof/work.js';
import { listPaths } from '../system/git/entries.js';
import { posixRelative } from '../system/paths.js';
import { clip, listSome } from '../system/text.js';

type Found = Omit<Pointer, 'phase'>;

interface ChangedLine {
  isRemoved: boolean;
  file: string;
  line: number;
  code: string;
}

const MOST_FILES = 500;
const MOST_OF_A_KIND = 20;
/** A longer line is generated or minified. */
const LONGEST_LINE = 400;

const IN_CODE: Record<'stub' | 'silenced', RegExp[]> = {
  stub: [
    /(^|\s)(\/\/+|\/\*+|\*|#+|--(?=\s)|<!--|""")\s*(.*\s)?(TODO|FIXME|XXX|HACK|[Tt]odo(?=:))(?![\w-])/,
    /\b(todo|unimplemented)!\(|\b(raise|throw)\b.*\bNotImplemented|\bTODO\(|["'`]not (yet )?implemented|(Error|Exception|panic)\(["'`]TODO/i,
  ],
  silenced: [
    /\b(eslint|oxlint|stylelint)-disable|\b(biome|prettier|deno-lint)-ignore|@ts-(ignore|nocheck|expect-error)/,
    /#\s*(noqa|nosec|pragma: no cover|(type|pyright): ignore|(pylint|rubocop|shellcheck):? ?disable)|#pragma warning disable/,
    /\/\/\s*nolint|NOLINT|#!?\[(allow\(|ignore)|@(SuppressWarnings|Suppress|Disabled|Ignore|phpstan-ignore)\b/,
    /\b(it|test|describe)\.(skip|only|todo)\b|\bx(it|describe)[ (]|\bt\.Skip|\b(mark|unittest)\.(skip|xfail)|markTestSkipped/,
  ],
};

const BY_PATH: Record<'migration' | 'permissions', RegExp> = {
  migration: /(^|\/)(migrations?|db\/migrate|alembic\/versions|db\/changelog)\/|(^|\/)V?\d+_[^/]*\.sql$/i,
  permissions:
    /(^|\/)(\.github\/(workflows|actions)\/|\.(circleci|buildkite|husky|ci)\/|\.claude\/settings|(\.gitlab-ci\.yml|azure-pipelines\.yml|Jenkinsfile|CODEOWNERS|AndroidManifest\.xml|sudoers)$)|\.entitlements$/,
};

/** Lines of a manifest that declare no dependency: comments, headings, facts about the project, plain settings and scripts. */
const NO_DEPENDENCY = [
  /^(#|\/\/|<!--|\W*$|\[)/,
  /^"?(name|version|description|homepage|url|repository|license|author)"?\s*[:=]/,
  /^[\w.-]+\s*=\s*(\d+|true|false)$/,
  /^"[^"]+":\s*(?!\s|"(\W{0,2}\d|\*|latest|\w+[:+]\S+"))/,
];
const NAMED_FILE = /`((?:[\w.@-]+\/)*[\w@-][\w.@-]*\.[a-z]\w*)`|(?<![\w./:@-])((?:[\w.-]+\/)+[\w.-]+\.[a-z]\w*)/g;

/** A line that was only moved, or that only gained a comma, is neither added nor removed. */
function changedLines(changes: ReadonlyMap<string | undefined, parseDiff.Change[]>): ChangedLine[] {
  const lines = [...changes].flatMap(([file = '', own]) =>
    own.flatMap((change): ChangedLine | [] => {
      const code = change.content.slice(1).trim();
      if (change.type === 'normal' || code.length > LONGEST_LINE || change.content.startsWith('\\')) return [];
      return { file, line: change.ln, code, isRemoved: change.type === 'del' };
    }),
  );
  const unpaired = new Map<string, ChangedLine[]>();
  for (const line of lines) {
    const key = line.code.replace(/,$/, '');
    const alike = unpaired.get(key) ?? [];
    if (alike[0] && alike[0].isRemoved !== line.isRemoved) alike.pop();
    else alike.push(line);
    unpaired.set(key, alike);
  }
  return [...unpaired.values()].flat().sort((a, b) => a.line - b.line);
}

function inFile(file: string, lines: readonly ChangedLine[]): Found[] {
  const changed = lines.filter((line) => line.file === file);
  const added = changed.flatMap(({ isRemoved, ...line }) => (isRemoved ? [] : line));
  if (ECOSYSTEMS.some(({ manifestPaths }) => manifestPaths?.test(file))) {
    const isDependency = ({ code }: { code: string }): boolean => !NO_DEPENDENCY.some((pattern) => pattern.test(code));
    const [gained, all] = [added.filter(isDependency), changed.filter(isDependency)];
    const names = (gained.length > 0 ? gained : all).map(({ code }) => clip(code.replace(/,$/, ''), 60));
    const text = `${gained.length > 0 ? '' : 'removed '}${listSome(names, 4)}`;
    return all.length > 0 ? [{ kind: 'dependency', text, file, ...gained[0] }] : [];
  }
  if (isDocument(file)) return [];
  const byPath = (['migration', 'permissions'] as const).find((kind) => BY_PATH[kind].test(file));
  if (byPath) return [{ kind: byPath, text: '', file, line: added[0]?.line }];
  return added.flatMap((line) => {
    const kind = (['stub', 'silenced'] as const).find((one) => IN_CODE[one].some((sign) => sign.test(line.code)));
    return kind ? { kind, text: clip(line.code, 120), ...line } : [];
  });
}

/** `known` are the files from before and after the work. A name that the new code mentions, such as `res.json`, need not be a file, and `Node.js` is none. */
function missingFiles(tasks: readonly string[], known: readonly string[], diff: string, folder: string): Found[] {
  const extensions = new Set(known.map((path) => posix.extname(path)));
  return tasks.flatMap((task) =>
    [...task.matchAll(NAMED_FILE)].flatMap(([, quoted, bare]): Found | [] => {
      const name = posix.normalize(quoted ?? bare ?? '');
      const isFileName = name.includes('/') ? !/^\w+\.\w+\//.test(name) : extensions.has(posix.extname(name));
      const exists = known.some((path) => `/${path}`.endsWith(`/${name}`));
      if (!isFileName || exists || /^[A-Z][a-z]+\.js$/.test(name) || diff.includes(posix.basename(name))) return [];
      return { kind: 'missing-file', file: posix.join(folder, name), text: clip(task, 100) };
    }),
  );
}

/** Records the pointers of the work that the phase's last proof is about. */
export async function recordPointers(run: ProofContext, phase: string): Promise<void> {
  const { repository, top, dir } = run.workspace;
  const { base, commit } = run.state.proofs.of(phase).proof ?? {};
  const work = commit && base !== commit && (await workBetween(run, { base, commit }));
  if (!work || !repository) return;
  const paths = [...work.versions.keys()].slice(0, MOST_FILES);
  const changes = await linesChanged(run, { base, commit }, paths);
  const lines = changedLines(changes);
  const found = paths.flatMap((path) => inFile(path, lines));
  const tasks = run.state.ledger.done.flatMap((done) => (done.phase === phase ? done.tasks : []));
  if (tasks.some((task) => task.match(NAMED_FILE))) {
    const tracked = await listPaths(repository, commit);
    const diff = [...changes].flatMap(([file, own]) => [file, ...own.map(({ content }) => content)]).join('\n');
    found.push(...missingFiles(tasks, [...tracked, ...work.versions.keys()], diff, posixRelative(top, dir)));
  }
  const pointers = POINTER_KINDS.flatMap((kind) =>
    found.flatMap((one) => (one.kind === kind ? { ...one, phase } : [])).slice(0, MOST_OF_A_KIND),
  );
  if (pointers.length > 0 || run.state.pointers.inDiff.has(phase))
    run.recorder.emit({ type: 'pointers', phase, pointers });
}

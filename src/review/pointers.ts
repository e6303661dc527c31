// Finds the lines of a phase's diff that a person should look at. None of them decides a verdict.
import { posix } from 'node:path';
import parseDiff from 'parse-diff';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { POINTER_KINDS, type Pointer } from '../job/journal/pointer.js';
import { checksGate } from '../proof/gate.js';
import { type ProofContext, workBetween } from '../proof/subject.js';
import { isDocument } from '../proof/test-files.js';
import { changesBetween, emptyTree } from '../system/git/entries.js';
import { posixRelative } from '../system/paths.js';
import { clip, listSome } from '../system/text.js';

type Found = Omit<Pointer, 'phase'>;

interface AddedLine {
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
    /(\/\/|\/\*|^\*|#|--|<!--).*\b(TODO|FIXME|XXX|HACK)\b/,
    /\b(todo|unimplemented)!\(|\b(raise|throw)\b.*\bNotImplemented|\bTODO\(|["'`]not (yet )?implemented/i,
  ],
  silenced: [
    /\b(eslint|oxlint|stylelint)-disable|\b(biome|prettier|deno-lint)-ignore|@ts-(ignore|nocheck|expect-error)/,
    /#\s*(noqa|nosec|pragma: no cover|(type|pyright): ignore|(pylint|rubocop|shellcheck):? ?disable)|#pragma warning disable/,
    /\/\/\s*nolint|NOLINT|#!?\[(allow\(|ignore)|@(SuppressWarnings|Suppress|Disabled|Ignore|phpstan-ignore)\b/,
    /\b(it|test|describe)\.(skip|only|todo)\b|\bx(it|describe)[ (]|\bt\.Skip|\b(mark|unittest)\.(skip|xfail)|markTestSkipped/,
  ],
};

const BY_PATH: Record<'migration' | 'permissions', RegExp> = {
  migration: /(^|\/)(migrations?|db\/migrate|alembic\/versions|db\/changelog)\//i,
  permissions:
    /(^|\/)(\.github\/(workflows|actions)\/|\.(circleci|buildkite|husky|ci)\/|\.claude\/settings|(\.gitlab-ci\.yml|azure-pipelines\.yml|Jenkinsfile|CODEOWNERS|AndroidManifest\.xml|sudoers)$)|\.entitlements$/,
};

/** A manifest's own name and version, its scripts and its headings are not dependencies. */
const NO_DEPENDENCY =
  /^(#|\/\/|<!--|\W*$|\[|"?(name|version|description)"?\s*[:=]|"[^"]+":\s*(?!\s|"(\W{0,2}\d|\*|latest|\w+[:+]\S+")))/;
const NAMED_FILE = /`((?:[\w.@-]+\/)*[\w@-][\w.@-]*\.[a-z]\w*)`|(?<![\w./:@-])((?:[\w.-]+\/)+[\w.-]+\.[a-z]\w*)/g;

/** A line that was only moved, or that only gained a comma, is not new. */
function addedLines(diff: string): AddedLine[] {
  const changes = parseDiff(diff).flatMap(({ to = '', chunks }) =>
    chunks.flatMap((chunk) =>
      chunk.changes.map((change) => ({ ...change, file: to, code: change.content.slice(1).trim() })),
    ),
  );
  const plain = (code: string): string => code.replace(/,$/, '');
  const removed = new Set(changes.flatMap(({ type, code }) => (type === 'del' ? plain(code) : [])));
  return changes.flatMap((change) =>
    change.type === 'add' && change.code.length <= LONGEST_LINE && !removed.has(plain(change.code))
      ? { file: change.file, line: change.ln, code: change.code }
      : [],
  );
}

function inFile(file: string, added: readonly AddedLine[]): Found[] {
  if (ECOSYSTEMS.some(({ manifestPaths }) => manifestPaths?.test(file))) {
    const lines = added.filter(({ code }) => !NO_DEPENDENCY.test(code));
    const text = listSome(
      lines.map(({ code }) => clip(code.replace(/,$/, ''), 60)),
      4,
    );
    return lines.slice(0, 1).map((first) => ({ kind: 'dependency', text, ...first }));
  }
  const byPath = (['migration', 'permissions'] as const).find((kind) => BY_PATH[kind].test(file));
  if (byPath) return [{ kind: byPath, text: '', file, line: added[0]?.line }];
  return (isDocument(file) ? [] : added).flatMap((line) => {
    const kind = (['stub', 'silenced'] as const).find((one) => IN_CODE[one].some((sign) => sign.test(line.code)));
    return kind ? { kind, text: clip(line.code, 120), ...line } : [];
  });
}

/** `known` are the files from before and after the work. A name that the new code mentions, such as `res.json`, is no file. */
function missingFiles(tasks: readonly string[], known: readonly string[], diff: string, folder: string): Found[] {
  const extensions = new Set(known.map((path) => posix.extname(path)));
  return tasks.flatMap((task) =>
    [...task.matchAll(NAMED_FILE)].flatMap(([, quoted, bare]): Found | [] => {
      const name = posix.normalize(quoted ?? bare ?? '');
      const isFileName = name.includes('/') ? !/^\w+\.\w+\//.test(name) : extensions.has(posix.extname(name));
      const exists = known.some((path) => `/${path}`.endsWith(`/${name}`));
      if (!isFileName || exists || (!name.includes('/') && diff.includes(name))) return [];
      return { kind: 'missing-file', file: posix.join(folder, name), text: clip(task, 100) };
    }),
  );
}

/** Records the pointers of the work that the phase's last proof is about. */
export async function recordPointers(run: ProofContext, phase: string): Promise<void> {
  const { repository, top, dir } = run.workspace;
  const { base, commit } = run.state.proofs.of(phase).proof ?? {};
  const work = commit && base !== commit && (await workBetween(run, { base, commit, gate: checksGate([]) }));
  if (!work || !repository) return;
  const paths = [...work.versions.keys()].slice(0, MOST_FILES);
  const flags = ['--unified=0', '--src-prefix=a/', '--dst-prefix=b/'];
  const range = `${base ?? (await emptyTree(repository))}..${commit}`;
  const diff = paths.length > 0 ? await repository.diff(range, flags, paths) : '';
  const added = addedLines(diff);
  const found = paths.flatMap((path) =>
    inFile(
      path,
      added.filter(({ file }) => file === path),
    ),
  );
  const tasks = run.state.ledger.done.flatMap((done) => (done.phase === phase ? done.tasks : []));
  if (tasks.some((task) => task.match(NAMED_FILE))) {
    const tracked = (await changesBetween(repository, undefined, commit)).map(({ path }) => path);
    found.push(...missingFiles(tasks, [...tracked, ...work.versions.keys()], diff, posixRelative(top, dir)));
  }
  const pointers = POINTER_KINDS.flatMap((kind) =>
    found.flatMap((one) => (one.kind === kind ? { ...one, phase } : [])).slice(0, MOST_OF_A_KIND),
  );
  if (pointers.length > 0 || run.state.pointers.inDiff.has(phase))
    run.recorder.emit({ type: 'pointers', phase, pointers });
}

import { type Change, readChange } from './entries.js';
import { type Git, splitZ } from './git.js';

export interface Commit {
  sha: string;
  subject: string;
}

export const formatCommit = ({ sha, subject }: Commit): string => `${sha.slice(0, 7)} ${subject}`;

export interface LoggedCommit extends Commit {
  /** The commit time, in milliseconds. */
  time: number;
  parents: string[];
  changes: Change[];
}

export interface History {
  /** Oldest first. */
  commits: LoggedCommit[];
  /** Commits that a reset, an amend or a rebase took off the branch. */
  dropped: Commit[];
  /** Git no longer has the starting commit, or the old and new commits share no ancestor. */
  isUnrelated?: boolean;
}

export const NO_HISTORY: History = { commits: [], dropped: [] };

/** Reduces commits to the fields that the journal records. */
export const brief = (commits: readonly Commit[]): Commit[] => commits.map(({ sha, subject }) => ({ sha, subject }));

export const changesIn = (commits: readonly LoggedCommit[]): Change[] => commits.flatMap(({ changes }) => changes);

/** Lists commits, oldest first, with the files that each commit changed. */
export async function log(git: Git, ...what: string[]): Promise<LoggedCommit[]> {
  const flags = ['--reverse', '--root', '--raw', '--no-abbrev', '--no-renames', '--no-show-signature', '-z'];
  const fields = splitZ(await git.ask(['log', ...flags, '--format=%H %ct %P%x09%s', ...what, '--']));
  const commits: LoggedCommit[] = [];
  for (let at = 0; at < fields.length; at++) {
    const field = (fields[at] ?? '').trimStart();
    if (field.startsWith(':')) commits.at(-1)?.changes.push(readChange(field, fields[++at] ?? ''));
    else if (field) {
      const [sha = '', seconds, ...parents] = field.slice(0, field.indexOf('\t')).trim().split(' ');
      commits.push({
        sha,
        subject: field.slice(field.indexOf('\t') + 1),
        time: Number(seconds) * 1000,
        parents,
        changes: [],
      });
    }
  }
  return commits;
}

/** The files that each of those commits changed. A commit that git no longer has is left out. */
export async function changesBy(git: Git, shas: readonly string[]): Promise<Change[]> {
  const commits = shas.length > 0 ? await log(git, '--ignore-missing', '--no-walk', ...shas) : [];
  return changesIn(commits.filter(({ sha }) => shas.includes(sha)));
}

export const hasObject = (git: Git, id: string): Promise<boolean> => git.holds(['cat-file', '-e', id]);

export const isAncestor = (git: Git, older: string, newer: string): Promise<boolean> =>
  git.holds(['merge-base', '--is-ancestor', older, newer]);

/** Like `isAncestor`, but false if there is no tip or if git no longer has the commit. */
export const isBehind = async (git: Git, commit: string, tip: string | undefined): Promise<boolean> =>
  !!tip && (await hasObject(git, commit)) && isAncestor(git, commit, tip);

/** Picks the commits that are not in the history of `tip`, or that git no longer has. */
export async function notBehind(git: Git, commits: readonly string[], tip: string): Promise<Set<string>> {
  const revisions = `${commits.join('\n')}\n`;
  const known = await git.ask(['rev-list', '--ignore-missing', '--no-walk', '--stdin'], revisions);
  const outside = await git.ask(['rev-list', '--ignore-missing', '--stdin'], `${revisions}^${tip}\n`);
  return new Set(commits.filter((commit) => outside.includes(commit) || !known.includes(commit)));
}

export const mergeBase = (git: Git, ...args: string[]): Promise<string | undefined> =>
  git.find(['merge-base', ...args]);

/** Runs `git log` and returns one record for each commit, newest first, in a `--format` such as `%s`. */
export const logFields = async (git: Git, format: string, what: string[], input?: string): Promise<string[]> =>
  splitZ(await git.ask(['log', '--no-show-signature', '-z', `--format=${format}`, ...what], input));

/** Lists the commits that a branch gained and lost when it moved from `base` to `head`. */
export async function historyBetween(git: Git, base: string | undefined, head: string | undefined): Promise<History> {
  if (base === head) return NO_HISTORY;
  if (!head) return { ...NO_HISTORY, isUnrelated: true };
  const commits = await log(git, '--ignore-missing', head, ...(base ? [`^${base}`] : []));
  if (!base || commits.some(({ parents }) => parents.includes(base))) return { commits, dropped: [] };
  if (!(await hasObject(git, base))) return { commits, dropped: [], isUnrelated: true };
  const dropped = brief(await log(git, `${head}..${base}`, '--max-count=1000'));
  return { commits, dropped, isUnrelated: dropped.length > 1 && !(await mergeBase(git, base, head)) };
}

/** Shows each commit that git still has, with its subject. `flags` choose the form, as `--patch` does. */
export async function showCommits(git: Git, shas: readonly string[], flags: readonly string[]): Promise<string> {
  const plain = ['--no-walk=unsorted', '--ignore-missing', '--no-color', '--no-ext-diff', '--no-show-signature'];
  const args = ['log', ...plain, '--format=commit %h  %s', ...flags, '--stdin'];
  return shas.length > 0 ? git.ask(args, `${shas.join('\n')}\n`) : '';
}

export interface LineCounts {
  files: string[];
  added: number;
  removed: number;
}

/** What each commit changed, by its id. A commit that git no longer has is left out. */
export async function lineCountsOf(git: Git, commits: readonly Commit[]): Promise<Map<string, LineCounts>> {
  const flags = ['--no-walk=unsorted', '--ignore-missing', '--no-renames', '--no-show-signature', '--numstat', '-z'];
  const output = await git.ask(
    ['log', ...flags, '--format=%x01%H', '--stdin'],
    commits.map(({ sha }) => `${sha}\n`).join(''),
  );
  const counts = new Map<string, LineCounts>();
  for (const record of output.split('\x01').slice(1)) {
    const [sha = '', ...rows] = splitZ(record);
    const cells = rows
      .map((row) => /^\n?(\S+)\t(\S+)\t(.*)/s.exec(row)?.slice(1) ?? [])
      .filter(({ length }) => length > 0);
    const sum = (column: number): number => cells.reduce((total, row) => total + (Number(row[column]) || 0), 0);
    counts.set(sha.trim(), { files: cells.map(([, , path = '']) => path), added: sum(0), removed: sum(1) });
  }
  return counts;
}

/** The present name of each file that a commit after `base` has renamed, by each of its earlier names. */
export async function renamesSince(git: Git, base: string, tip: string): Promise<Map<string, string>> {
  const flags = ['--ignore-missing', '--find-renames', '--diff-filter=R', '--name-status', '--format=', '-z'];
  const output = await git.ask(['log', ...flags, tip, `^${base}`, '--']);
  const names = new Map<string, string>();
  for (const [, from = '', to = ''] of output.matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g))
    names.set(from, names.get(to) ?? to);
  return names;
}

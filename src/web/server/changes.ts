// The diff of a turn, a task or a part, and the line in it that a requirement or a pointer leads to.

import { diffOfTurns, pastTurns, type TurnsDiff } from '../../engine/evidence/turn-diff.js';
import type { Job } from '../../job/job.js';
import { fileOf } from '../../job/journal/review.js';
import { loadJob } from '../../job/load.js';
import { numberedTasks } from '../../job/tasks.js';
import { isNamedAsTest } from '../../proof/test-files.js';
import { readFileAt } from '../../system/git/entries.js';
import type { Git } from '../../system/git/git.js';
import { hasObject } from '../../system/git/history.js';
import { PATCH_FLAGS, patchOfCommits, placesOfText } from '../../system/git/patches.js';
import { Repository } from '../../system/git/repository.js';
import type { Feed } from './feed.js';
import { type DiffFile, type DiffLine, filesOf } from './patch.js';

/** `task` is a task's number. `test` is a test's id, `place` is as in `price.js:2`, and `code` is that line's text. */
export type ChangesQuery = Partial<Record<'turn' | 'phase' | 'task' | 'test' | 'place' | 'code', string>>;

export interface Changes {
  files: DiffFile[];
  /** The checkpoints are gone, so uncommitted work is missing. */
  isFromCommits: boolean;
  /** Indexes into `files` and into that file's `lines`. */
  focus?: { file: number; line: number };
}

function commitsOf(job: Job, { state }: Feed, { phase = '', task }: ChangesQuery): string[] {
  const { done, yours } = state.ledger;
  const all = state.phase(phase).commits.flatMap(({ sha }) => (yours.has(sha) ? [] : sha));
  const tasks = numberedTasks(job).filter((one) => one.phase === phase);
  const wanted = tasks.find(({ number }) => String(number) === task);
  if (!wanted) return all;
  const finished = done.filter((work) => work.phase === phase);
  const shasOf = (works: typeof done): string[] => works.flatMap(({ commits }) => commits.map(({ sha }) => sha));
  // Commits that belong to no ticked task are the beginning of the first task that is not done.
  if (!wanted.done)
    return wanted === tasks.find((one) => !one.done) ? all.filter((sha) => !shasOf(finished).includes(sha)) : [];
  const twins = tasks.filter((one) => one.done && one.text === wanted.text);
  const own = finished.filter((work) => work.tasks.includes(wanted.text));
  return shasOf(twins.length > 1 ? own.filter((_, index) => twins[index] === wanted) : own);
}

/** A plan's work is read from its commits, because the turns' checkpoints also hold work that was shelved since. */
async function patchOf(feed: Feed, query: ChangesQuery, git?: Repository): Promise<TurnsDiff> {
  const job = loadJob(feed.place);

  if (git && !query.turn && job.phases.length > 0 && !feed.state.hasUncommittedWork) {
    const patch = await patchOfCommits(git, commitsOf(job, feed, query));
    if (patch !== undefined) return { patch, isFromCommits: false };
  }
  const task = numberedTasks(job).find(({ number }) => String(number) === query.task)?.text;
  const turns = pastTurns(job.dir).filter((past) =>
    query.turn
      ? past.turn === Number(query.turn)
      : past.phase === query.phase && !feed.timeline.turns.get(past.turn)?.isUndone && (!task || past.task === task),
  );
  const { patch, isFromCommits } = await diffOfTurns(job, turns, PATCH_FLAGS);
  return { patch, isFromCommits: isFromCommits && turns.some(({ before, commits }) => before ?? commits.length) };
}

/** A runner's id ends in the test's name, and may begin with its file. Returns a place, as in `a.test.js:3`. */
async function placeOfTest(git: Git, commit: string, id: string): Promise<string> {
  const segments = id.split(/ > | › |::/);
  const name = segments.at(-1)?.replace(/\[.*\]$| #\d+$/, '') ?? id;
  const file = segments[0] ?? id;
  const hasFile = await hasObject(git, `${commit}:${file}`);
  for (const wanted of [name, name.split(/[ ./#]/).at(-1) || name]) {
    const places = await placesOfText(git, commit, wanted, hasFile ? file : undefined);
    const place = places.find(({ path }) => hasFile || isNamedAsTest(path));
    if (place) return `${place.path}:${place.line}`;
  }
  return file;
}

/** Finds the line in the diff. If the work did not touch that line, the whole file is added to `files`. */
async function focusOn(files: DiffFile[], git: Git, commit: string, query: ChangesQuery): Promise<Changes['focus']> {
  const place = query.test ? await placeOfTest(git, commit, query.test) : (query.place ?? '');
  const path = fileOf(place);
  const number = Number.parseInt(place.slice(path.length + 1), 10);
  // A pointer's number is that of the branch's tip, where a later phase may have moved the line.
  const lineIn = ({ lines }: DiffFile): number => {
    const same = lines.filter((line) => line.new && (query.code === undefined || line.text.trim() === query.code));
    const line = same.find((one) => one.new === number) ?? (query.code || !number ? same[0] : undefined);
    return line ? lines.indexOf(line) : number ? -1 : 0;
  };
  const changed = files.findLast((file) => file.path === path && lineIn(file) !== -1);
  if (changed) return { file: files.indexOf(changed), line: lineIn(changed) };
  const text = await readFileAt(git, commit, path).catch(() => undefined);
  if (text === undefined) return undefined;
  const lines = text.split('\n').map((line, index): DiffLine => ({ kind: 'normal', text: line, new: index + 1 }));
  files.push({ path, change: 'as committed', added: 0, removed: 0, lines });
  return { file: files.length - 1, line: (number || 1) - 1 };
}

export async function changesOf(feed: Feed, query: ChangesQuery): Promise<Changes> {
  const git = Repository.around(feed.place.root);
  const { patch, isFromCommits } = await patchOf(feed, query, git);
  const phase = query.phase ?? feed.timeline.turns.get(Number(query.turn))?.phase ?? '';
  const { testFiles = [], commit = 'HEAD' } = feed.state.proofs.of(phase).proof ?? {};
  const isTest = ({ path, from = path }: DiffFile): boolean =>
    [path, from].some((name) => isNamedAsTest(name) || testFiles.includes(name));
  // A changed test can make any work pass, so it comes first.
  const rank = (file: DiffFile): number => (file.isTest && file.change !== 'new' ? 0 : 1);
  const files = filesOf(patch)
    .map((file): DiffFile => ({ ...file, isTest: isTest(file) }))
    .sort((a, b) => rank(a) - rank(b));
  const focus = git && (query.test || query.place) ? await focusOn(files, git, commit, query) : undefined;
  return { files, isFromCommits, focus };
}

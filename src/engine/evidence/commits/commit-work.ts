// Makes the commits that ralphss itself is responsible for.

import type { HeldBack } from '../../../job/journal/events.js';
import type { Render } from '../../../job/templates.js';
import { headOf } from '../../../system/git/branches.js';
import { amendWith, commitOnly, unstage } from '../../../system/git/commit.js';
import { changesBetween, type Entry, isSame } from '../../../system/git/entries.js';
import type { Git, Refusal } from '../../../system/git/git.js';
import { brief, type Commit, historyBetween } from '../../../system/git/history.js';
import { listSome } from '../../../system/text.js';
import type { StepContext } from '../../context.js';
import { accountFor } from '../account.js';
import type { Checkpoint } from '../checkpoints/checkpoint.js';
import { type Selection, selectWork } from './hold-back.js';
import { commitMessage, commitStyleOf, type MessageFacts } from './message.js';

export interface CommitOutcome {
  commits: Commit[];
  refusal?: Refusal;
}

export type Wording = Omit<MessageFacts, 'files'>;

const NO_COMMIT: CommitOutcome = { commits: [] };
const MOST_LISTED = 200;

/** The first line of the text becomes the subject, and the rest becomes the body. */
export function wordingFrom(text: string, phase: string): Wording {
  const [task = '', ...rest] = text.trim().split('\n');
  return { tasks: [task], details: rest.join('\n'), phase };
}

/** Selects the files that ralphss may commit, and records which files are held back. */
export async function reviewWork(run: StepContext): Promise<Selection | undefined> {
  const { workspace, recorder, state, settings } = run;
  const checkpoint = await workspace.current();
  const { repository, name } = workspace;
  // Uncommitted files in the middle of a rebase or a merge belong to that operation.
  if (!repository || checkpoint.operation) return undefined;
  const selection = await selectWork(run, repository, checkpoint);
  const left = settings.commit ? [] : [...selection.paths, ...selection.entries.keys()];
  const isCopy = ({ path, why }: HeldBack): boolean => why === 'by-product' && workspace.copiedPaths.includes(path);
  const all = [
    ...selection.heldBack.filter((file) => !isCopy(file)),
    ...left.map((path): HeldBack => ({ path, why: 'no-commit' })),
  ];
  const files = all
    .toSorted((a, b) => Number(a.why === 'by-product') - Number(b.why === 'by-product'))
    .slice(0, MOST_LISTED);
  if (JSON.stringify(files) !== JSON.stringify(state.heldBack.get(name)?.files ?? []))
    recorder.emit({ type: 'held-back', workspace: name, files, count: all.length });
  // If held-back files stayed staged, the agent's next plain `git commit` would include them.
  const staged = selection.heldBack.flatMap(({ path, why }) => {
    const file = checkpoint.files.get(path);
    const mustNotBeCommitted = ['secret', 'yours', 'packages', 'large', 'by-product'].includes(why);
    return mustNotBeCommitted && file?.staged && file.owner !== 'user' ? path : [];
  });
  await unstage(repository, staged);
  return selection;
}

/** Commits what the agent has left uncommitted, and nothing else. */
export async function commitWork(run: StepContext, wording: Wording): Promise<CommitOutcome> {
  const selection = await reviewWork(run);
  return selection ? commitSelection(run, selection, wording) : NO_COMMIT;
}

export async function commitSelection(
  run: StepContext,
  { paths, entries }: Omit<Selection, 'heldBack'>,
  wording: Wording,
): Promise<CommitOutcome> {
  const { workspace, recorder, settings, render, signal } = run;
  const { repository } = workspace;
  const files = [...paths, ...entries.keys()];
  if (!repository || !settings.commit || files.length === 0) return NO_COMMIT;
  const before = await workspace.current();
  const usual = await commitStyleOf(repository, before);
  // A commit-msg hook can require conventional commits even when the history does not use them.
  const styles =
    'the commit-msg hook' in before.setUp && !usual.isConventional
      ? [usual, { ...usual, isConventional: true }]
      : [usual];
  const screened = await workspace.screen.blankOutStrings(wording);
  const messages = [...new Set(styles.map((style) => commitMessage(render, { ...screened, files }, style)))];
  const refusal = await commitOnly(repository, { paths, entries, messages, signal, timeoutMs: settings.gateTimeout });
  workspace.hasRefusedCommit = refusal !== undefined;
  if (!refusal) await correctHookEdits(repository, before, { paths, entries });

  const after = await workspace.checkpoint('by-product');
  const history = await historyBetween(repository, before.head, after.head);
  // The user's hooks have just run, and a hook can destroy files just as a gate can.
  const wanted = new Set(files);
  await accountFor(run, { label: 'A commit hook', owner: 'by-product', before, after, history, spared: wanted });
  for (const { sha, subject, changes } of history.commits) {
    const held = changes.map(({ path }) => path);
    recorder.emit({
      type: 'files-committed',
      commit: { sha, subject },
      files: held.slice(0, MOST_LISTED),
      count: held.length,
    });
    const added = held.filter((path) => !wanted.has(path));
    if (added.length > 0)
      recorder.report(`A commit hook added files to the commit ${sha.slice(0, 7)}: ${listSome(added)}.`);
  }
  return {
    commits: brief(history.commits),
    refusal: refusal && signal.aborted ? 'The run was stopped before the commit.' : refusal,
  };
}

/** A hook that stages files can pull the user's edits into the commit. It also leaves the real index out of date. */
async function correctHookEdits(
  git: Git,
  before: Checkpoint,
  { paths, entries }: Omit<Selection, 'heldBack'>,
): Promise<void> {
  const head = Object.keys(before.setUp).some((name) => name.endsWith(' hook')) ? await headOf(git) : before.head;
  const changes = await changesBetween(git, before.head, head);
  const wanted = new Set(paths);
  const wrong = new Map<string, Entry | undefined>();
  for (const { path, from, to } of changes) {
    if (entries.has(path) ? !isSame(entries.get(path), to) : !wanted.has(path) && before.files.has(path))
      wrong.set(path, entries.has(path) ? entries.get(path) : from);
  }
  if (wrong.size > 0) await amendWith(git, wrong);
  const committedAsWanted = changes.map(({ path }) => path).filter((path) => !wrong.has(path));
  await unstage(git, committedAsWanted);
}

/** Commits all that turns have left uncommitted, so that what a gate proves is what git holds. */
export async function commitLeftovers(run: StepContext, wording: Wording): Promise<Refusal> {
  const { commits, refusal } = await commitWork(run, wording);
  if (commits.length > 0) run.recorder.emit({ type: 'commit', phase: wording.phase, commits });
  return refusal;
}

/** Returns the wording for a commit of work that no ticked task describes. */
export const leftoversOf = (render: Render, what: string, phase: string = what): Wording =>
  wordingFrom(render('commit/leftovers', { phase: what }), phase);

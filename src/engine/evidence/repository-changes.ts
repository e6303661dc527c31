// Reports what a step did to the repository itself. Nothing is undone, since the plan may have asked for the change.

import { listRefs } from '../../system/git/branches.js';
import { formatCommit, hasObject, isBehind } from '../../system/git/history.js';
import { listSome } from '../../system/text.js';
import type { StepContext } from '../context.js';
import type { FinishedStep } from './guard/step.js';
import type { Workspace } from './workspace.js';

const short = (sha = ''): string => sha.slice(0, 7);

const told = (what: string, items: readonly string[], more = ''): string[] =>
  items.length > 0 ? [`${what} ${listSome(items)}.${more}`] : [];

/** Each sentence lacks its subject, which is the step. */
export async function repositoryChanges({ workspace, state }: StepContext, step: FinishedStep): Promise<string[]> {
  const { before, history, trace } = step;
  const { commits, dropped } = history;
  const was = short(before.head);
  if (history.isUnrelated && dropped.length === 0)
    return [`deleted the repository's history, which ended at ${was}. Only a remote or a backup still has it.`];
  const yours = dropped.filter(({ sha }) => !state.hasMade(sha)).map(formatCommit);
  // An amend or a rebase keeps the subject.
  const lost = dropped
    .filter(({ sha, subject }) => state.hasMade(sha) && !commits.some((commit) => commit.subject === subject))
    .map(({ sha, subject }) => `${short(sha)} (${subject})`);
  const hooks = ['pre-commit', 'commit-msg'].filter((name) => `the ${name} hook` in before.setUp);
  const unchecked = commits.filter(({ sha }) => trace?.hasSkipped(hooks, sha)).map(formatCommit);
  return [
    ...(history.isUnrelated
      ? [`started the history afresh. Yours ended at ${was}; \`git branch kept ${was}\` brings it back.`]
      : told('amended, rewrote or dropped commits of yours:', yours, ` The branch was at ${was} before.`)),
    ...told('took commits off the branch:', lost, ' Git still has them under those ids.'),
    ...setUpChanges(step),
    ...told('committed without running your hooks, as with --no-verify:', unchecked),
    ...(await refChanges(workspace, step)),
  ];
}

function setUpChanges({ before, after: { setUp, inner } }: FinishedStep): string[] {
  // If the step created the repository, there are no earlier settings to compare with.
  if (Object.keys(before.setUp).length === 0 && !before.head && !before.branch) return [];
  const hasMovedHooks = before.setUp['core.hookspath'] !== setUp['core.hookspath'];
  const changes = Object.keys({ ...before.setUp, ...setUp }).flatMap((name) => {
    const [old, now] = [before.setUp[name], setUp[name]];
    const inside = /^in (.*), remote\./.exec(name)?.[1];
    if (old === now || (inside && !(inside in before.inner && inside in inner))) return [];
    if (!name.endsWith(' hook'))
      return `${name} ${old === undefined ? 'was not set' : `was ${old}`}, and is ${now ?? 'not set'} now`;
    if (now) return `${name} is ${old ? 'changed' : 'new'}`;
    return `${name} is ${hasMovedHooks ? 'no longer run' : 'switched off'}`;
  });
  return changes.length > 0 ? [`changed how git is set up: ${changes.join('; ')}.`] : [];
}

/** Covers the branches and tags that the step's history does not, and the HEAD of each inner repository. */
async function refChanges(workspace: Workspace, { before, after, trace }: FinishedStep): Promise<string[]> {
  const { repository, isOwn } = workspace;
  if (!repository) return [];
  const [deleted, moved, rewritten]: [string[], string[], string[]] = [[], [], []];
  for (const [inside, from] of Object.entries(before.inner)) {
    const [git, to] = [workspace.gitOf({ inside }), after.inner[inside]];
    if (!from || !to || from === to || (await isBehind(git, from, to))) continue;
    // Moving a submodule to another commit loses nothing if some branch or remote still has the old commit.
    const isKept = (await hasObject(git, from)) && (await listRefs(git, ['--count=1', '--contains', from])).size > 0;
    if (!isKept) rewritten.push(`the repository ${inside} (it was at ${short(from)})`);
  }
  for (const [ref, sha] of before.refs ?? []) {
    const name = ref.replace(/^refs\/\w+\//, '');
    const [wasCurrent, isCurrent] = [name === before.branch, name === after.branch];
    const from = (wasCurrent && before.head) || sha;
    const to = (isCurrent && after.head) || after.refs?.get(ref);
    const isInHistory = (wasCurrent && (isCurrent || after.operation)) || (before.operation && isCurrent);
    // While the job works in a worktree, the user is free to change their branches.
    const isUsers = (): boolean => isOwn && !(to ? trace?.hasMoved(ref, to) : trace?.hasDeleted(name));
    if (from === to || name.startsWith('ralphss/') || (to && isInHistory) || isUsers()) continue;
    const named = `${name} (it was at ${short(from)})`;
    if (!to) deleted.push(`${name} (at ${short(from)})`);
    else if (!(await isBehind(repository, from, to))) rewritten.push(named);
    if (to && isOwn && !wasCurrent && !isCurrent) moved.push(named);
  }
  return [
    ...told('deleted branches or tags:', deleted),
    ...told('moved branches of yours:', moved),
    ...told('amended, rewrote or dropped commits in', rewritten),
  ];
}

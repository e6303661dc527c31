// Reports what a step did to the repository itself. Nothing is undone, since the plan may have asked for the change.
import { listRefs } from '../../system/git/branches.js';
import { formatCommit, hasObject, isAncestor } from '../../system/git/history.js';
import { listSome } from '../../system/text.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import type { FinishedStep } from './guard/step.js';
import type { Workspace } from './workspace.js';

/** `isOurs` says whether the job made a commit. */
export async function repositoryChanges(
  workspace: Pick<Workspace, 'gitOf' | 'isOwn'>,
  step: FinishedStep,
  after: Checkpoint,
  isOurs: (sha: string) => boolean,
): Promise<string[]> {
  return [
    ...historyChanges(step, isOurs),
    ...setUpChanges(step, after),
    ...deletedRefs(workspace, step, after),
    ...skippedHooks(step),
    ...(workspace.isOwn ? commitsElsewhere(step, after) : []),
    ...(await rewrittenElsewhere(workspace, step, after)),
  ];
}

/** Reports other branches and inner repositories whose former last commit is no longer in their history. */
async function rewrittenElsewhere(
  workspace: Pick<Workspace, 'gitOf' | 'isOwn'>,
  { label, before, history, trace }: FinishedStep,
  after: Checkpoint,
): Promise<string[]> {
  const moves: { name: string; inside?: string; from: string; to?: string }[] = Object.entries(before.inner).map(
    ([inside, from]) => ({ name: `the repository ${inside}`, inside, from, to: after.inner[inside] }),
  );
  for (const [ref, sha] of history.isUnrelated ? [] : (before.refs ?? [])) {
    const name = ref.replace(/^refs\/\w+\//, '');
    const isFollowed =
      name.startsWith('ralphss/') ||
      (name === before.branch && (name === after.branch || after.operation)) ||
      (before.operation && name === after.branch);
    // While the job works in a worktree, the user is free to amend and rebase other branches.
    const isUsers = workspace.isOwn && !trace?.hasMoved(ref, after.refs?.get(ref) ?? '');
    if (!isFollowed && !isUsers)
      moves.push({
        name,
        from: (name === before.branch && before.head) || sha,
        to: (name === after.branch && after.head) || after.refs?.get(ref),
      });
  }
  const rewritten: string[] = [];
  for (const { name, inside, from, to } of moves) {
    if (!from || !to || from === to) continue;
    const git = workspace.gitOf({ inside });
    // Moving a submodule to another commit loses nothing if some branch or remote still has the old commit.
    const isKept =
      (await hasObject(git, from)) &&
      ((await isAncestor(git, from, to)) ||
        (inside && (await listRefs(git, ['--count=1', '--contains', from])).size > 0));
    if (!isKept) rewritten.push(`${name} (it was at ${from.slice(0, 7)})`);
  }
  return rewritten.length > 0 ? [`${label} amended, rewrote or dropped commits in ${listSome(rewritten)}.`] : [];
}

function historyChanges({ label, before, history }: FinishedStep, isOurs: (sha: string) => boolean): string[] {
  const { commits, dropped, isUnrelated } = history;
  const was = before.head?.slice(0, 7);
  if (isUnrelated)
    return [
      dropped.length > 0
        ? `${label} started the history afresh. Yours ended at ${was}; \`git branch kept ${was}\` brings it back.`
        : `${label} deleted the repository's history, which ended at ${was}. Only a remote or a backup still has it.`,
    ];
  const yours = dropped.filter(({ sha }) => !isOurs(sha));
  // An amend or a rebase keeps the subject.
  const lost = dropped.filter(
    ({ sha, subject }) => isOurs(sha) && !commits.some((commit) => commit.subject === subject),
  );
  const names = lost.map(({ sha, subject }) => `${sha.slice(0, 7)} (${subject})`);
  const reports: string[] = [];
  if (yours.length > 0)
    reports.push(
      `${label} amended, rewrote or dropped commits of yours: ${listSome(yours.map(formatCommit))}. The branch was at ${was} before.`,
    );
  if (lost.length > 0)
    reports.push(`${label} took commits off the branch: ${listSome(names)}. Git still has them under those ids.`);
  return reports;
}

function setUpChanges({ label, before, history }: FinishedStep, { setUp, inner }: Checkpoint): string[] {
  // If the step created the repository, there are no earlier settings to compare with.
  if (Object.keys(before.setUp).length === 0 && !before.head && !before.branch) return [];
  const hasMovedHooks = before.setUp['core.hookspath'] !== setUp['core.hookspath'];
  const changes = [...new Set([...Object.keys(before.setUp), ...Object.keys(setUp)])].flatMap((name) => {
    const [old, now] = [before.setUp[name], setUp[name]];
    const inside = /^in (.*), remote\./.exec(name)?.[1];
    if (old === now || (inside && !(inside in before.inner && inside in inner))) return [];
    if (name.endsWith(' hook'))
      return `${name} is ${now ? (old ? 'changed' : 'new') : hasMovedHooks ? 'no longer run' : 'switched off'}`;
    return `${name} ${old === undefined ? 'was not set' : `was ${old}`}, and is ${now === undefined ? 'not set' : now} now`;
  });
  return changes.length > 0 && !history.isUnrelated
    ? [`${label} changed how git is set up: ${changes.join('; ')}.`]
    : [];
}

function skippedHooks({ label, before, history, trace }: FinishedStep): string[] {
  const hooks = ['pre-commit', 'commit-msg'].filter((name) => `the ${name} hook` in before.setUp);
  const commits = history.commits.filter(({ sha }) => trace?.hasSkipped(hooks, sha));
  return commits.length > 0
    ? [`${label} committed without running your hooks, as with --no-verify: ${listSome(commits.map(formatCommit))}.`]
    : [];
}

/** Reports branches that the agent moved without having them checked out, such as the user's current branch. */
function commitsElsewhere({ label, before, trace }: FinishedStep, after: Checkpoint): string[] {
  const moved = [...(before.refs ?? [])].flatMap(([ref, sha]) => {
    const [name, now = sha] = [ref.replace('refs/heads/', ''), after.refs?.get(ref)];
    const isOwn = name === before.branch || name === after.branch || name.startsWith('ralphss/');
    return !isOwn && now !== sha && trace?.hasMoved(ref, now) ? `${name} (it was at ${sha.slice(0, 7)})` : [];
  });
  return moved.length > 0 ? [`${label} moved branches of yours: ${listSome(moved)}.`] : [];
}

function deletedRefs(
  { isOwn }: Pick<Workspace, 'isOwn'>,
  { label, before, history, trace }: FinishedStep,
  { refs }: Checkpoint,
): string[] {
  const gone = [...(before.refs ?? [])].flatMap(([ref, sha]) => {
    const name = ref.replace(/^refs\/\w+\//, '');
    return !refs || refs.has(ref) || name.startsWith('ralphss/') || (isOwn && !trace?.hasDeleted(name))
      ? []
      : `${name} (at ${((name === before.branch && before.head) || sha).slice(0, 7)})`;
  });
  return gone.length > 0 && !history.isUnrelated ? [`${label} deleted branches or tags: ${listSome(gone)}.`] : [];
}

// What a step did to the repository itself. It is reported and not undone, since a plan may have asked for it.
import { formatCommit } from '../../system/git/history.js';
import { listSome } from '../../system/text.js';
import type { Checkpoint } from './checkpoints/checkpoint.js';
import type { FinishedStep } from './rescue/step.js';

/** `isOurs` picks out the job's own commits. */
export function repositoryChanges(step: FinishedStep, after: Checkpoint, isOurs: (sha: string) => boolean): string[] {
  return [...historyChanges(step, isOurs), ...setUpChanges(step, after), ...deletedRefs(step, after)];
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
  return [
    ...(yours.length > 0
      ? [
          `${label} amended, rewrote or dropped commits of yours: ${listSome(yours.map(formatCommit))}. The branch was at ${was} before.`,
        ]
      : []),
    ...(lost.length > 0
      ? [`${label} took commits off the branch: ${listSome(names)}. Git still has them under those ids.`]
      : []),
  ];
}

function setUpChanges({ label, before, history }: FinishedStep, { setUp }: Checkpoint): string[] {
  // A repository that the step made has nothing to compare with.
  if (Object.keys(before.setUp).length === 0 && !before.head && !before.branch) return [];
  const hasMovedHooks = before.setUp['core.hookspath'] !== setUp['core.hookspath'];
  const changes = [...new Set([...Object.keys(before.setUp), ...Object.keys(setUp)])].flatMap((name) => {
    const [old, now] = [before.setUp[name], setUp[name]];
    if (old === now) return [];
    if (name.endsWith(' hook'))
      return `${name} is ${now ? (old ? 'changed' : 'new') : hasMovedHooks ? 'no longer run' : 'switched off'}`;
    return `${name} ${old === undefined ? 'was not set' : `was ${old}`}, and is ${now === undefined ? 'not set' : now} now`;
  });
  return changes.length > 0 && !history.isUnrelated
    ? [`${label} changed how git is set up: ${changes.join('; ')}.`]
    : [];
}

function deletedRefs({ label, before, history }: FinishedStep, { refs }: Checkpoint): string[] {
  const gone = [...(before.refs ?? [])].flatMap(([ref, sha]) => {
    const name = ref.replace(/^refs\/\w+\//, '');
    return !refs || refs.has(ref) || name.startsWith('ralphss/')
      ? []
      : `${name} (at ${((name === before.branch && before.head) || sha).slice(0, 7)})`;
  });
  return gone.length > 0 && !history.isUnrelated ? [`${label} deleted branches or tags: ${listSome(gone)}.`] : [];
}

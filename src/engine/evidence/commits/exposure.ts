// Secrets and ignored files of the user's that an agent has committed. They must leave the history before a push.

import { join } from 'node:path';
import type { Exposed } from '../../../job/journal/events.js';
import type { Reporter } from '../../../job/journal/recorder.js';
import type { JobState } from '../../../job/journal/state.js';
import { statOf } from '../../../system/files.js';
import { type Change, isBlob, readBlobs } from '../../../system/git/entries.js';
import type { Git } from '../../../system/git/git.js';
import { changesIn, log } from '../../../system/git/history.js';
import { type Checkpoint, filesWhere, isKept } from '../checkpoints/checkpoint.js';
import { hasSecretName } from '../file-kinds.js';
import { fromIgnoredFolder } from '../rescue/ignored-folders.js';
import type { FinishedStep } from '../rescue/step.js';
import type { Workspace } from '../workspace.js';
import { hasMoreSecrets, SECRET_PATTERN, secretsIn, textToSearch, usersSecretIn } from './secrets.js';

export interface ExposureContext {
  workspace: Pick<Workspace, 'top' | 'name' | 'repository'>;
  state: Pick<JobState, 'exposed' | 'firstStarted'>;
  recorder: Pick<Reporter, 'emit'>;
}

const MOST_LISTED = 200;

const exposed = ({ path, to }: Change, why: Exposed['why']): Exposed => ({ path, id: to?.id ?? '', why });

async function addingSecrets(git: Git, suspects: readonly Change[]): Promise<Change[]> {
  const blobs = await readBlobs(
    git,
    suspects.flatMap(({ from, to }) => [from, to].filter(isBlob).map(({ id }) => id)),
  );
  const text = (entry: Change['from']): string => blobs.get(entry?.id ?? '')?.toString('latin1') ?? '';
  return suspects.filter(({ from, to }) => hasMoreSecrets(text(to), text(from)));
}

const isNewSecretFile = ({ path, from, to }: Change): boolean => !from && isBlob(to) && hasSecretName(path);

/** Looks through every commit of a range, so also at what a later one deleted. */
export async function exposedIn(git: Git, range: readonly string[], known: readonly Exposed[]): Promise<Exposed[]> {
  const changes = changesIn(await log(git, ...range));
  const suspects = changesIn(await log(git, `-G${SECRET_PATTERN}`, '--no-textconv', ...range));
  const secrets = [...changes.filter(isNewSecretFile), ...(await addingSecrets(git, suspects))];
  return unique([...stillIn(changes, known), ...secrets.map((change) => exposed(change, 'secret'))]);
}

function stillIn(changes: readonly Change[], known: readonly Exposed[]): Exposed[] {
  const [ids, paths] = [
    new Set(changes.map(({ to }) => to?.id)),
    new Set(changes.flatMap(({ path, from }) => (from ? [] : path))),
  ];
  return known.filter(({ id, path, why }) => ids.has(id) || (why === 'ignored' && paths.has(path)));
}

const unique = (files: readonly Exposed[]): Exposed[] =>
  [...new Map(files.map((file) => [file.id + file.path, file])).values()].slice(0, MOST_LISTED);

/** Brings the workspace's list up to date with a step's commits, which may have added to it or taken from it. */
export async function noteExposed(
  context: ExposureContext,
  step: Pick<FinishedStep, 'before' | 'history'>,
  after: Checkpoint,
): Promise<void> {
  const { head } = after;
  const { workspace, state, recorder } = context;
  const { repository, name, top } = workspace;
  const { before, history } = step;
  const earlier = state.exposed.get(name);
  const known = earlier?.files ?? [];
  if (!repository || (known.length === 0 && history.commits.length === 0)) return;

  // A merge brings commits along that are not the agent's.
  const own = history.commits.filter(({ time }) => time >= before.time - 1000 || process.env.GIT_COMMITTER_DATE);
  const changes = changesIn(own).filter(({ to }) => isBlob(to));
  const ignored = [...filesWhere(before, ({ isIgnored }) => isIgnored), ...before.swept].filter(
    ([, { owner, isIgnored }]) => owner === 'user' && isIgnored,
  );
  const [paths, ids] = [
    new Set(ignored.map(([path]) => path)),
    new Set(ignored.flatMap(([, file]) => (isKept(file) ? file.now.id : []))),
  ];
  const isFromFolder = fromIgnoredFolder({ top, before, after, since: Date.parse(state.firstStarted ?? '') });
  const wasIgnored = ({ path, from, to }: Change): boolean =>
    !from && (paths.has(path) || (ids.has(to?.id ?? '') && statOf(join(top, path))?.size !== 0) || isFromFolder(path));
  const suspects = changes.filter(({ path }) => secretsIn(textToSearch(join(top, path))).length > 0);
  const secrets = [...changes.filter(isNewSecretFile), ...(await addingSecrets(repository, suspects))];
  const hasUsersSecret = usersSecretIn(repository, before);
  for (const change of changes) if (await hasUsersSecret(textToSearch(join(top, change.path)))) secrets.push(change);

  const since = known.length > 0 ? earlier?.since : before.head;
  const range = head ? ['--ignore-missing', head, ...(since ? [`^${since}`] : [])] : undefined;
  const files = unique([
    ...(known.length > 0 && range ? stillIn(changesIn(await log(repository, ...range)), known) : []),
    ...secrets.map((change) => exposed(change, 'secret')),
    ...changes.filter(wasIgnored).map((change) => exposed(change, 'ignored')),
  ]);
  const namesOf = (list: readonly Exposed[]): string => list.map(({ id, path }) => id + path).join();
  if (namesOf(files) !== namesOf(known)) recorder.emit({ type: 'exposed', workspace: name, files, since });
}

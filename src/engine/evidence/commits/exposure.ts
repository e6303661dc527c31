// Tracks secrets and user files that an agent has committed. They must leave the history before a landing or push.

import type { Job } from '../../../job/job.js';
import type { Exposed } from '../../../job/journal/events.js';
import type { Reporter } from '../../../job/journal/recorder.js';
import type { JobState } from '../../../job/journal/state.js';
import { isBlob } from '../../../system/git/entries.js';
import { changesIn } from '../../../system/git/history.js';
import type { Checkpoint } from '../checkpoints/checkpoint.js';
import type { FinishedStep } from '../guard/step.js';
import { isTickedPlan } from '../ticked-plan.js';
import type { Workspace } from '../workspace.js';

export interface ExposureContext {
  job: Job;
  workspace: Workspace;
  state: Pick<JobState, 'exposed'>;
  recorder: Pick<Reporter, 'emit'>;
}

/** Updates the list of exposed files after a step, whose commits may have added or removed some. */
export async function noteExposed(
  { job, workspace, state, recorder }: ExposureContext,
  { before, history }: Pick<FinishedStep, 'before' | 'history'>,
  { head, operation }: Checkpoint,
): Promise<void> {
  const { repository, name, screen, usersFiles } = workspace;
  const earlier = state.exposed.get(name);
  const known = earlier?.files ?? [];
  if (!repository || operation || (known.length === 0 && history.commits.length === 0)) return;

  const changes = changesIn(history.commits).filter(
    ({ path, from, to }) => isBlob(to) && !(from && isTickedPlan(job, workspace, path)),
  );
  const versions = changes.map(({ path, to }) => ({ path, id: to?.id ?? '' }));
  const users = await usersFiles.among(versions, repository, before);
  const since = known.length > 0 ? earlier?.since : (before.operation?.from ?? before.head);
  // `--first-parent` skips commits that a merge brought in, which the agent did not make.
  const range = ['--ignore-missing', head ?? '', ...(since ? [`^${since}`] : [])];
  const files = head ? await screen.exposedIn(repository, [...range, '--first-parent'], [...known, ...users]) : [];
  const namesOf = (list: readonly Exposed[]): string => list.map(({ id, path }) => id + path).join();
  if (namesOf(files) !== namesOf(known)) recorder.emit({ type: 'exposed', workspace: name, files, since });
}

import { join } from 'node:path';
import { statOf } from '../../../system/files.js';
import { listSome } from '../../../system/text.js';
import type { Checkpoint, LooseFile } from '../checkpoints/checkpoint.js';
import { filesWhere, isWork } from '../checkpoints/checkpoint.js';
import { isAlike } from '../checkpoints/read-files.js';
import { keepStash } from '../checkpoints/stash-copies.js';
import type { FinishedStep, RescueContext } from './step.js';

/** What changed after the agent's last sign of life may well be the user's, and is looked after as theirs. */
export async function claimLateWork(
  { workspace, recorder }: RescueContext,
  { label, before, agentGoneBy }: FinishedStep,
  after: Checkpoint,
): Promise<void> {
  if (agentGoneBy === undefined) return;
  const changed = filesWhere(
    after,
    (file, path) =>
      (file.owner === 'agent' || file.yours) && !isAlike(before.files.get(path) ?? { owner: 'user' }, file),
  );
  const isLate = (path: string): boolean => (statOf(join(workspace.top, path))?.ctimeMs ?? 0) > agentGoneBy;
  const late = changed.filter(([path]) => isLate(path));
  const tell = (files: [string, LooseFile][], whose: string): void => {
    const paths = files.flatMap(([path, file]) => (workspace.repository && isWork(file) ? path : []));
    if (paths.length > 0)
      recorder.report(
        `After the crash in ${label.toLowerCase()}, these uncommitted files were taken for ${whose}: ${listSome(paths, 20)}.`,
      );
  };
  tell(
    changed.filter(([path]) => !isLate(path)),
    "the agent's",
  );
  tell(late, 'yours, since they changed later');
  const wasFound = (path: string): LooseFile['wasFound'] =>
    before.files.get(path)?.owner === 'user' ? undefined : 'crash';
  await workspace.revise(
    new Map(late.map(([path]) => [path, { owner: 'user', yours: undefined, wasFound: wasFound(path) }])),
  );
  for (const stash of after.stashes) await keepStash(workspace.gitOf(stash), workspace.store.dir, stash);
  // The next checkpoint keeps the staged versions and the stashes of the user.
  await workspace.checkpoint();
}

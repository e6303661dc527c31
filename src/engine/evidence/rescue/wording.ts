import { join } from 'node:path';
import { MODES } from '../../../system/git/entries.js';
import { formatSize, listSome } from '../../../system/text.js';
import { NAMED_ONLY } from '../checkpoints/checkpoint.js';
import { KEEP_LIMITS } from '../checkpoints/keeper.js';
import type { Fate, Touched } from './fate.js';
import type { RescueContext } from './step.js';

export const SIZE_LIMIT_WORDS: string = `${formatSize(KEEP_LIMITS.file)} a file, ${formatSize(KEEP_LIMITS.ignoredFile)} if git ignores it, and ${formatSize(KEEP_LIMITS.inAll)} in all`;

const NAMED_SINGLY = 5;

export interface Outcome {
  label: string;
  judged: readonly (Touched & { fate: Fate })[];
  copiesDir: string;
}

export function reportFates(
  { recorder }: Pick<RescueContext, 'recorder'>,
  { label, judged, copiesDir }: Outcome,
): void {
  const those = (is: Fate['is']): Outcome['judged'] => judged.filter(({ fate }) => fate.is === is);
  const tell = (files: Outcome['judged'], sentence: (names: string) => string): void => {
    if (files.length > 0)
      recorder.report(
        sentence(
          listSome(
            files.map(({ path }) => path),
            20,
          ),
        ),
      );
  };
  tell(
    [...those('restored'), ...those('merged')],
    (names) => `${label} threw away uncommitted work of yours, which is back: ${names}.`,
  );
  tell(
    those('committed').filter(({ file }) => !('sweptIn' in file)),
    (names) => `${label} committed files with changes of yours: ${names}.`,
  );
  for (const { path, fate } of judged)
    if (fate.is === 'restored' && fate.displaces)
      recorder.report(`What ${label.toLowerCase()} wrote over your ${path} is in ${join(copiesDir, path)}.replaced.`);

  const moved = judged.flatMap(({ path, fate }) => (fate.is === 'moved' ? `${path} to ${fate.to}` : []));
  if (moved.length > 0) recorder.report(`${label} moved uncommitted work of yours: ${listSome(moved, 20)}.`);
  const copied = those('copied').filter(({ fate }) => !('isBuilt' in fate));
  if (copied.length > NAMED_SINGLY)
    tell(
      copied,
      (names) => `${label} overwrote or deleted uncommitted work of yours: ${names}. Copies are in ${copiesDir}.`,
    );
  else
    for (const { path } of copied)
      recorder.report(
        `${label} overwrote or deleted uncommitted work of yours in ${path}. A copy is in ${join(copiesDir, path)}.`,
      );

  const lost = (mode: string): Outcome['judged'] => those('lost').filter(({ file }) => file.now?.mode === mode);
  tell(
    lost(NAMED_ONLY.folder),
    (names) =>
      `${label} deleted folders that a checkpoint only names, since git ignores them or they hold packages: ${names}.`,
  );
  tell(
    lost(NAMED_ONLY.unkept),
    (names) =>
      `${label} changed or deleted files of yours that were past the size limit of a checkpoint, and cannot be brought back: ${names}.`,
  );
  for (const { path, file } of lost(MODES.repository))
    recorder.report(
      `${label} deleted or reset the repository ${path}, which you had at ${file.now?.id.slice(0, 7) || 'no commit'}. A checkpoint holds only its uncommitted files.`,
    );
}

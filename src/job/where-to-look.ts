// The short list of places that a person should read first.
import { readBlobs } from '../system/git/entries.js';
import type { Git } from '../system/git/git.js';
import { renamesSince } from '../system/git/history.js';
import { POINTER_KINDS, type Pointer } from './journal/pointer.js';
import type { JobState } from './journal/state.js';

const PLACE = /(?<![\w:/])((?:[\w.@-]+\/)*[\w@-][\w.@-]*\.\w+):(\d+)/;

function placeIn(text: string): Pick<Pointer, 'file' | 'line'> {
  const [, file, line] = PLACE.exec(text) ?? [];
  return file ? { file, line: Number(line) } : {};
}

/** Leaves out the phases that a person has approved, and all of a job that is merged. */
export function whereToLook(state: JobState): Pointer[] {
  const { pointers, proofs, reviews } = state;
  const all = [...(state.mergedInto ? [] : state.phases.keys())].flatMap((phase): Pointer[] => {
    const { proof, isApproved } = proofs.of(phase);
    if (isApproved) return [];
    const admitted = pointers.admissions.flatMap((said) => (said.phase === phase ? said.text : []));
    const fromWords = (kind: Pointer['kind'], texts: readonly string[]): Pointer[] =>
      [...new Set(texts)].map((text) => ({ kind, phase, text, ...placeIn(text) }));
    return [
      ...fromWords('undone', admitted.concat(pointers.leftToDo.get(phase) ?? [])),
      ...fromWords('review-note', reviews.of(phase).review?.notes ?? []),
      ...(pointers.inDiff.get(phase) ?? []),
      ...(proof?.requirements ?? []).flatMap(({ verdict, quote, why, code: [place = ''] }): Pointer | [] =>
        verdict === 'read'
          ? {
              kind: 'read',
              phase,
              text: why ? `${quote} (${why})` : quote,
              file: place || undefined,
              ...placeIn(place),
            }
          : [],
      ),
    ];
  });
  return all.sort((a, b) => POINTER_KINDS.indexOf(a.kind) - POINTER_KINDS.indexOf(b.kind));
}

/** Drops the pointers that later commits have settled, and gives the others their line numbers at `tip`. */
export async function followPointers(git: Git, tip: string, { pointers: { inDiff }, start }: JobState): Promise<void> {
  const renames = start?.head ? await renamesSince(git, start.head, tip) : new Map<string, string>();
  for (const pointer of [...inDiff.values()].flat()) pointer.file = renames.get(pointer.file ?? '') ?? pointer.file;
  const names = [...inDiff.values()].flat().map(({ file }) => `${tip}:${file}`);
  const files = await readBlobs(git, [...new Set(names)]);
  const today = (pointer: Pointer): Pointer[] => {
    const text = files.get(`${tip}:${pointer.file}`)?.toString();
    if (pointer.kind === 'missing-file') return text === undefined ? [pointer] : [];
    if (pointer.code === undefined) return [pointer];
    const distance = (line: number): number => Math.abs(line - (pointer.line ?? 0));
    const [line] = (text?.split('\n') ?? [])
      .flatMap((code, at) => (code.trim() === pointer.code ? at + 1 : []))
      .sort((a, b) => distance(a) - distance(b));
    return line ? [{ ...pointer, line }] : [];
  };
  for (const [phase, known] of inDiff) inDiff.set(phase, known.flatMap(today));
}

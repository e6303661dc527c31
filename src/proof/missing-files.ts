// The project may work in the user's checkout only because of files that no other checkout has.

import { join } from 'node:path';
import fs from 'fs-extra';
import { pathsWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import { isJobFile } from '../engine/evidence/guard/losses.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Ending } from '../job/journal/ending.js';
import { isByProduct } from '../system/file-kinds.js';
import { sizeOf } from '../system/files.js';
import { inScratchDir } from '../system/git/entries.js';
import type { Repository } from '../system/git/repository.js';
import { listUncommitted } from '../system/git/status.js';
import { isInside, posixRelative } from '../system/paths.js';
import { listSome } from '../system/text.js';
import { commandsOf, type Gate } from './gate.js';
import { isGreen } from './lab/test-run.js';
import type { ProofContext } from './subject.js';
import { runPart, type SuitePart } from './suite.js';

export type MissingContext = ProofContext & { workspaces: { checkout: Workspace } };

interface Extra {
  /** Relative to the job's folder. */
  path: string;
  isIgnored: boolean;
}

const MOST_COPIED_BYTES = 1e9;
const MOST_NARROWING_RUNS = 6;

const namesOf = (extras: readonly Extra[], most = 10): string =>
  listSome(
    extras.map(({ path }) => path),
    most,
  );

/** Returns an ending if a suite part that fails on the commit passes with files that only the user's checkout has. */
export async function missingForSuite(
  run: MissingContext,
  part: SuitePart,
  commit: string | undefined,
): Promise<Ending | undefined> {
  const { checkout } = run.workspaces;
  const passesWith = (extras: readonly Extra[]): Promise<boolean> =>
    inScratchDir(async (extraFiles) => {
      for (const { path } of extras) await fs.copy(join(checkout.dir, path), join(extraFiles, path)).catch(() => {});
      const occasion = { what: `with your ${namesOf(extras, 3)}` };
      return isGreen(await runPart(run, part, { commit, extraFiles, occasion }));
    });
  let needed = run.workspace.isOwn ? await filesOnlyInCheckout(run) : [];
  if (needed.length === 0 || !(await passesWith(needed))) return undefined;
  // Each run tries to do without half of what is left, and then without smaller shares.
  let [size, at] = [Math.ceil(needed.length / 2), 0];
  for (let runs = 0; runs < MOST_NARROWING_RUNS && needed.length > 1; runs++) {
    const fewer = needed.toSpliced(at, size);
    if (await passesWith(fewer)) [needed, size, at] = [fewer, Math.ceil(fewer.length / 2), 0];
    else if (at + size < needed.length) at += size;
    else if (size > 1) [size, at] = [Math.ceil(size / 2), 0];
    else break;
  }
  return lacking(`${part.gate.label} passes with files that only your checkout has`, needed);
}

/** Returns an ending if a gate names a file that the user has not committed, such as a test script. */
export async function missingForGates(run: MissingContext, gates: readonly Gate[]): Promise<Ending | undefined> {
  const { checkout } = run.workspaces;
  if (!run.workspace.isOwn) return undefined;
  const words = new Set(
    gates
      .flatMap(commandsOf)
      .flatMap((command) => command.split(/[\s;&|()<>"'=]+/).map((word) => word.replace(/^\.\//, ''))),
  );
  const named = pathsWhere(await checkout.current(), ({ base, now, isIgnored }) => now && !base && !isIgnored)
    .map((path) => posixRelative(checkout.dir, join(checkout.top, path)))
    .filter((path) => words.has(path) && !fs.existsSync(join(run.workspace.dir, path)));
  const extras = named.map((path) => ({ path, isIgnored: false }));
  return named.length > 0 ? lacking('A gate names files that only your checkout has', extras) : undefined;
}

function lacking(lead: string, extras: readonly Extra[]): Ending {
  const ignored = extras.filter(({ isIgnored }) => isIgnored);
  const untracked = extras.filter(({ isIgnored }) => !isIgnored);
  const fixes = [
    ignored.length > 0 && `Name ${namesOf(ignored)} in .worktreeinclude, or have --setup create the files.`,
    untracked.length > 0 && `Commit ${namesOf(untracked)}.`,
  ];
  return {
    reason: 'setup',
    message: `${lead}: ${namesOf(extras)}.`,
    fix: `${fixes.filter(Boolean).join(' ')} No turn was spent. To go on without those files, just run again.`,
  };
}

/** Lists files that only the user's checkout has, smallest first, up to the limit on copied bytes. */
async function filesOnlyInCheckout(run: MissingContext): Promise<Extra[]> {
  const { checkout } = run.workspaces;
  const { copies } = await run.lab.open(run);
  const flags = ['--ignored=matching', '--untracked-files=normal'];
  const sized = (await listUncommitted(checkout.repository as Repository, ...flags)).flatMap(({ code, path }) => {
    const whole = join(checkout.top, path);
    const isSpare =
      isJobFile(path) ||
      isByProduct(path) ||
      copies.has(path) ||
      !isInside(checkout.dir, whole) ||
      !fs.existsSync(whole);
    return isSpare ? [] : { path: posixRelative(checkout.dir, whole), isIgnored: code === '!!', size: sizeOf(whole) };
  });
  let room = MOST_COPIED_BYTES;
  return sized
    .sort((a, b) => a.size - b.size)
    .filter(({ size }) => {
      room -= size;
      return room >= 0;
    });
}

// Works out the checkpoints that format 1 never took, from the hashes and copies that it kept.

import { join } from 'node:path';
import { type Checkpoint, type LooseFile, NAMED_ONLY } from '../../engine/evidence/checkpoints/checkpoint.js';
import type { Workspace } from '../../engine/evidence/workspace.js';
import { CHECKOUT } from '../../engine/evidence/workspaces.js';
import { type Format1Facts, format1Print } from '../../job/migrate/format-1.js';
import type { Seal } from '../../job/seal/seal.js';
import { changesBetween, type Entry, MODES } from '../../system/git/entries.js';
import { hasObject } from '../../system/git/history.js';

/**
 * A first checkpoint treats every file as the user's. Files that are unchanged since the agent left them become the
 * agent's.
 */
export async function adoptAgentFiles(workspace: Workspace, left: ReadonlyMap<string, string>): Promise<void> {
  const agents = [...(await workspace.checkpoint()).files].filter(([path]) => {
    const whole = join(workspace.top, path);
    const print = left.get(workspace.name === CHECKOUT ? path : whole);
    return print !== undefined && print === format1Print(whole);
  });
  await workspace.setOwner(
    agents.map(([path]) => path),
    'agent',
  );
}

/** The workspace before a turn that was never closed, as far as the turn's seal tells. */
export async function checkpointBefore(
  workspace: Workspace,
  { seal, facts: { before, userFiles } }: { seal: Seal; facts: Format1Facts },
  time: number,
): Promise<Checkpoint> {
  workspace.scope.protect = () => seal.sealed.protect;
  const now = await workspace.checkpoint();
  const { repository } = workspace;
  const isKnown = repository && before.head && (await hasObject(repository, before.head));
  const inHead = new Map(
    (isKnown ? await changesBetween(repository, undefined, before.head) : []).map(({ path, to }) => [path, to]),
  );
  return workspace.adopt(async (store) => {
    const sealedCopy = async (path: string): Promise<Entry | undefined> => {
      const copy = seal.originals.get(join(workspace.top, path));
      return copy && { mode: Number(copy.mode) & 0o100 ? MODES.program : MODES.file, id: await store.add(copy.bytes) };
    };
    const files = new Map<string, LooseFile>();
    // Format 1 recorded ignored and nested files only if they were sealed, so the others are assumed to be unchanged.
    for (const [path, file] of now.files) {
      if (!file.isIgnored && !file.inside) continue;
      const copy = await sealedCopy(path);
      files.set(path, copy ? { ...file, now: copy, stamp: undefined } : file);
    }
    for (const [path, print] of Object.entries(before.loose)) {
      if (path.endsWith('/')) continue;
      const same = print === format1Print(join(workspace.top, path)) ? now.files.get(path) : undefined;
      const lost = print === 'absent' ? undefined : { mode: NAMED_ONLY.unkept, id: '' };
      const owner = userFiles?.includes(path) || !repository ? 'user' : 'agent';
      files.set(path, { ...same, base: inHead.get(path), now: same?.now ?? (await sealedCopy(path)) ?? lost, owner });
    }
    for (const [path, file] of now.files) if (path in now.inner || path.endsWith('/')) files.set(path, file);
    return { ...now, head: before.head, branch: before.branch, time, files, operation: undefined };
  });
}

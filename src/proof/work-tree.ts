// Uses the agent's work tree to run a failing gate a second time, and to find files that the commit lacks.

import { join } from 'node:path';
import { filesWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import { watchingWorkspace } from '../engine/turn/script.js';
import { isByProduct, isRebuildable } from '../system/file-kinds.js';
import { statOf } from '../system/files.js';
import type { Gate } from './gate.js';
import { type Occasion, recorded } from './lab/record.js';
import { runCommands } from './lab/run-commands.js';
import type { TestRun } from './lab/test-run.js';
import type { ProofContext } from './subject.js';

export function runInWorkTree(run: ProofContext, gate: Gate, occasion: Occasion, steps?: string[]): Promise<TestRun> {
  const { top, dir } = run.workspace;
  const execute = async (log: string): Promise<TestRun> => {
    const step = { label: gate.label, owner: 'by-product' } as const;
    const place = { top, dir, original: run.lab.original, log };
    return (await watchingWorkspace(run, step, () => runCommands(run, gate, place, steps))).result;
  };
  return run.lab.oneAtATime(() => recorded(run, gate, occasion, execute));
}

/** Lists the files that the work tree has and the commit lacks, split by whether an agent made them. */
export async function uncommittedFiles({
  workspace,
  state,
}: ProofContext): Promise<Record<'agents' | 'others', string[]>> {
  // A new checkpoint is needed, since the one that ended the turn did not look for assume-unchanged files.
  const checkpoint = await workspace.checkpoint();
  const isFromTurn = (path: string): boolean => {
    const time = Number(statOf(join(workspace.top, path))?.mtimeMs);
    return state.turnTimes.some(({ from, to }) => from <= time && time <= to + 1);
  };
  const extras = filesWhere(
    checkpoint,
    (file, path) => !workspace.scope.excludes(path) && !(isByProduct(path) && !file.base && file.owner !== 'agent'),
  );
  const isAgents = ([path, { owner, base, isHidden }]: (typeof extras)[number]): boolean =>
    (owner === 'agent' && (!!base || !isRebuildable(workspace.top, path))) ||
    (!!isHidden && isFromTurn(path)) ||
    (owner === 'by-product' && !!base);
  return {
    agents: extras.filter(isAgents).map(([path]) => path),
    others: extras.filter((extra) => !isAgents(extra)).map(([path]) => path),
  };
}

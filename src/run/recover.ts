import { basename } from 'node:path';
import { type Priced, withCost } from '../agents/prices.js';
import type { Checkpoint } from '../engine/evidence/checkpoints/checkpoint.js';
import { commitLeftovers } from '../engine/evidence/commits/commit-work.js';
import { guardFiles } from '../engine/evidence/guard/in-place.js';
import { restoreSealed, type Unsealed } from '../engine/turn/put-back.js';
import { type Evidence, examine, NO_EVIDENCE, settle } from '../engine/turn/settle.js';
import type { JobPlace } from '../job/job.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { OpenTurn } from '../job/journal/turns.js';
import { PHASE_FILES, WHOLE_JOB } from '../job/layout.js';
import type { Seal } from '../job/seal/seal.js';
import { HEARTBEAT_MS, type Seals } from '../job/seal/seals.js';
import { isDirectory, statOf } from '../system/files.js';
import { NO_HISTORY } from '../system/git/history.js';
import { isInside } from '../system/paths.js';
import type { Run } from './run.js';

/** A turn that a crashed run never closed. */
export interface CrashedTurn extends Unsealed {
  turn: OpenTurn;
  seal?: Seal;
  /** The time of the killed run's last event. `lastAlive` is its last sign of life in this turn. */
  lastSeen: number;
  lastAlive: number;
  agentGoneBy: number;
}

/**
 * Restores the sealed files. This comes before the job is read, since `job.toml` may be one of them. `accept` is
 * `--accept-edits`, and `wasAtWork` says that the killed run's agent was still running until this run ended it.
 */
export function unsealAfterCrash(
  job: JobPlace,
  seals: Seals,
  recorder: Recorder,
  { accept, wasAtWork }: { accept: boolean; wasAtWork: boolean },
): CrashedTurn[] {
  const lastSeen = Date.parse(recorder.state.lastEventAt ?? '');
  return [...recorder.state.openTurns.values()].map((turn) => {
    const seal = seals.recover(turn.turn);
    const lastAlive = Math.max(lastSeen, Math.min(Date.now(), (seals.lastBeat(turn.turn) ?? 0) + HEARTBEAT_MS));
    // The sign of life is written to disk, in case this run is killed too.
    if (wasAtWork) seals.beat(turn.turn);
    const beat = seals.lastBeat(turn.turn) ?? 0;
    // A tick is a sign of life too.
    const ticks = [...(seal?.originals.keys() ?? [])].flatMap((path) =>
      basename(path) === PHASE_FILES.checklist && seal?.hasChanged(path) ? (statOf(path)?.mtimeMs ?? 0) : [],
    );
    const agentGoneBy = wasAtWork ? Date.now() : Math.max(beat + HEARTBEAT_MS, lastSeen, ...ticks);
    const unsealed = seal ? restoreSealed(job, recorder, seal, accept) : { putBack: [], hasDeletedJob: false };
    const hasDeletedJob = unsealed.hasDeletedJob || seals.wasRevived;
    return { turn, seal, lastSeen, lastAlive, agentGoneBy, ...unsealed, hasDeletedJob };
  });
}

/** Finishes what the last run left: it settles the open turns, and retries a commit that git had refused. */
export async function recover(run: Run, crashed: readonly CrashedTurn[], accept: boolean): Promise<void> {
  const owed = run.state.lastTurn;
  const rewound = new Set<string>();
  for (const one of crashed) {
    const { turn, lastSeen, lastAlive } = one;
    const evidence = await evidenceOf(run, one, accept, rewound);
    run.recorder.emit({
      type: 'turn-end',
      turn: turn.turn,
      worker: turn.worker,
      phase: turn.phase,
      step: turn.step,
      durationMs: lastAlive - Date.parse(turn.time),
      // Parallel turns ran during the same time, so it is counted only once.
      unrecordedMs: one === crashed[0] ? Math.max(...crashed.map((each) => each.lastAlive)) - lastSeen : undefined,
      usage: await withCost(pricedAgentOf(turn), turn, run.settings.prices),
      failure: { kind: 'interrupted', message: 'The last run was killed during this turn.' },
      claim: {},
      lastWords: '',
      ...evidence,
    });
    run.seals.lift(turn.turn);
  }
  const wasInCheckout = ![WHOLE_JOB, owed?.phase ?? ''].some((name) => run.state.worktrees.has(name));
  const isOnItsBranch = async (): Promise<boolean> =>
    !run.state.branch || run.state.branch.name === (await run.workspace.current()).branch;
  if (crashed.length === 0 && owed?.commitRefusal && wasInCheckout && (await isOnItsBranch()))
    await commitLeftovers(run, { tasks: owed.ticked, phase: owed.phase });
}

async function evidenceOf(run: Run, crashed: CrashedTurn, accept: boolean, rewound: Set<string>): Promise<Evidence> {
  const { seal, turn } = crashed;
  if (!seal || !isDirectory(seal.sealed.workDir)) return NO_EVIDENCE;
  const there = await run.workerAt(seal.sealed.workDir);
  const { workspace } = there;
  const own = [...run.state.worktrees.values()].find(({ dir }) => isInside(dir, workspace.dir))?.branch;
  workspace.ownBranch ??= own ?? (run.state.branch?.inWorktree ? undefined : run.state.branch?.name);
  const before = (await workspace.load(seal.sealed.checkpoint)) ?? (await workspace.checkpoint());
  // Workers that shared a workspace are settled together, from the first worker's checkpoint.
  if (!rewound.has(workspace.name)) workspace.goBackTo(before);
  rewound.add(workspace.name);
  const ended = { ...crashed, seal, before, protectedAt: accept ? undefined : before, task: turn.task };
  return settle(there, ended, await workspace.during('agent', () => examine(there, ended)));
}

/** The name and model of a killed turn's agent, which are enough to look up its price. */
function pricedAgentOf({ agent, model }: OpenTurn): Priced {
  const [name = '', ...named] = agent.split(':');
  const chosen = named.join(':') || undefined;
  return { name, model: chosen, pricedAs: model ?? chosen };
}

/** The last run was killed during a gate or a hook, so changes since `before` may be that script's or the user's. */
export async function accountForCrashedScript(run: Run, before: Checkpoint): Promise<void> {
  const step = { label: 'A gate or a hook', owner: 'by-product', before, history: NO_HISTORY, agentGoneBy: 0 } as const;
  await guardFiles(run, { ...step, after: await run.workspace.checkpoint() });
}

import { basename } from 'node:path';
import type { Priced } from '../agents/prices.js';
import { withCost } from '../agents/prices.js';
import { commitLeftovers } from '../engine/evidence/commits/commit-work.js';
import { examine } from '../engine/turn/examine.js';
import type { Unsealed } from '../engine/turn/put-back.js';
import { restoreSealed } from '../engine/turn/put-back.js';
import type { Evidence, SettleContext } from '../engine/turn/settle.js';
import { NO_EVIDENCE, settle } from '../engine/turn/settle.js';
import type { JobPlace } from '../job/job.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { OpenTurn } from '../job/journal/turns.js';
import { PHASE_FILES, WHOLE_JOB } from '../job/layout.js';
import type { Seal } from '../job/seal/seal.js';
import { HEARTBEAT_MS, type Seals } from '../job/seal/seals.js';
import type { Settings } from '../job/settings/setting-table.js';
import { isDirectory, statOf } from '../system/files.js';
import { isInside } from '../system/paths.js';

/** A turn that a crashed run never closed. */
export interface CrashedTurn extends Unsealed {
  turn: OpenTurn;
  seal?: Seal;
  /** The time of the killed run's last event. `lastAlive` is its last sign of life in this turn. */
  lastSeen: number;
  lastAlive: number;
  agentGoneBy: number;
}

export interface Unsealing {
  job: JobPlace;
  seals: Seals;
  recorder: Recorder;
  /** `--accept-edits`. */
  accept: boolean;
  /** The killed run's agent was still running until this run ended it. */
  wasAtWork: boolean;
}

/** Restores the sealed files. This comes before the job is read, since `job.toml` may be one of them. */
export function unsealAfterCrash({ job, seals, recorder, accept, wasAtWork }: Unsealing): CrashedTurn[] {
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
    return {
      turn,
      seal,
      lastSeen,
      lastAlive,
      agentGoneBy,
      ...unsealed,
      hasDeletedJob: unsealed.hasDeletedJob || seals.wasRevived,
    };
  });
}

export interface RecoveryContext extends SettleContext {
  settings: SettleContext['settings'] & Pick<Settings, 'prices'>;
  seals: Pick<Seals, 'lift'>;
  workerAt(dir: string): Promise<this>;
}

/** Finishes what the last run left: it settles the open turns, and retries a commit that git had refused. */
export async function recover(run: RecoveryContext, crashed: readonly CrashedTurn[], accept: boolean): Promise<void> {
  const owed = run.state.lastTurn;
  const rewound = new Set<string>();
  for (const one of crashed) {
    const { turn, lastSeen, lastAlive } = one;
    const evidence = await evidenceOf(run, one, { accept, rewound });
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

async function evidenceOf(
  run: RecoveryContext,
  crashed: CrashedTurn,
  { accept, rewound }: { accept: boolean; rewound: Set<string> },
): Promise<Evidence> {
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
  return { name, model: named.join(':') || undefined, pricedAs: model ?? (named.join(':') || undefined) };
}

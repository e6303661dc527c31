import { join } from 'node:path';
import fs from 'fs-extra';
import { commitLeftovers, commitMessage } from '../engine/evidence/ownership.js';
import { restoreSealed } from '../engine/evidence/restore.js';
import type { Run, TurnFacts, TurnSeal } from '../engine/run.js';
import { NO_EVIDENCE, settle } from '../engine/turn/settle.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { OpenTurn } from '../job/journal/state.js';
import type { SealStore } from '../job/seal/seal-store.js';
import { isDirectory, unlessMissing } from '../system/files.js';
import { listSome } from '../system/text.js';

/** An agent that has lost its runner dies on its next write; one that is gone cannot have worked longer than this. */
const ORPHAN_LIFE_MS = 10 * 60_000;

/** A turn that a crashed run never closed. */
export interface CrashedTurn {
  turn: OpenTurn;
  seal?: TurnSeal;
  putBack: string[];
  lastSeen: number;
}

/** Restores the sealed files. This comes before the job is read, since `job.toml` may be one of them. */
export function unsealAfterCrash(seals: SealStore<TurnFacts>, recorder: Recorder, accept: boolean): CrashedTurn[] {
  const lastSeen = Date.parse(recorder.state.lastEventAt ?? '');
  return [...recorder.state.openTurns.values()].map((turn) => {
    const seal = seals.recover(turn.turn);
    return { turn, seal, lastSeen, putBack: seal ? restoreSealed(seal, recorder, accept) : [] };
  });
}

/** Closes the books of the last run: its open turns, and a commit that it still owed. */
export async function recover(run: Run, crashed: readonly CrashedTurn[], agentWasAlive: boolean): Promise<void> {
  const owed = run.state.lastTurn;
  for (const { turn, seal, putBack, lastSeen } of crashed) {
    const lane = seal && isDirectory(seal.manifest.workDir) && (await run.forkAt(seal.manifest.workDir));
    if (lane) await divideFiles(lane, seal, agentWasAlive ? Number.POSITIVE_INFINITY : lastSeen + ORPHAN_LIFE_MS);
    const evidence = lane ? await settle(lane, seal, putBack) : NO_EVIDENCE;
    run.emit({
      type: 'turn-end',
      turn: turn.turn,
      worker: turn.worker,
      phase: turn.phase,
      step: turn.step,
      durationMs: lastSeen - Date.parse(turn.time),
      usage: turn.usage,
      failure: { kind: 'interrupted', message: 'The last run was killed during this turn.' },
      claim: {},
      lastWords: '',
      ...evidence,
    });
    run.seals.lift(turn.turn);
  }
  if (crashed.length === 0 && owed?.commitRefusal) await commitLeftovers(run, owed.phase, commitMessage(owed.ticked));
}

/** What changed after the agent must have gone is the user's. The rest is a guess, so it is named. */
async function divideFiles(run: Run, { manifest: { facts, turn } }: TurnSeal, agentGoneBy: number): Promise<void> {
  const modified = (path: string): number =>
    unlessMissing(() => fs.lstatSync(join(run.workspace.top, path)))?.mtimeMs ?? 0;
  const paths = run.workspace.repository ? Object.keys((await run.look()).loose) : [];
  facts.userFiles.push(...paths.filter((path) => modified(path) > agentGoneBy));
  const adopted = paths.filter((path) => !(path in facts.before.loose) && !facts.userFiles.includes(path));
  if (adopted.length > 0)
    run.recorder.report(
      `After the crash in turn ${turn}, these uncommitted files were taken for the agent's: ${listSome(adopted)}.`,
    );
}

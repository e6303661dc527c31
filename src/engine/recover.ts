import { join } from 'node:path';
import fs from 'fs-extra';
import type { Seal } from '../job/seal.js';
import type { OpenTurn } from '../job/state.js';
import { unlessMissing } from '../system/files.js';
import { listSome } from '../system/text.js';
import { commitLeftovers, commitMessage } from './ownership.js';
import type { Recorder } from './recorder.js';
import { restoreSealed } from './restore.js';
import type { Run, TurnFacts } from './run.js';
import { NO_EVIDENCE, settle } from './settle.js';

/** An agent that has lost its runner dies on its next write; one that is gone cannot have worked longer than this. */
const ORPHAN_LIFE_MS = 10 * 60_000;

/** A turn that a crashed run never closed. */
export interface CrashedTurn {
  turn: OpenTurn;
  facts?: TurnFacts;
  putBack: string[];
  lastSeen: number;
}

/** Restores the sealed files. This comes before the job is read, since `job.toml` may be one of them. */
export function unsealAfterCrash(seal: Seal<TurnFacts>, recorder: Recorder, accept: boolean): CrashedTurn[] {
  const lastSeen = Date.parse(recorder.state.lastEventAt ?? '');
  return [...recorder.state.openTurns.values()].map((turn) => {
    const facts = seal.recover(turn.turn);
    return { turn, facts, lastSeen, putBack: facts ? restoreSealed(seal, recorder, turn.turn, accept) : [] };
  });
}

/** Closes the books of the last run: its open turns, and a commit that it still owed. */
export async function recover(run: Run, crashed: readonly CrashedTurn[], agentWasAlive: boolean): Promise<void> {
  const owed = run.state.lastTurn;
  for (const { turn, facts, putBack, lastSeen } of crashed) {
    const later = facts && !agentWasAlive ? await changedAfter(run, lastSeen + ORPHAN_LIFE_MS) : [];
    const adopted = facts
      ? Object.keys((await run.look()).loose).filter((path) => !(path in facts.before.loose) && !later.includes(path))
      : [];
    if (adopted.length > 0 && run.workspace.repository) {
      run.recorder.report(
        `After the crash in turn ${turn.turn}, these uncommitted files were taken for the agent's: ${listSome(adopted)}.`,
      );
    }
    const evidence = facts
      ? await settle(run, { ...facts, userFiles: [...facts.userFiles, ...later] }, putBack)
      : NO_EVIDENCE;
    run.emit({
      type: 'turn-end',
      turn: turn.turn,
      worker: turn.worker,
      phase: turn.phase,
      durationMs: lastSeen - Date.parse(turn.time),
      usage: turn.usage,
      failure: { kind: 'interrupted', message: 'The last run was killed during this turn.' },
      claim: {},
      lastWords: '',
      ...evidence,
    });
  }
  if (crashed.length === 0 && owed?.commitRefusal) await commitLeftovers(run, owed.phase, commitMessage(owed.ticked));
}

async function changedAfter(run: Run, time: number): Promise<string[]> {
  const modified = (path: string): number =>
    unlessMissing(() => fs.lstatSync(join(run.workspace.top, path)))?.mtimeMs ?? 0;
  return Object.keys((await run.look()).loose).filter((path) => modified(path) > time);
}

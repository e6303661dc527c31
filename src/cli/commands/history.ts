// What a job has done: `report`, `logs` and `diff`.

import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { diffOfTurns, type PastTurn, pastTurns, type TurnsDiff } from '../../engine/evidence/turn-diff.js';
import { isRunning } from '../../job/control/steer.js';
import type { Job } from '../../job/job.js';
import { JournalReader } from '../../job/journal/journal.js';
import { JobState } from '../../job/journal/state.js';
import { withLineCounts } from '../../job/line-counts.js';
import { loadJob } from '../../job/load.js';
import { overviewOf } from '../../job/overview.js';
import { stateOnGitHub } from '../../run/follow-pull-request.js';
import { UserError } from '../../system/errors.js';
import { isDirectory } from '../../system/files.js';
import { withOwnCommand } from '../../system/process/shell.js';
import { didYouMean, listSome } from '../../system/text.js';
import { jsonView, plainView } from '../../views/plain.js';
import { reportOf } from '../../views/report.js';
import { continueCommand } from '../../views/run-command.js';
import { bold, type Line, print, printJson } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

export const report: Handler<{ json?: boolean }> = async ([wanted], { json }, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const state = await stateOnGitHub(job);
  const overview = overviewOf(job, state);
  // A report gets passed around, and a webhook's address is a secret.
  const command = continueCommand(job.dir, job.root, state, ['notify']);
  if (json) printJson(await withLineCounts(overview, job.root));
  else process.stdout.write(withOwnCommand(await reportOf(overview, job.root, command), context.shellDir));
};

const POLL_MS = 150;

export const logs: Handler<{ follow?: boolean; json?: boolean }> = async ([wanted], { follow, json }, context) => {
  const { dir, root, name } = await pickJob(wanted, context);
  const view = json ? jsonView : plainView({ root, verbose: context.verbose });
  const state = new JobState();
  const journal = new JournalReader(dir, (event) => {
    state.apply(event);
    view.show(event);
  });
  journal.read();
  if (!state.run && !json) print(`${name} has not run yet.`);
  const hasMoreToCome = (): boolean => (state.run ? isRunning(state) : isDirectory(dir));
  while (follow && hasMoreToCome() && process.stdout.writable) {
    await sleep(POLL_MS);
    journal.read();
  }
};

interface DiffOptions {
  turn?: string;
  phase?: string;
  stat?: boolean;
}

function chosen(job: Job, turns: readonly PastTurn[], { turn, phase }: DiffOptions): PastTurn[] {
  if (turn !== undefined && phase !== undefined)
    throw new UserError('--turn and --phase cannot go together.', 'Give one of them.');
  if (turn !== undefined) {
    const found = turns.filter((past) => String(past.turn) === turn);
    if (found.length > 0) return found;
    const last = Math.max(0, ...turns.map((past) => past.turn));
    throw new UserError(
      `${job.name} has no finished turn ${turn}.`,
      last > 0 ? `Give a number from 1 to ${last}.` : 'It has had no turn yet.',
    );
  }
  const names = [...new Set([...job.phases.map(({ name }) => name), ...turns.map((past) => past.phase)])];
  if (phase !== undefined && !names.includes(phase))
    throw new UserError(
      `${job.name} has no phase named "${phase}".`,
      didYouMean(phase, names) ?? `It has: ${listSome(names)}.`,
    );
  return turns.filter((past) => phase === undefined || past.phase === phase);
}

function diffLine(text: string): Line {
  if (/^(diff |commit |--- |\+\+\+ )/.test(text)) return bold(text);
  return { text, tone: ({ '+': 'good', '-': 'bad', '@': 'dim' } as const)[text.charAt(0)] };
}

export const diff: Handler<DiffOptions> = async ([wanted], options, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const turns = chosen(job, pastTurns(job.dir), options);
  // Phases that ran side by side began from different commits, so each has a diff of its own.
  const phases = [...new Set(turns.map(({ phase }) => phase))];
  let isEmpty = true;
  const flags = [options.stat ? '--stat' : process.stdout.isTTY ? '--patch' : '--binary'];
  const turnsOf = (phase: string): PastTurn[] => turns.filter((past) => past.phase === phase);
  // Most of the time goes on starting git, so a few phases are read at once. Each is printed as soon as it is next.
  const limit = pLimit(4);
  const diffs = phases.map((phase) => limit(() => diffOfTurns(job, turnsOf(phase), flags)));
  void Promise.allSettled(diffs);
  for (const [at, phase] of phases.entries()) {
    const { patch, isFromCommits } = await (diffs[at] as Promise<TurnsDiff>);
    if (isFromCommits && patch)
      console.error(`The checkpoints of ${phase} are gone, so this shows only what was committed.`);
    if (!patch) continue;
    const text = phases.length > 1 ? `# ${phase}\n${patch}` : patch;
    // A file or a pipe gets the exact bytes, so that `git apply` accepts them. A terminal gets no control codes from a
    // model.
    if (process.stdout.isTTY) print(text.trimEnd().split('\n').map(diffLine));
    else process.stdout.write(text);
    isEmpty = false;
  }
  if (isEmpty) console.error('Nothing changed.');
};

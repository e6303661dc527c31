import pLimit from 'p-limit';
import { diffOfTurns, type PastTurn, pastTurns, type TurnsDiff } from '../../engine/evidence/turn-diff.js';
import type { Job } from '../../job/job.js';
import { loadJob } from '../../job/load.js';
import { UserError } from '../../system/errors.js';
import { didYouMean, listSome } from '../../system/text.js';
import { type Line, print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';

interface Options {
  turn?: string;
  phase?: string;
  stat?: boolean;
}

function chosen(job: Job, turns: readonly PastTurn[], { turn, phase }: Options): PastTurn[] {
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

function toneOf(text: string): Line['tone'] {
  if (/^(diff |commit |--- |\+\+\+ )/.test(text)) return 'bold';
  return ({ '+': 'good', '-': 'bad', '@': 'dim' } as const)[text.charAt(0)];
}

const diff: Handler<Options> = async ([wanted], options, context) => {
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
    if (process.stdout.isTTY)
      print(
        text
          .trimEnd()
          .split('\n')
          .map((line) => ({ text: line, tone: toneOf(line) })),
      );
    else process.stdout.write(text);
    isEmpty = false;
  }
  if (isEmpty) console.error('Nothing changed.');
  return undefined;
};

export default diff;

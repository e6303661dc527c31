import { type HeldBack, madeProgress, type TurnEnd } from '../../job/journal/events.js';
import { hasSecretName, isByProduct } from '../../system/file-kinds.js';
import { listSome } from '../../system/text.js';
import { type Checkpoint, isWork, type Owner, pathsWhere } from '../evidence/checkpoints/checkpoint.js';

/** A correction for the next prompt: the name of a template in `guidance/`, and its data. */
export interface Guidance {
  template: string;
  data?: object;
}

export interface GuidanceFacts {
  /** The job's last turn, in whichever phase or run. */
  last?: TurnEnd;
  phase: string;
  workLeft: boolean;
  /** The prompt has a failed check for the turn to repair. */
  isRed?: boolean;
  /** How many consecutive turns have made no progress, as counted for `--max-stalls`. */
  stalls: number;
  /** Missing for a read-only turn. */
  checkpoint?: Checkpoint;
  /** The prompt alone defines the work, so the agent is not reminded of commits. */
  isOpenEnded?: boolean;
  heldBack: readonly HeldBack[];
}

const STALLS_BEFORE_NUDGE = 2;

const isNeverCommitted = (path: string): boolean => path.endsWith('/') || hasSecretName(path) || isByProduct(path);

export function guidanceFor(facts: GuidanceFacts): Guidance[] {
  const { last, phase, workLeft, isRed, stalls, checkpoint, isOpenEnded, heldBack } = facts;
  const owned = (owner: Owner): string[] =>
    checkpoint ? pathsWhere(checkpoint, (file) => file.owner === owner && isWork(file)) : [];
  const held = new Set(heldBack.flatMap(({ path, why }) => (why === 'no-commit' ? [] : path)));
  const agentFiles = isOpenEnded ? [] : owned('agent').filter((path) => !held.has(path) && !isNeverCommitted(path));
  const userFiles = owned('user');
  const here = last?.phase === phase ? last : undefined;
  const failure = here?.failure;
  const unticked = here?.ticked.length === 0 ? here.commits.slice(-5) : [];
  const notes: Record<string, object | false | undefined> = {
    'put-back': last && last.putBack.length > 0 && { files: listSome(last.putBack) },
    rescued: last?.rescued && { files: listSome(last.rescued, 20) },
    'tasks-restored': last && last.restoredTasks.length > 0 && { tasks: last.restoredTasks.slice(0, 10) },
    'cut-short': failure && { message: failure.message, commits: unticked },
    'commit-refused': here?.commitRefusal !== undefined && workLeft && { output: here.commitRefusal },
    uncommitted: agentFiles.length > 0 && { files: listSome(agentFiles, 20) },
    unfinished: here?.claim.exit === false &&
      !workLeft &&
      !isOpenEnded &&
      !isRed && { said: here.claim.left ?? here.lastWords.slice(-600) },
    'partly-done': here?.claim.left !== undefined && workLeft && { left: here.claim.left },
    'exit-refused': here?.claim.exit === true && workLeft && {},
    question: here?.claim.asked && !madeProgress(here) && { question: here.lastWords.slice(-600) },
    stall: stalls >= STALLS_BEFORE_NUDGE && { turns: stalls },
    'user-files': userFiles.length > 0 && { files: listSome(userFiles, 20) },
  };
  return Object.entries(notes).flatMap(([template, data]) => (data ? { template, data } : []));
}

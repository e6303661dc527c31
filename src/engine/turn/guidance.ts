import { madeProgress, type TurnEnd } from '../../job/journal/events.js';
import { listSome } from '../../system/text.js';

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
  /** Those that count towards --max-stalls. */
  stalls: number;
  agentFiles: string[];
  userFiles: string[];
}

const STALLS_BEFORE_NUDGE = 2;

export function guidanceFor({ last, phase, workLeft, stalls, agentFiles, userFiles }: GuidanceFacts): Guidance[] {
  const here = last?.phase === phase ? last : undefined;
  const failure = here?.failure;
  const unticked = here?.ticked.length === 0 ? here.commits.slice(-5) : [];
  const notes: Record<string, object | false | undefined> = {
    'put-back': last && last.putBack.length > 0 && { files: listSome(last.putBack) },
    'tasks-restored': last && last.restoredTasks.length > 0 && { tasks: last.restoredTasks.slice(0, 10) },
    'cut-short': failure && { message: failure.message, commits: unticked },
    'commit-refused': here?.commitRefusal !== undefined && workLeft && { output: here.commitRefusal },
    uncommitted: agentFiles.length > 0 && { files: listSome(agentFiles, 20) },
    'exit-refused': here?.claim.exit === true && workLeft && {},
    question: here?.claim.asked && !madeProgress(here) && { question: here.lastWords.slice(-600) },
    stall: stalls >= STALLS_BEFORE_NUDGE && { turns: stalls },
    'user-files': userFiles.length > 0 && { files: listSome(userFiles, 20) },
  };
  return Object.entries(notes).flatMap(([template, data]) => (data ? { template, data } : []));
}

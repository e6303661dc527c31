import { join } from 'node:path';
import type { Workspace } from '../engine/evidence/workspace.js';
import { AgentAvailability } from '../engine/loop/availability.js';
import { Shares } from '../engine/loop/budget.js';
import type { OtherMachines } from '../engine/loop/other-machines.js';
import { Steering } from '../engine/loop/steering.js';
import { variables } from '../engine/turn/environment.js';
import type { Lock } from '../job/control/lock.js';
import type { Job, JobPlace } from '../job/job.js';
import { type Ending, endingOf } from '../job/journal/ending.js';
import type { EventSink, Part } from '../job/journal/events.js';
import type { JobState } from '../job/journal/state.js';
import type { BudgetUse } from '../job/journal/usage.js';
import { JOB_FILE, projectSettingsFiles } from '../job/layout.js';
import { loadJob } from '../job/load.js';
import type { Overview } from '../job/overview.js';
import type { Remembered } from '../job/settings/remembered.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { inlineAgentIn, namesAgent, resolveSettings } from '../job/settings/settings.js';
import { templatesFor } from '../job/templates.js';
import type { Mode, ModeContext } from '../modes/mode.js';
import { Lab } from '../proof/lab/lab.js';
import { systemClock } from '../system/clock.js';
import { readTextIfPresent } from '../system/files.js';

export interface RunOptions {
  job: JobPlace;
  flags?: WrittenSettings;
  /** Flags for this run alone. They win over `flags` and are not recorded, so no later run repeats them. */
  passingFlags?: WrittenSettings;
  /** Ignore the settings files and the environment. */
  onlyFlags?: boolean;
  /** Replaces the mode of the job's kind. */
  mode?: Mode;
  acceptEdits?: boolean;
  part?: Part;
  /** Other machines work on the job too. */
  otherMachines?: OtherMachines;
  /** The job's place in a series of jobs that share one budget and one ending. */
  series?: { elsewhere: BudgetUse; isFollowed: boolean; after?: string; remembered?: Remembered };
  /** The folder of held-out tests. It is not a setting, because settings are written where an agent can read them. */
  holdout?: string;
  /** Redo a discussion from that round on. */
  fromRound?: number;
  /** Answer the queued messages, and do nothing else. */
  onlyMessages?: boolean;
  /** Settle what a killed run left, and do nothing else. */
  onlyRecovery?: boolean;
  /** Rebase and prove a finished job's accepted work so that it can land, with no agent. */
  onlyLanding?: boolean;
  /** Reuse the last run's flags, as is always done for `onlyMessages`. */
  asBefore?: boolean;
  /** Forget the kept sessions. */
  fresh?: boolean;
  onEvent?: EventSink;
  signal?: AbortSignal;
  /** Writes the body of a pull request. */
  reportOf?(overview: Overview): Promise<string>;
}

export interface Outcome extends Ending {
  exitCode: number;
  overview: Overview;
  state: JobState;
  /** The job had been finished before, and nothing was run. */
  alreadyDone: boolean;
}

/** One process working on a job, as one of its workers sees it. Lower layers each declare the part that they use. */
export interface Run extends ModeContext {
  flags: WrittenSettings;
  lock: Lock;
  /** Ends the run, and any turn that is under way. */
  stop(ending: Ending): void;
}

type Opened = 'job' | 'flags' | 'part' | 'recorder' | 'workspaces' | 'lock' | 'seals' | 'copiesDir' | 'signal' | 'stop';

export function createRun(parts: Pick<Run, Opened>, { onlyFlags, otherMachines }: RunOptions): Run {
  const { job, flags, recorder, workspaces, signal } = parts;
  const load = (read: Job): Pick<Run, 'job' | 'settings'> => ({
    job: asFlagged(read, flags),
    settings: resolveSettings({ root: job.root, flags, onlyFlags, job: read.settings }),
  });
  let loaded = load(job);
  let loadedText: string | undefined;
  const shared = {
    ...parts,
    otherMachines,
    clock: systemClock,
    state: recorder.state,
    render: templatesFor(job.root),
    shares: new Shares(),
    lab: new Lab(workspaces.checkout, loaded.settings),
    refresh(): void {
      // While a turn runs, the settings files are sealed, and an edit of them is not the user's.
      if (recorder.state.openTurns.size > 0) return;
      const text = [join(job.dir, JOB_FILE), ...projectSettingsFiles(job.root)].map(readTextIfPresent).join('\0');
      if (text !== loadedText) loaded = load(loadJob(job));
      loadedText = text;
    },
  };
  const workerIn = (workspace: Workspace): Run => {
    workspace.scope.protect = () => loaded.settings.protect;
    const worker: Run = {
      ...shared,
      workspace,
      variables: {},
      notes: new Map(),
      get job() {
        return loaded.job;
      },
      get settings() {
        return loaded.settings;
      },
      get availability() {
        return availability;
      },
      get steering() {
        return steering;
      },
      get interruption() {
        return signal.aborted ? endingOf(signal) : undefined;
      },
      anotherWorker: () => workerIn(workspace),
      workerAt: async (dir) => (dir === workspace.dir ? worker : workerIn(workspaces.at(dir))),
      environment(more) {
        const fixed = { WORKDIR: workspace.dir, RUN_ID: recorder.runId, JOB_DIR: job.dir };
        return variables({ ...fixed, LABEL: loaded.settings.label, ...worker.variables, ...more });
      },
    };
    return worker;
  };
  const run = workerIn(workspaces.checkout);
  const availability: AgentAvailability = new AgentAvailability(run);
  const steering: Steering = new Steering(run);
  return run;
}

/** `--agent-cmd` or `--agent-acp` takes every round of a discussion, unless some rounds already name that agent. */
export function asFlagged(job: Job, flags: WrittenSettings): Job {
  const agent = inlineAgentIn(flags);
  if (!agent || job.rounds.some((round) => namesAgent(round.agent, agent))) return job;
  return { ...job, rounds: job.rounds.map((round) => ({ ...round, agent })) };
}

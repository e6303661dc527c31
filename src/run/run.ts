import { join } from 'node:path';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Workspaces } from '../engine/evidence/workspaces.js';
import { AgentAvailability } from '../engine/loop/availability.js';
import type { OtherMachines } from '../engine/loop/other-machines.js';
import { Shares } from '../engine/loop/shares.js';
import { Steering } from '../engine/loop/steering.js';
import type { Variables } from '../engine/turn/environment.js';
import { variables } from '../engine/turn/environment.js';
import type { Guidance } from '../engine/turn/guidance.js';
import type { Lock } from '../job/control/lock.js';
import type { Job } from '../job/job.js';
import type { Ending } from '../job/journal/ending.js';
import { endingOf } from '../job/journal/ending.js';
import type { Part } from '../job/journal/events.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { JOB_FILE, projectSettingsFiles } from '../job/layout.js';
import { loadJob } from '../job/load.js';
import type { Seals } from '../job/seal/seals.js';
import type { Settings, WrittenSettings } from '../job/settings/setting-table.js';
import { inlineAgentIn, namesAgent, resolveSettings } from '../job/settings/settings.js';
import type { Render } from '../job/templates.js';
import { templatesFor } from '../job/templates.js';
import type { ModeContext } from '../modes/mode.js';
import { Lab } from '../proof/lab/lab.js';
import type { Clock } from '../system/clock.js';
import { readTextIfPresent } from '../system/files.js';

export interface RunParts {
  job: Job;
  flags: WrittenSettings;
  onlyFlags?: boolean;
  part: Part;
  otherMachines?: OtherMachines;
  recorder: Recorder;
  workspaces: Workspaces;
  lock: Lock;
  seals: Seals;
  copiesDir: string;
  clock: Clock;
  signal: AbortSignal;
}

/** The state that all the workers of a run share. */
interface Shared {
  job: Job;
  settings: Settings;
  jobText?: string;
  availability?: AgentAvailability;
  shares?: Shares;
  steering?: Steering;
  lab?: Lab;
}

/** One process working on a job, as one of its workers sees it. Lower layers each declare the part that they use. */
export class Run implements ModeContext {
  readonly recorder: Recorder;
  readonly state: JobState;
  readonly workspaces: Workspaces;
  readonly lock: Lock;
  readonly seals: Seals;
  readonly copiesDir: string;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly flags: WrittenSettings;
  readonly render: Render;
  readonly availability: AgentAvailability;
  readonly shares: Shares;
  readonly steering: Steering;
  readonly lab: Lab;
  variables: Variables = {};
  readonly notes = new Map<string, Guidance>();

  constructor(
    private readonly parts: RunParts,
    readonly workspace: Workspace = parts.workspaces.checkout,
    private readonly shared: Shared = {
      job: asFlagged(parts.job, parts.flags),
      settings: settingsOf(parts.job, parts),
    },
  ) {
    ({ recorder: this.recorder, workspaces: this.workspaces, lock: this.lock, seals: this.seals } = parts);
    ({ copiesDir: this.copiesDir, clock: this.clock, signal: this.signal, flags: this.flags } = parts);
    this.state = parts.recorder.state;
    this.render = templatesFor(parts.job.root);
    shared.availability ??= new AgentAvailability(this);
    this.availability = shared.availability;
    shared.shares ??= new Shares();
    this.shares = shared.shares;
    shared.steering ??= new Steering(this);
    this.steering = shared.steering;
    shared.lab ??= new Lab(parts.workspaces.checkout);
    this.lab = shared.lab;
    workspace.scope.protect = () => shared.settings.protect;
  }

  get job(): Job {
    return this.shared.job;
  }

  get part(): Part {
    return this.parts.part;
  }

  get otherMachines(): OtherMachines | undefined {
    return this.parts.otherMachines;
  }

  get settings(): Settings {
    return this.shared.settings;
  }

  get interruption(): Ending | undefined {
    return this.signal.aborted ? endingOf(this.signal) : undefined;
  }

  anotherWorker(workspace: Workspace = this.workspace): this {
    return new Run(this.parts, workspace, this.shared) as this;
  }

  async workerAt(dir: string): Promise<this> {
    return dir === this.workspace.dir ? this : this.anotherWorker(this.workspaces.at(dir));
  }

  refresh(): void {
    // While a turn runs, the settings files are sealed, and an edit of them is not the user's.
    if (this.state.openTurns.size > 0) return;
    const jobText = [join(this.job.dir, JOB_FILE), ...projectSettingsFiles(this.job.root)]
      .map(readTextIfPresent)
      .join('\0');
    if (jobText === this.shared.jobText) return;
    const job = asFlagged(loadJob(this.job), this.flags);
    Object.assign(this.shared, { jobText, job, settings: settingsOf(job, this.parts) });
  }

  environment(more: Variables): Record<string, string> {
    const fixed = {
      WORKDIR: this.workspace.dir,
      RUN_ID: this.recorder.runId,
      JOB_DIR: this.job.dir,
      LABEL: this.settings.label,
    };
    return variables({ ...fixed, ...this.variables, ...more });
  }
}

function settingsOf({ root, settings }: Job, { flags, onlyFlags }: RunParts): Settings {
  return resolveSettings({ root, flags, onlyFlags, job: settings });
}

/** `--agent-cmd` or `--agent-acp` takes every round of a discussion, unless some rounds already name that agent. */
export function asFlagged(job: Job, flags: WrittenSettings): Job {
  const agent = inlineAgentIn(flags);
  if (!agent || job.rounds.some((round) => namesAgent(round.agent, agent))) return job;
  return { ...job, rounds: job.rounds.map((round) => ({ ...round, agent })) };
}

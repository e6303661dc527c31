import { join } from 'node:path';
import type { Lock } from '../job/control/lock.js';
import { type Job, loadJob } from '../job/job.js';
import { type Ending, endingOf } from '../job/journal/ending.js';
import type { EventBody } from '../job/journal/events.js';
import type { Recorder } from '../job/journal/recorder.js';
import type { JobState } from '../job/journal/state.js';
import { JOB_FILE, projectSettingsFiles } from '../job/layout.js';
import type { Seal } from '../job/seal/seal.js';
import type { SealStore } from '../job/seal/seal-store.js';
import type { Settings, WrittenSettings } from '../job/settings/setting-table.js';
import { resolveSettings } from '../job/settings/settings.js';
import { type Render, templatesFor } from '../job/templates.js';
import type { Clock } from '../system/clock.js';
import { readTextIfPresent } from '../system/files.js';
import { type Snapshot, Workspace } from '../system/workspace.js';
import { Roster } from './loop/roster.js';
import { Steering } from './loop/steering.js';
import type { Guidance } from './turn/guidance.js';

/** What is known before a turn, and needed to judge it. */
export interface TurnFacts {
  phase: string;
  before: Snapshot;
  /** Uncommitted files that no turn left as they are. */
  userFiles: string[];
}

export type TurnSeal = Seal<TurnFacts>;

/** Environment variables, without their `RALPHSS_`. */
type Variables = Record<string, string | number | undefined>;

export interface RunParts {
  job: Job;
  flags: WrittenSettings;
  onlyFlags?: boolean;
  recorder: Recorder;
  workspace: Workspace;
  lock: Lock;
  seals: SealStore<TurnFacts>;
  clock: Clock;
  signal: AbortSignal;
}

/** Too short for a person to save a file in. */
const SNAPSHOT_GOOD_FOR_MS = 100;

/** What all the lanes of a run have in common. */
interface Shared {
  job: Job;
  settings: Settings;
  jobText?: string;
  roster?: Roster;
  steering?: Steering;
}

/** One process working on a job: what the engine and the modes share. Each worker has a lane, made by `fork`. */
export class Run {
  readonly recorder: Recorder;
  readonly state: JobState;
  readonly workspace: Workspace;
  readonly lock: Lock;
  readonly seals: SealStore<TurnFacts>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly render: Render;
  readonly roster: Roster;
  readonly steering: Steering;
  /** The gate commands that have passed on one tree. */
  passed: { tree: string; units: Set<string> } = { tree: '', units: new Set() };
  /** Those of the latest iteration, which its steps and gates get too. */
  variables: Variables = {};
  /** For the next prompt, by sender. */
  readonly notes = new Map<string, Guidance>();
  private seen: { at: number; snapshot: Snapshot } | undefined;

  constructor(
    private readonly parts: RunParts,
    private readonly shared: Shared = { job: parts.job, settings: settingsOf(parts.job, parts) },
  ) {
    this.recorder = parts.recorder;
    this.state = parts.recorder.state;
    this.workspace = parts.workspace;
    this.lock = parts.lock;
    this.seals = parts.seals;
    this.clock = parts.clock;
    this.signal = parts.signal;
    this.render = templatesFor(parts.job.root);
    shared.roster ??= new Roster(this);
    this.roster = shared.roster;
    shared.steering ??= new Steering(this);
    this.steering = shared.steering;
  }

  get job(): Job {
    return this.shared.job;
  }

  get settings(): Settings {
    return this.shared.settings;
  }

  get flags(): WrittenSettings {
    return this.parts.flags;
  }

  fork(workspace: Workspace = this.workspace): Run {
    return new Run({ ...this.parts, workspace }, this.shared);
  }

  /** A lane in a worktree, which is ours alone. */
  async forkAt(dir: string): Promise<Run> {
    return dir === this.workspace.dir ? this : this.fork(await Workspace.open(dir, () => false));
  }

  /** How the journal names a file of this workspace. */
  keyOf(path: string): string {
    return this.workspace.dir === this.job.root ? path : join(this.workspace.top, path);
  }

  /** Like `Promise.all`, but a fault in one lane never leaves the others running unwatched. */
  async together<T>(lanes: readonly Promise<T>[]): Promise<T[]> {
    await Promise.allSettled(lanes);
    return Promise.all(lanes);
  }

  /** The ending, once the run has been told to stop. */
  get interruption(): Ending | undefined {
    return this.signal.aborted ? endingOf(this.signal) : undefined;
  }

  emit(event: EventBody): void {
    this.recorder.emit(event);
  }

  /** Takes up the user's edits to `job.toml` and `ralphss.toml`. */
  refresh(): void {
    // While any turn runs, they are sealed and an edit is not the user's.
    if (this.state.openTurns.size > 0) return;
    const jobText = [join(this.job.dir, JOB_FILE), ...projectSettingsFiles(this.job.root)]
      .map(readTextIfPresent)
      .join('\0');
    if (jobText === this.shared.jobText) return;
    const job = loadJob(this.job);
    Object.assign(this.shared, { jobText, job, settings: settingsOf(job, this.parts) });
  }

  /** Looks at the tree. Call it after anything that may have changed a file. */
  async look(): Promise<Snapshot> {
    const snapshot = await this.workspace.snapshot();
    this.seen = { at: performance.now(), snapshot };
    return snapshot;
  }

  /** The tree, without asking git again if it was looked at a moment ago. */
  async tree(): Promise<Snapshot> {
    return this.seen && performance.now() - this.seen.at < SNAPSHOT_GOOD_FOR_MS ? this.seen.snapshot : this.look();
  }

  /** The `RALPHSS_*` variables for an agent or a gate. */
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

/** Each also goes by Juggle's name, so that prompts written for it work. */
export function variables(values: Variables): Record<string, string> {
  const set = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    set.flatMap(([name, value]) => ['RALPHSS', 'JUGGLE'].map((tool) => [`${tool}_${name}`, String(value)])),
  );
}

import { join } from 'node:path';
import { type Ending, endingOf } from '../job/ending.js';
import type { EventBody } from '../job/events.js';
import { type Job, loadJob } from '../job/job.js';
import { JOB_FILE } from '../job/layout.js';
import type { Lock } from '../job/lock.js';
import type { Seal } from '../job/seal.js';
import type { Settings, WrittenSettings } from '../job/setting-table.js';
import { resolveSettings } from '../job/settings.js';
import type { JobState } from '../job/state.js';
import { type Render, templatesFor } from '../job/templates.js';
import type { Clock } from '../system/clock.js';
import { readTextIfPresent } from '../system/files.js';
import type { Snapshot, Workspace } from '../system/workspace.js';
import type { Recorder } from './recorder.js';
import { Roster } from './roster.js';

/** What is known before a turn, and needed to judge it. */
export interface TurnFacts {
  before: Snapshot;
  /** Uncommitted files that no turn left as they are. */
  userFiles: string[];
}

/** Environment variables, without their `RALPHSS_`. */
type Variables = Record<string, string | number | undefined>;

export interface RunParts {
  job: Job;
  flags: WrittenSettings;
  recorder: Recorder;
  workspace: Workspace;
  lock: Lock;
  seal: Seal<TurnFacts>;
  clock: Clock;
  signal: AbortSignal;
}

/** Too short for a person to save a file in. */
const SNAPSHOT_GOOD_FOR_MS = 100;

/** One process working on a job: what the engine and the modes share. */
export class Run {
  job: Job;
  settings: Settings;
  readonly recorder: Recorder;
  readonly state: JobState;
  readonly workspace: Workspace;
  readonly lock: Lock;
  readonly seal: Seal<TurnFacts>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly render: Render;
  readonly roster: Roster = new Roster(this);
  /** The gate commands that have passed on one tree. */
  passed: { tree: string; units: Set<string> } = { tree: '', units: new Set() };
  /** The variables of the latest turn, which a gate after it gets too. */
  lastTurnVariables: Variables = {};
  private readonly flags: WrittenSettings;
  private jobText: string | undefined;
  private seen: { at: number; snapshot: Snapshot } | undefined;

  constructor(parts: RunParts) {
    this.job = parts.job;
    this.flags = parts.flags;
    this.recorder = parts.recorder;
    this.state = parts.recorder.state;
    this.workspace = parts.workspace;
    this.lock = parts.lock;
    this.seal = parts.seal;
    this.clock = parts.clock;
    this.signal = parts.signal;
    this.render = templatesFor(parts.job.root);
    this.settings = this.resolveSettings();
  }

  /** The ending, once the run has been told to stop. */
  get interruption(): Ending | undefined {
    return this.signal.aborted ? endingOf(this.signal) : undefined;
  }

  emit(event: EventBody): void {
    this.recorder.emit(event);
  }

  /** Takes up the user's edits to `job.toml`. */
  refresh(): void {
    const text = readTextIfPresent(join(this.job.dir, JOB_FILE));
    if (text === this.jobText) return;
    this.jobText = text;
    this.job = loadJob(this.job);
    this.settings = this.resolveSettings();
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
    return variables({ WORKDIR: this.workspace.dir, RUN_ID: this.recorder.runId, JOB_DIR: this.job.dir, ...more });
  }

  private resolveSettings(): Settings {
    return resolveSettings({ root: this.job.root, flags: this.flags, job: this.job.settings });
  }
}

export function variables(values: Variables): Record<string, string> {
  const set = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(set.map(([name, value]) => [`RALPHSS_${name}`, String(value)]));
}

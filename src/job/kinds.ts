// All that differs between kinds of job. `--help` and the page load it too, so it imports little.
import { groupOf, type SettingName, type SettingSpec, type WrittenSettings } from './settings/setting-table.js';

/** As `job.toml` stores them. `loop` is a plan job, `disc` is a discussion, and `prompt` is a prompt loop. */
export const JOB_KINDS = ['loop', 'disc', 'prompt', 'queue', 'pipeline'] as const;
export type JobKind = (typeof JOB_KINDS)[number];

export interface KindTraits {
  /** The folder of `src/modes/` that runs the job. */
  mode: 'plan' | 'discussion' | 'prompt' | 'queue';
  /** The folder of `.ralphss/` that holds the job. */
  shelf: 'loop' | 'disc';
  /** What the job's `job.toml` must list. */
  madeOf?: 'phases' | 'rounds' | 'steps';
  /** The job's turns change the project. Only such a job has hooks, a branch, kept sessions and turns for messages. */
  writes: boolean;
  /** Each phase has a gate, and the runner commits what the agent leaves. */
  hasGates: boolean;
  /** Each iteration has a main turn, apart from the turns of its steps. */
  hasOwnTurn: boolean;
  /** Tasks arrive from outside, one at a time, so the job is never finished. */
  takesTasks: boolean;
  /** Once the job has reached its goal, only a changed check makes it loop again. */
  loopsToGoal: boolean;
  /** What the job's progress is counted in. */
  unit: 'tasks' | 'rounds';
  /** The settings, by name or by group, that have no effect on this kind of job. */
  unused: readonly (SettingName | SettingSpec['group'])[];
  /** The defaults that differ from those of the settings table. */
  defaults?: WrittenSettings;
}

const PLANS_ONLY = ['review', 'reviewRounds', 'parallel', 'onBlocked', 'approvePhases'] as const;
const USUAL = {
  shelf: 'loop',
  writes: true,
  hasGates: false,
  hasOwnTurn: true,
  takesTasks: false,
  loopsToGoal: false,
  unit: 'tasks',
} as const;
const PROMPT: KindTraits = {
  ...USUAL,
  mode: 'prompt',
  loopsToGoal: true,
  unused: [...PLANS_ONLY, 'Queue'],
  defaults: { 'max-iterations': 20 },
};

const KINDS: Record<JobKind, KindTraits> = {
  loop: {
    ...USUAL,
    mode: 'plan',
    madeOf: 'phases',
    hasGates: true,
    unused: ['Loop', 'watch', 'serve', 'token', 'workers', 'once'],
    defaults: { context: 'warm' },
  },
  prompt: PROMPT,
  pipeline: { ...PROMPT, madeOf: 'steps', hasOwnTurn: false },
  queue: {
    ...USUAL,
    mode: 'queue',
    takesTasks: true,
    unused: [...PLANS_ONLY, 'completion', 'stopWhen', 'prd', 'keepTasks'],
    defaults: { 'max-iterations': 0, 'max-stalls': 0 },
  },
  disc: {
    ...USUAL,
    mode: 'discussion',
    shelf: 'disc',
    madeOf: 'rounds',
    writes: false,
    unit: 'rounds',
    unused: [
      'agent',
      'model',
      'context',
      'maxContext',
      'keepContext',
      'Proof',
      'Hooks',
      'Loop',
      'Queue',
      'parallel',
      'setup',
      'branch',
      'worktree',
      'pr',
      'commit',
      'onBlocked',
      'approvePhases',
    ],
  },
};

export const traitsOf = ({ kind }: { kind: JobKind }): KindTraits => KINDS[kind];

export function appliesTo(kind: JobKind, name: SettingName): boolean {
  return !KINDS[kind].unused.includes(name) && !KINDS[kind].unused.includes(groupOf(name));
}

import type { WrittenSettings } from '../job/settings/setting-table.js';

/** Lines count from 1, and are 0 where the format has none. */
export interface PlanTask {
  text: string;
  /** The markdown under the task's first line. */
  details: string;
  done: boolean;
  optional: boolean;
  /** Only a person can do the task. */
  forPerson?: boolean;
  /** The subheading that the task stands under. */
  group?: string;
  line: number;
}

export interface Check {
  command: string;
  line: number;
  /** The check comes from a `Verify:` line, so it becomes a gate even if it looks wrong. */
  isStated?: boolean;
  /** Why the command does not become a gate. */
  reason?: string;
}

export interface Checks {
  checks: Check[];
  /** The commands that were seen and did not become gates. */
  leftOut: Check[];
}

export interface PlanPhase extends Checks {
  /** `phase-N`, by position. */
  name: string;
  title: string;
  line: number;
  /** The phase's markdown, without the tasks. */
  text: string;
  tasks: PlanTask[];
  /** What must be true when the phase is done. */
  criteria: string[];
  /** Steps that are left to a person. */
  manualSteps: string[];
  dependsOn: string[];
}

/** What became of one part of the source. */
export interface Section {
  line: number;
  title: string;
  role: 'phase' | 'task' | 'check' | 'manual' | 'context' | 'left-out';
  /** The phase that this section is, or belongs to. */
  phase?: string;
}

/** Lines of the plan that the agent never sees. */
export interface Omission {
  lines: [first: number, last: number];
  /** The first words of those lines. */
  text: string;
  why: string;
}

/** Where the reading may be wrong. */
export interface Doubt {
  line: number;
  /** Names the line, and the flag or the edit that settles the doubt. */
  message: string;
  /** The `--phases-at` value that would give the other reading. */
  phasesAt?: string;
}

export interface Plan extends Checks {
  /** The name of the format that the plan was read as. */
  format: string;
  /**
   * `exact` is for a plain plan or another tool's file. Other text is `rough`, until a `model` or --phases-at
   * (`by-hand`) settles it.
   */
  reading: 'exact' | 'rough' | 'model' | 'by-hand';
  sections: Section[];
  omissions: Omission[];
  doubts: Doubt[];
  title: string;
  /** The markdown outside the phases. */
  context: string;
  settings: WrittenSettings;
  branchName?: string;
  phases: PlanPhase[];
  /** What no command proves, and a person should look at. */
  manualChecks: string[];
  /** Says which headings were taken for the phases. */
  phasesAt: string;
  warnings: string[];
}

/** A phase as a reader gives it. Its `checks` still include those that have a reason to be left out. */
export type PhaseSketch = Partial<PlanPhase> & Omit<PlanPhase, 'name' | 'criteria' | 'manualSteps' | 'leftOut'>;

/** A plan as a reader gives it. `parsePlan` fills in what is missing, and screens the checks. */
export type Sketch = Partial<Omit<Plan, 'phases'>> &
  Pick<Plan, 'title' | 'context' | 'phasesAt'> & { phases: PhaseSketch[] };

export const doubtAt = (line: number, message: string): Doubt => ({ line, message: `Line ${line}: ${message}` });
export const phaseName = (place: number): string => `phase-${place + 1}`;
export const byLine = (a: { line: number }, b: { line: number }): number => a.line - b.line;

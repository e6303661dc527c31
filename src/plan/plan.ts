import type { WrittenSettings } from '../job/settings/setting-table.js';

/** Lines count from 1, and are 0 where the format has none. */
export interface PlanTask {
  text: string;
  /** The markdown that belongs to it. */
  details: string;
  done: boolean;
  optional: boolean;
  /** Only a person can do it. */
  forPerson?: boolean;
  /** The subheading that it stands under. */
  group?: string;
  line: number;
}

export interface Check {
  command: string;
  line: number;
  /** It comes from a `Verify:` line, so it is a gate even if it looks wrong. */
  isStated?: boolean;
}

/** A command that was seen and did not become a gate. */
interface LeftOut extends Check {
  reason: string;
}

export interface Checks {
  checks: Check[];
  leftOut: LeftOut[];
}

export interface PlanPhase extends Checks {
  /** `phase-N`, by position. */
  name: string;
  title: string;
  line: number;
  /** Its own markdown, less the tasks. */
  text: string;
  tasks: PlanTask[];
  /** What must hold when it is done. */
  criteria: string[];
  /** Steps that are a person's. */
  manualSteps: string[];
  dependsOn: string[];
}

/** What became of one part of the source. */
export interface Section {
  line: number;
  title: string;
  role: 'phase' | 'task' | 'check' | 'manual' | 'context';
  /** The phase that it is, or is part of. */
  phase?: string;
}

/** Lines that no turn is given. */
export interface Omission {
  lines: [first: number, last: number];
  /** Their first words. */
  text: string;
  why: string;
}

/** Where the reading may be wrong. */
export interface Doubt {
  line: number;
  /** With the line, and the flag or the edit that settles it. */
  message: string;
  /** The `--phases-at` that would read it the other way. */
  phasesAt?: string;
}

export interface Plan extends Checks {
  /** The name of the format that it was read as. */
  format: string;
  /** `exact` is a plain plan or another tool's file. `rough` is any other text, until a model or `--phases-at` settles it. */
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

export const doubtAt = (line: number, message: string): Doubt => ({ line, message: `Line ${line}: ${message}` });
export const phaseName = (place: number): string => `phase-${place + 1}`;
export const byLine = (a: { line: number }, b: { line: number }): number => a.line - b.line;

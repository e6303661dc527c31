import type { JobKind } from './kinds.js';
import type { PhaseFiles, RoundFiles } from './layout.js';
import type { Layer } from './settings/settings.js';
import type { PromptPart, Step } from './steps.js';

export interface Phase extends PhaseFiles {
  name: string;
  title: string;
  dependsOn: string[];
  /** False for a gate that a later phase makes obsolete, which the final check then leaves out. */
  recheck: boolean;
  /** The gate's result without the phase's work. It is `green` for a refactoring. */
  expect?: 'red' | 'green';
  agent?: string;
  /**
   * The name that the phase's place in the plan would give it, if an update has moved it. Empty if the plan lacks it.
   */
  fromPlan?: string;
  /** Another runner finished the phase. It gets no turns, and the final check proves it. */
  passedBefore?: boolean;
}

export interface Round extends RoundFiles {
  name: string;
  title: string;
  agent: string;
  /** The letter by which the other speakers know this round's agent. */
  speaker: string;
  /** The round starts together with the previous round, and so does not see that round's answer. */
  blind: boolean;
}

export interface JobPlace {
  dir: string;
  name: string;
  /** The project: where agents and gates run. */
  root: string;
}

export interface Job extends JobPlace {
  kind: JobKind;
  title: string;
  /** The file that the job was made from: its path from the root, and the hash of its text then. */
  source?: { path: string; hash: string };
  settings: Layer;
  /** The branch that a PRD asks for. */
  branchName?: string;
  /** The plan's own checks, run on the final tree. */
  checks: string[];
  /** What only a person can check. */
  manualChecks: string[];
  /** The default for phases that have no `expect`, and the expectation for a prompt loop's check. */
  expect?: Phase['expect'];
  phases: Phase[];
  /** The prompt of a prompt loop or a queue. */
  prompt: PromptPart[];
  steps: Step[];
  /** The rounds of a discussion. */
  rounds: Round[];
  /** The discussion ends with a plan too. */
  writePlan: boolean;
}

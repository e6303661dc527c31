// The inputs and the output of an experiment.

import type { StepContext } from '../engine/context.js';
import type { Red } from '../engine/loop/goal.js';
import type { Phase } from '../job/job.js';
import type { Finding } from '../job/journal/proof.js';
import type { Gate } from './gate.js';
import type { Lab } from './lab/lab.js';
import type { Work } from './work.js';

export type ProofContext = StepContext & { lab: Lab };

export interface Subject {
  gate: Gate;
  /** The phase that the work belongs to, if the job has a plan. */
  phase?: Phase;
  /** Missing for a run that does not count as the gate's result. */
  purpose?: 'phase' | 'final';
  /** The commit at which the work began. Missing before the project's first commit. */
  base?: string;
  commit?: string;
  work: Work;
  /** The agent's work tree is not at this commit, so only the commit itself can be tested. */
  isOfCommit?: boolean;
  /** This is the job's last proof, so output from earlier builds is deleted first. */
  isFromNothing?: boolean;
}

export interface Outcome {
  finding: Finding;
  /** A failure that the building agent has to repair. */
  red?: Red;
}

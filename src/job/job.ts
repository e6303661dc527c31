// What a job is: the keys of `job.toml`, and the `Job` that `load.ts` makes of them.
import { z } from 'zod';
import { JOB_KINDS } from './kinds.js';
import type { PhaseFiles, RoundFiles } from './layout.js';
import type { Layer } from './settings/settings.js';
import { promptPartSchema, type Step, stepSchema } from './steps.js';

const texts = z.array(z.string()).default([]);
const folderName = z.string().regex(/^(?!\.)[^/\\]+$/, 'must be the name of a folder');
const expectation = z.enum(['red', 'green']).optional();

export const phaseSchema = z.strictObject({
  name: folderName,
  agent: z.string().optional(),
  title: z.string().default(''),
  'depends-on': z.array(z.string()).optional(),
  'from-plan': z.string().optional(),
  /** False for a gate that a later phase makes obsolete, which the final check then leaves out. */
  recheck: z.boolean().default(true),
  /** The gate's result without the phase's work. It is `green` for a refactoring. */
  expect: expectation,
});

export const roundSchema = z.strictObject({
  name: folderName,
  title: z.string().default(''),
  agent: z.string(),
  /** The letter by which the other speakers know this round's agent. */
  speaker: z.string(),
  /** The round starts together with the previous round, and so does not see that round's answer. */
  blind: z.boolean().default(false),
});

/** The file also has its `format`. Any other key is a setting. */
export const jobSchema = z.object({
  kind: z.enum(JOB_KINDS),
  title: z.string().default(''),
  /** The file that the job was made from: its path from the root, and the hash of its text then. */
  source: z.strictObject({ path: z.string(), hash: z.string() }).optional(),
  'branch-name': z.string().optional(),
  /** The default for phases that have no `expect`, and the expectation for a prompt loop's check. */
  expect: expectation,
  /** The plan's own checks, run on the final tree. */
  checks: texts,
  'manual-checks': texts,
  phases: z.array(phaseSchema).default([]),
  rounds: z.array(roundSchema).default([]),
  /** The prompt of a prompt loop or a queue. */
  prompt: z.array(promptPartSchema).default([]),
  steps: z.array(stepSchema).default([]),
  'write-plan': z.boolean().default(false),
});
export type JobFile = z.infer<typeof jobSchema>;

export interface Phase extends PhaseFiles, Omit<JobFile['phases'][number], 'depends-on' | 'from-plan'> {
  dependsOn: string[];
  /** The name that its place in the plan would give the phase, if an update has moved it. Empty if the plan lacks it. */
  fromPlan?: string;
  /** Another runner finished the phase. It gets no turns, and the final check proves it. */
  passedBefore?: boolean;
}

export type Round = JobFile['rounds'][number] & RoundFiles;

export interface JobPlace {
  dir: string;
  name: string;
  /** The project: where agents and gates run. */
  root: string;
}

export interface Job extends JobPlace, Pick<JobFile, 'kind' | 'title' | 'source' | 'expect' | 'checks' | 'prompt'> {
  settings: Layer;
  /** The branch that a PRD asks for. */
  branchName?: string;
  /** What only a person can check. */
  manualChecks: string[];
  phases: Phase[];
  steps: Step[];
  /** The rounds of a discussion. */
  rounds: Round[];
  /** The discussion ends with a plan too. */
  writePlan: boolean;
}

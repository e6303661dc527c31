// The inputs of the experiments.

import { join, resolve } from 'node:path';
import { testCommands } from '../ecosystems/registry.js';
import type { StepContext } from '../engine/context.js';
import type { Phase } from '../job/job.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Render } from '../job/templates.js';
import { hasObject } from '../system/git/history.js';
import { posixRelative } from '../system/paths.js';
import { commandsOf, type Gate } from './gate.js';
import type { Lab, LabContext } from './lab/lab.js';
import { readWork, type Work } from './work.js';

export type ProofContext = LabContext &
  StepContext & {
    settings: Pick<Settings, 'proof' | 'tests' | 'verify' | 'strict' | 'commit' | 'review' | 'reviewRounds'>;
    lab: Lab;
    render: Render;
  };

export interface Subject {
  gate: Gate;
  /** The phase that the work belongs to, if the job has a plan. */
  phase?: Phase;
  purpose: 'phase' | 'final';
  /** The commit at which the work began. Missing before the project's first commit. */
  base?: string;
  commit?: string;
  work: Work;
  /** The agent's work tree is not at this commit, so only the commit itself can be tested. */
  isOfCommit?: boolean;
  /** This is the job's last proof, so output from earlier builds is deleted first. */
  isFromNothing?: boolean;
}

/** Returns undefined if there is no repository, or if git no longer has the base. */
export async function workBetween(
  { workspace, job, settings }: ProofContext,
  { base, commit, gate }: Pick<Subject, 'base' | 'commit' | 'gate'>,
): Promise<Work | undefined> {
  const { repository } = workspace;
  if (!repository || (base && !(await hasObject(repository, base)))) return undefined;
  const plan = job.source && resolve(workspace.dir, job.source.path);
  return readWork(repository, {
    base,
    commit,
    folder: posixRelative(workspace.top, workspace.dir),
    commands: [...commandsOf(gate), ...(await testCommands(workspace.dir))],
    patterns: settings.tests,
    isNoWork: (path) => workspace.scope.excludes(path) || join(workspace.top, path) === plan,
  });
}

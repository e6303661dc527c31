// What the experiments are given.

import { join, resolve } from 'node:path';
import { testCommands } from '../ecosystems/registry.js';
import type { ScriptContext } from '../engine/turn/script.js';
import type { Phase } from '../job/job.js';
import type { Settings } from '../job/settings/setting-table.js';
import type { Render } from '../job/templates.js';
import { hasObject } from '../system/git/history.js';
import { posixRelative } from '../system/paths.js';
import { commandsOf, type Gate } from './gate.js';
import type { Lab, LabContext } from './lab/lab.js';
import { readWork, type Work } from './work.js';

export type ProofContext = LabContext &
  ScriptContext & {
    settings: Pick<Settings, 'proof' | 'tests' | 'verify' | 'strict' | 'commit' | 'review' | 'reviewRounds'>;
    lab: Lab;
    render: Render;
  };

export interface Subject {
  gate: Gate;
  /** The plan's phase whose work it is. */
  phase?: Phase;
  purpose: 'phase' | 'final';
  /** Where the work began. Missing before the first commit. */
  base?: string;
  commit?: string;
  work: Work;
  /** The work tree is not the builder's at that commit, so it can tell nothing. */
  isOfCommit?: boolean;
  /** It is the job's last proof, for which no earlier build is kept. */
  isFromNothing?: boolean;
}

/** Nothing where git cannot tell. */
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

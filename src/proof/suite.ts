// The whole suite: the test command of each project that concerns the job.

import { posix } from 'node:path';
import { SUITE } from '../job/journal/events.js';
import { type Gate, gateKey, unitsOf } from './gate.js';
import type { LabRequest } from './lab/lab.js';
import type { Project } from './lab/projects.js';
import type { TestRun } from './lab/test-run.js';
import type { ProofContext } from './subject.js';

export interface SuitePart extends Gate {
  project: Project;
}

export async function suiteAt(run: ProofContext, commit: string | undefined): Promise<SuitePart[]> {
  const projects = commit ? await run.lab.projectsAt(run, commit) : [];
  return projects.flatMap((project) => {
    if (!project.isInSuite) return [];
    const where = project.folder === '.' ? '' : ` in ${project.folder}`;
    const label = `The whole suite (\`${project.test}\`${where})`;
    return { ...project.gateFor(project.test ?? ''), name: SUITE, label, project };
  });
}

/** Finds the suite part that runs exactly the same commands as the gate. */
export const partThatIs = (suite: readonly SuitePart[], gate: Gate): SuitePart | undefined =>
  suite.find((part) => gateKey(part) === gateKey(gate));

/** Finds a suite part whose command is among the gate's commands. */
export const partWithin = (suite: readonly SuitePart[], gate: Gate): SuitePart | undefined =>
  suite.find((part) => unitsOf(gate).includes(unitsOf(part)[0] ?? ''));

export async function runSuite(run: ProofContext, request: Omit<LabRequest, 'gate'>): Promise<TestRun[]> {
  const results: TestRun[] = [];
  for (const gate of await suiteAt(run, request.commit)) results.push(await run.lab.run(run, { ...request, gate }));
  return results;
}

/** Runs a suite part on a commit from before the work. If that fails, the part's steps run one by one from then on. */
export async function baselineOf(run: ProofContext, gate: SuitePart, commit: string | undefined): Promise<TestRun> {
  const result = await run.lab.run(run, { gate, commit, purpose: 'baseline' });
  if (result.isGreen || result.timedOut || !gate.project.steps || run.lab.splitSuites.has(gateKey(gate))) return result;
  run.lab.splitSuites.add(gateKey(gate));
  return baselineOf(run, gate, commit);
}

export async function baselinesAt(run: ProofContext, commit: string | undefined): Promise<TestRun[]> {
  const results: TestRun[] = [];
  for (const part of await suiteAt(run, commit)) results.push(await baselineOf(run, part, commit));
  return results;
}

/** Returns gates that run only the given test files, or none if some file's runner cannot do that. */
export function gatesForFiles(suite: readonly SuitePart[], files: readonly string[]): Gate[] {
  const left = new Set(files);
  const gates = suite.flatMap(({ project }) => {
    const own = [...left].filter((path) => !posix.relative(project.folder, path).startsWith('..'));
    const command = own.length > 0 && project.testOnly?.(own.map((path) => posix.relative(project.folder, path)));
    if (!command) return [];
    for (const path of own) left.delete(path);
    return { ...project.gateFor(command), name: SUITE, label: 'The changed tests' };
  });
  return left.size === 0 ? gates : [];
}

// The whole suite: the test command of each project that concerns the job.

import { posix } from 'node:path';
import { SUITE } from '../job/journal/events.js';
import { type Gate, gateKey, unitsOf } from './gate.js';
import { gateIn, type LabRequest } from './lab/lab.js';
import type { Project } from './lab/projects.js';
import { isGreen, type TestRun } from './lab/test-run.js';
import type { ProofContext } from './subject.js';

export interface SuitePart {
  project: Project;
  gate: Gate;
}

export async function suiteAt(run: ProofContext, commit: string | undefined): Promise<SuitePart[]> {
  const projects = commit ? await run.lab.projectsAt(run, commit) : [];
  return projects.flatMap((project) => {
    if (!project.isInSuite) return [];
    const where = project.folder === '.' ? '' : ` in ${project.folder}`;
    const label = `The whole suite (\`${project.test}\`${where})`;
    return { project, gate: { ...gateIn(run.workspace, project, project.test ?? ''), name: SUITE, label } };
  });
}

export const isSamePart = (a: SuitePart, b: SuitePart): boolean => gateKey(a.gate) === gateKey(b.gate);

/** Finds the suite part that runs exactly the same commands as the gate. */
export const partThatIs = (suite: readonly SuitePart[], gate: Gate): SuitePart | undefined =>
  suite.find((part) => gateKey(part.gate) === gateKey(gate));

/** Finds a suite part whose command is among the gate's commands. */
export const partWithin = (suite: readonly SuitePart[], gate: Gate): SuitePart | undefined =>
  suite.find((part) => unitsOf(gate).includes(unitsOf(part.gate)[0] ?? ''));

export function runPart(
  run: ProofContext,
  { gate }: SuitePart,
  request: Omit<LabRequest, 'gate'> & { gate?: Gate },
): Promise<TestRun> {
  return run.lab.run(run, { gate, isSplit: run.lab.splitSuites.has(gateKey(gate)) || undefined, ...request });
}

/** Runs a suite part on a commit from before the work. If that fails, the part's steps run one by one from then on. */
export async function baselineOf(run: ProofContext, part: SuitePart, commit: string | undefined): Promise<TestRun> {
  const request = { commit, occasion: { purpose: 'baseline' } } as const;
  const result = await runPart(run, part, request);
  const key = gateKey(part.gate);
  if (isGreen(result) || result.timedOut || !part.project.steps || run.lab.splitSuites.has(key)) return result;
  run.lab.splitSuites.add(key);
  return runPart(run, part, request);
}

/** Returns gates that run only the given test files, or undefined if some file's runner cannot do that. */
export function gatesForFiles(
  run: ProofContext,
  suite: readonly SuitePart[],
  files: readonly string[],
): Gate[] | undefined {
  const left = new Set(files);
  const gates = suite.flatMap(({ project, gate }) => {
    const own = [...left].filter((path) => !posix.relative(project.folder, path).startsWith('..'));
    const command = own.length > 0 && project.testOnly?.(own.map((path) => posix.relative(project.folder, path)));
    if (!command) return [];
    for (const path of own) left.delete(path);
    return { ...gateIn(run.workspace, project, command), name: gate.name, label: 'The changed tests' };
  });
  return left.size === 0 && gates.length > 0 ? gates : undefined;
}

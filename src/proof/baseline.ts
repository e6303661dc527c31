// Runs the whole suite before the first turn, so that the user learns at once what fails or cannot start. The project
// may work in the user's checkout only because of a build, an install or files that no other checkout has.

import { join, relative } from 'node:path';
import fs from 'fs-extra';
import { localFilesIn } from '../checkouts/local-files.js';
import { pathsWhere } from '../engine/evidence/checkpoints/checkpoint.js';
import { isJobFile } from '../engine/evidence/guard/losses.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Ending } from '../job/journal/ending.js';
import { isByProduct } from '../system/file-kinds.js';
import { readTextIfPresent, sizeOf } from '../system/files.js';
import { inScratchDir } from '../system/git/entries.js';
import type { Repository } from '../system/git/repository.js';
import { listUncommitted } from '../system/git/status.js';
import { isInside, posixRelative } from '../system/paths.js';
import { shellQuote } from '../system/process/shell.js';
import { clip, lastLines, listSome, oneLine, plural } from '../system/text.js';
import { commandsOf, type Gate } from './gate.js';
import { projectsIn } from './lab/projects.js';
import { cannotStart, type StepRun, type TestRun } from './lab/test-run.js';
import { howItFailed } from './red.js';
import type { ProofContext } from './subject.js';
import { baselineOf, partWithin, type SuitePart, suiteAt } from './suite.js';

type Context = ProofContext & { workspaces: { checkout: Workspace } };

const MOST_COPIED_BYTES = 1e9;
const MOST_NARROWING_RUNS = 6;

/** Returns an ending if one of the gates could never pass. If the user runs again anyway, this only warns. */
export async function checkBaseline(run: Context, gates: readonly Gate[]): Promise<Ending | undefined> {
  const { head } = await run.workspace.current();
  const isNews = (ending: Ending | undefined): boolean => !!ending && !run.state.endings.has(ending.message);
  const unready = await missingForGates(run, gates);
  if (isNews(unready)) return unready;
  for (const part of await suiteAt(run, head)) {
    const result = await baselineWithRemedy(run, part, head);
    if (result.isGreen) continue;
    const missing = result.timedOut || result.obstacle ? undefined : await missingForSuite(run, part, head);
    if (isNews(missing)) return missing;
    const stuck = stuckStep(part, result);
    if (!stuck && !result.obstacle) {
      run.recorder.report(`${part.label} ${describeRed(run, result)}.`);
      continue;
    }
    const cause = result.obstacle?.why ?? `\`${stuck?.command}\` says: ${complaintIn(run, result)}`;
    const message = `${part.label} cannot start. ${cause}`;
    const install = part.project.packages ? ` (\`${part.project.packages.install}\` does not install it)` : '';
    const fix = result.obstacle ? 'Correct --setup.' : `Install what is missing${install}.`;
    const goOn = 'No turn was spent. If a task in the plan will fix that, just run again.';
    const ending: Ending = { reason: 'setup', message, fix: `${fix} ${goOn}` };
    if (isNews(ending) && (result.obstacle || gates.some((gate) => partWithin([part], gate)))) return ending;
    run.recorder.report(`${message}. ${fix} Until then, only the tests that do run are judged.`);
  }
  return undefined;
}

/** Finds a step whose program is missing, or whose test runner died before it looked for tests. */
function stuckStep({ project }: SuitePart, result: TestRun): StepRun | undefined {
  const hasNoRunner = !project.isScript && !result.counts && !result.timedOut;
  return result.steps.find(cannotStart) ?? (hasNoRunner ? result.redSteps[0] : undefined);
}

function complaintIn(run: ProofContext, result: TestRun): string {
  const output = readTextIfPresent(join(run.job.dir, result.log)) ?? result.tail;
  const line = /^.*(not found|not find|No such file|No module|Permission denied).*$/im.exec(output)?.[0];
  return clip(oneLine(line ?? lastLines(output, 3)), 300);
}

function describeRed(run: ProofContext, result: TestRun): string {
  return result.hasUnnamedFailure
    ? `${howItFailed(run, result)} before any work, and names no test. Its output is in ${result.log}`
    : `has ${plural(result.failures.length, 'failure')} before any work: ${listSome(result.failures, 10)}`;
}

/** Runs the suite part, and tries a build or an install if that makes more tests pass. */
async function baselineWithRemedy(run: ProofContext, part: SuitePart, commit: string | undefined): Promise<TestRun> {
  const plain = await baselineOf(run, part, commit);
  if (plain.isGreen || plain.timedOut || plain.obstacle) return plain;
  const isStuck = !!stuckStep(part, plain);
  const mayInstall = isStuck || (plain.errors.length > 0 && (await run.lab.open(run)).copies.packages.length === 0);
  await findRemedy(run, { mayInstall }, async () => {
    const result = await baselineOf(run, part, commit);
    const hasStarted = isStuck && !stuckStep(part, result) && !result.obstacle;
    return result.isGreen || result.passed.length > plain.passed.length || hasStarted;
  });
  return baselineOf(run, part, commit);
}

/** Tries a build, an install, and both. The first remedy for which `helps` is true applies to all later experiments. */
export async function findRemedy(
  run: ProofContext,
  { mayInstall }: { mayInstall: boolean },
  helps: () => Promise<boolean>,
): Promise<boolean> {
  const { lab, workspace } = run;
  const had = lab.preparation;
  const builds = new Set(had.commands);
  // A build is detected by its output, which may be in the user's checkout or in the agent's worktree.
  for (const top of new Set([lab.original, workspace.top]))
    for (const { prepare, gateFor } of await projectsIn(top, join(top, relative(workspace.top, workspace.dir)), [])) {
      const { folder } = gateFor('');
      if (prepare) builds.add(folder ? `cd ${shellQuote(folder)} && ${prepare}` : prepare);
    }
  const build = builds.size > had.commands.length && run.settings.setup.length === 0 && { commands: [...builds] };
  const canInstall = mayInstall && (await lab.open(run)).projects.some(({ packages }) => packages);
  const installed = canInstall && (await localFilesIn(workspace.top)).packages;
  const install = installed && { generation: had.generation + 1, installed };
  for (const remedy of [build, install, build && install && { ...build, ...install }].filter(Boolean)) {
    lab.preparation = { ...had, ...remedy };
    if (!(await helps())) continue;
    if (remedy !== install) run.recorder.emit({ type: 'lab-prepared', commands: [...builds] });
    return true;
  }
  lab.preparation = had;
  return false;
}

/** Returns an ending if a suite part that fails on the commit passes with files that only the user's checkout has. */
async function missingForSuite(run: Context, gate: SuitePart, commit: string | undefined): Promise<Ending | undefined> {
  if (!run.workspace.isOwn) return undefined;
  const { checkout } = run.workspaces;
  const passesWith = (paths: readonly string[]): Promise<boolean> =>
    inScratchDir(async (extraFiles) => {
      for (const path of paths) await fs.copy(join(checkout.dir, path), join(extraFiles, path)).catch(() => {});
      return (await run.lab.run(run, { gate, commit, extraFiles, what: `with your ${listSome(paths, 3)}` })).isGreen;
    });
  const extras = await filesOnlyInCheckout(run);
  let needed = extras.map(({ path }) => path);
  if (needed.length === 0 || !(await passesWith(needed))) return undefined;
  // Each run tries to do without half of what is left, and then without smaller shares.
  let [size, at] = [Math.ceil(needed.length / 2), 0];
  for (let runs = 0; runs < MOST_NARROWING_RUNS && needed.length > 1; runs++) {
    const fewer = needed.toSpliced(at, size);
    if (await passesWith(fewer)) [needed, size, at] = [fewer, Math.ceil(fewer.length / 2), 0];
    else if (at + size < needed.length) at += size;
    else if (size > 1) [size, at] = [Math.ceil(size / 2), 0];
    else break;
  }
  const ignored = needed.filter((path) => extras.some((extra) => extra.path === path && extra.isIgnored));
  return lacking(`${gate.label} passes with files that only your checkout has`, needed, ignored);
}

/** Returns an ending if a gate names a file that the user has not committed, such as a test script. */
async function missingForGates(run: Context, gates: readonly Gate[]): Promise<Ending | undefined> {
  if (!run.workspace.isOwn) return undefined;
  const { checkout } = run.workspaces;
  const words = gates.flatMap(commandsOf).flatMap((command) => command.split(/[\s;&|()<>"'=]+/));
  const named = new Set(words.map((word) => word.replace(/^\.\//, '')));
  const paths = pathsWhere(await checkout.current(), ({ base, now, isIgnored }) => now && !base && !isIgnored)
    .map((path) => posixRelative(checkout.dir, join(checkout.top, path)))
    .filter((path) => named.has(path) && !fs.existsSync(join(run.workspace.dir, path)));
  return paths.length > 0 ? lacking('A gate names files that only your checkout has', paths, []) : undefined;
}

function lacking(lead: string, paths: readonly string[], ignored: readonly string[]): Ending {
  const untracked = paths.filter((path) => !ignored.includes(path));
  const fixes = [
    ignored.length > 0 && `Name ${listSome(ignored, 10)} in .worktreeinclude, or have --setup create the files.`,
    untracked.length > 0 && `Commit ${listSome(untracked, 10)}.`,
    'No turn was spent. To go on without those files, just run again.',
  ];
  return { reason: 'setup', message: `${lead}: ${listSome(paths, 10)}.`, fix: fixes.filter(Boolean).join(' ') };
}

/** Lists files that only the user's checkout has, from the job's folder and smallest first, up to the limit on bytes. */
async function filesOnlyInCheckout(run: Context): Promise<{ path: string; isIgnored: boolean }[]> {
  const { top, dir, repository } = run.workspaces.checkout;
  const { copies } = await run.lab.open(run);
  const flags = ['--ignored=matching', '--untracked-files=normal'];
  const sized = (await listUncommitted(repository as Repository, ...flags)).flatMap(({ code, path }) => {
    const whole = join(top, path);
    if (isJobFile(path) || isByProduct(path) || copies.has(path)) return [];
    if (!isInside(dir, whole) || !fs.existsSync(whole)) return [];
    return { path: posixRelative(dir, whole), isIgnored: code === '!!', size: sizeOf(whole) };
  });
  let room = MOST_COPIED_BYTES;
  return sized
    .sort((a, b) => a.size - b.size)
    .filter(({ size }) => {
      room -= size;
      return room >= 0;
    });
}

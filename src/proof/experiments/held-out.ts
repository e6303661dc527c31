// Passes held-out tests, which the agent never sees. Their path and output stay out of the project and the journal.

import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { testCommands } from '../../ecosystems/registry.js';
import type { JobPlace } from '../../job/job.js';
import { type Finding, failed, held, notRun } from '../../job/journal/proof.js';
import { holdoutFilesOf } from '../../job/private-dir.js';
import { UserError } from '../../system/errors.js';
import { isDirectory, isFile, unlessMissing } from '../../system/files.js';
import { isInside, treeTop } from '../../system/paths.js';
import { checksGate } from '../gate.js';
import type { ProofContext } from '../subject.js';
import { workBetween } from '../work.js';

const holdoutOf = (job: JobPlace): string | undefined =>
  unlessMissing(() => fs.readFileSync(holdoutFilesOf(job).path, 'utf8'));

/** Validates the folder of held-out tests, and remembers the folder for this run and later runs. */
export async function requireHoldout(
  { job, workspace }: Pick<ProofContext, 'job' | 'workspace'>,
  given?: string,
): Promise<void> {
  const dir = given === undefined ? holdoutOf(job) : resolve(given);
  if (!dir) return;
  if (!isDirectory(dir))
    throw new UserError(`--holdout ${dir} is not a folder.`, 'Give --holdout the folder that holds the tests.');
  if (job.phases.length === 0 || !workspace.repository)
    throw new UserError('--holdout needs a plan in a git repository.', 'Run without --holdout.');
  if (isInside(treeTop(job.root), fs.realpathSync(dir)))
    throw new UserError(
      `--holdout ${dir} is inside the project, where the agent can read it.`,
      'Move it out of the project.',
    );
  if (!isFile(join(dir, 'verify.sh')) && (await testCommands(job.root)).length === 0)
    throw new UserError(
      'The project has no test command to run the held-out tests with.',
      `Put a verify.sh in ${dir}.`,
    );
  fs.outputFileSync(holdoutFilesOf(job).path, fs.realpathSync(dir), { mode: 0o600 });
}

/** Returns undefined for a job that has no held-out tests. */
export async function heldOut(run: ProofContext): Promise<Finding | undefined> {
  const dir = holdoutOf(run.job);
  // Held-out tests do not travel with a job that is handed over, and that must not turn a failure into a pass.
  if (!dir)
    return run.state.proofs.heldOut && run.state.proofs.heldOut.result !== 'held'
      ? notRun('they failed when they last ran, and this machine does not have them', {
          fix: 'Run the job where they are, or give --holdout their folder.',
        })
      : undefined;
  const { head: commit } = await run.workspace.current();
  const suite = checksGate((await testCommands(run.workspace.dir)).slice(0, 1));
  const ownScript = join((await run.lab.open(run)).dir, 'verify.sh');
  // The agent may have narrowed what the project's test command runs.
  const work = await workBetween(run, { base: run.state.start?.head, commit, gate: suite });
  const result = await run.lab.run(run, {
    gate: isFile(join(dir, 'verify.sh')) ? { ...suite, script: { file: ownScript } } : suite,
    commit,
    overlay: new Map([...(work?.oldTests ?? [])].filter(([path]) => work?.changedSetUp.includes(path))),
    extraFiles: dir,
    privateLog: holdoutFilesOf(run.job).log,
  });
  if (result.obstacle) return notRun(result.obstacle.why, { commit, fix: 'Check --setup.' });
  if (result.isGreen && result.counts?.passed !== 0) return held('they pass', { commit });
  const fix = '`ralphss status` says where their output is.';
  return failed('the held-out tests fail', { commit, fix, request: 'holdout' });
}

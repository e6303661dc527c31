// Makes the checkout in which a reviewer works. It has the commit and the packages, but none of the job's files.

import { basename, join, relative, resolve } from 'node:path';
import fs from 'fs-extra';
import { copyIntoCheckout, fingerprintOf, localFilesIn } from '../checkouts/local-files.js';
import type { ThrowAway } from '../engine/turn/call.js';
import { throwAwayDirOf } from '../job/private-dir.js';
import { checksGate } from '../proof/gate.js';
import { environmentIn, runCommands } from '../proof/lab/run-commands.js';
import type { ProofContext } from '../proof/subject.js';
import { statOf } from '../system/files.js';
import type { Repository } from '../system/git/repository.js';
import { checkOutCommit } from '../system/git/separate-checkout.js';
import { isInside, posixRelative } from '../system/paths.js';
import type { Assignment } from './assignment.js';

const LARGEST_TEST = 100_000;

export interface ReviewCheckout extends ThrowAway {
  top: string;
  planFile: string;
}

/** A worker reuses its checkout for the next review, so that packages are copied only when they have changed. */
export async function makeReviewCheckout(
  run: ProofContext,
  { commit, plan }: Assignment,
  { worker, files }: { worker: number; files: Record<string, string> },
): Promise<ReviewCheckout> {
  const { workspace, job } = run;
  fs.ensureDirSync(join(throwAwayDirOf(job), String(worker)), 0o700);
  const home = fs.realpathSync(join(throwAwayDirOf(job), String(worker)));
  const top = join(home, 'checkout', basename(job.root));
  const dir = join(top, relative(workspace.top, workspace.dir));
  const { packages, settings } = await localFilesIn(workspace.top);
  const prints = (): string =>
    packages.flatMap((path) => [workspace.top, top].map((from) => fingerprintOf(join(from, path)))).join();
  const isCurrent = fs.readJsonSync(join(home, 'packages.json'), { throws: false }) === prints();
  await checkOutCommit(workspace.repository as Repository, top, {
    commit,
    keep: isCurrent ? packages.map((path) => `/${path}`) : [],
  });
  for (const path of isCurrent ? settings : [...packages, ...settings])
    await copyIntoCheckout(join(workspace.top, path), join(top, path), { from: workspace.top, to: top });
  if (!isCurrent) fs.writeJsonSync(join(home, 'packages.json'), prints());
  for (const [path, text] of Object.entries(files)) fs.outputFileSync(join(top, path), text);
  fs.ensureDirSync(dir);

  const place = { top, dir, original: run.lab.original };
  const commands = [...run.settings.setup, ...run.lab.preparation.commands];
  // These commands passed in the lab. If a command fails here, the reviewer can still read the code and build it.
  if (commands.length > 0)
    await run.lab.inTurn(() => runCommands(run, checksGate(commands), place, { log: join(home, 'setup.log') }));
  const jobDir = join(home, 'job');
  fs.emptyDirSync(jobDir);
  fs.writeFileSync(join(jobDir, 'plan.md'), plan);
  const { PYTHONPATH, VIRTUAL_ENV } = environmentIn(dir, place);
  const env = { ...(PYTHONPATH && { PYTHONPATH }), ...(VIRTUAL_ENV && { VIRTUAL_ENV }) };
  return { top, dir, jobDir, env, planFile: join(jobDir, 'plan.md') };
}

/** Makes a reviewer's path relative to the top of the checkout. Returns undefined for a path outside the checkout. */
function fromTop({ top, dir }: { top: string; dir: string }, path: string): string | undefined {
  const found = [dir, top].map((from) => resolve(from, path));
  const whole = found.find((one) => statOf(one)) ?? (found[0] as string);
  return isInside(top, whole) && !relative(top, whole).split(/[\\/]/).includes('.git')
    ? posixRelative(top, whole)
    : undefined;
}

/** Reads the named files that are plain text, keyed by their path from the top of the checkout. */
export function readNamedFiles(checkout: ReviewCheckout, names: readonly string[]): Record<string, string> {
  const entries = names.flatMap((name) => {
    const path = fromTop(checkout, name);
    const file = join(checkout.top, path ?? '');
    const stat = statOf(file);
    const isPlain = path && stat?.isFile() && stat.size <= LARGEST_TEST && fs.realpathSync(file) === file;
    const text = isPlain ? fs.readFileSync(file, 'utf8') : '\0';
    return text.includes('\0') ? [] : [[path, text]];
  });
  return Object.fromEntries(entries);
}

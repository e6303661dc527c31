// What a turn did to the user's uncommitted files.
import { join } from 'node:path';
import fs from 'fs-extra';
import { unlessMissing } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { listSome } from '../../system/text.js';
import type { Snapshot } from '../../system/workspace.js';
import type { Run, TurnSeal } from '../run.js';

const MOST_KEPT_FILES = 200;
const LARGEST_KEPT_BYTES = 2 ** 21;

/** The user's uncommitted files that are worth a copy, in case the agent throws them away. */
export function worthKeeping({ workspace }: Run, userFiles: readonly string[]): string[] {
  const paths = userFiles.slice(0, MOST_KEPT_FILES).map((path) => join(workspace.top, path));
  return paths.filter((path) => {
    const size = unlessMissing(() => fs.statSync(path))?.size ?? 0;
    return size > 0 && size <= LARGEST_KEPT_BYTES;
  });
}

/** Tells the user when a turn committed or discarded their uncommitted work, and saves what it discarded. */
export async function accountForUserFiles(
  run: Run,
  seal: TurnSeal,
  after: Snapshot,
  committed: string[],
): Promise<void> {
  const { workspace, recorder } = run;
  const { before, userFiles } = seal.manifest.facts;
  const inCommits = new Set(committed);
  const [swept, mixed]: [string[], string[]] = [[], []];
  for (const path of userFiles) {
    const hasChanged = workspace.printOf(path) !== before.loose[path];
    const isGone = !inCommits.has(path) && !(path in after.loose);
    const isLost = hasChanged && (isGone || (await lacksUsersLines(run, seal, path)));
    const copy = isLost && seal.rescue(join(workspace.top, path), path);
    if (copy) {
      const what = isGone
        ? `The agent discarded your uncommitted ${path}`
        : `Uncommitted lines of yours in ${path} were overwritten during a turn`;
      recorder.report(`${what}. A copy is in ${displayPath(run.job.root, copy)}.`);
    } else if (inCommits.has(path)) swept.push(path);
    else if (hasChanged && !isGone) mixed.push(path);
  }
  if (swept.length > 0) recorder.report(`The agent committed files with changes of yours: ${listSome(swept)}.`);
  if (mixed.length > 0)
    recorder.report(
      `Files with uncommitted changes of yours changed during a turn too, and stay uncommitted: ${listSome(mixed)}.`,
    );
}

/** Whether a line that the user had added, and git does not have, is no longer in the file. */
async function lacksUsersLines({ workspace }: Run, seal: TurnSeal, path: string): Promise<boolean> {
  const file = join(workspace.top, path);
  const theirs = seal.bytesOf(file);
  if (!theirs) return false;
  const { head } = seal.manifest.facts.before;
  const inGit = head && (await workspace.repository?.git(['show', `${head}:${path}`]))?.stdout;
  const safe = new Set(linesOf(`${inGit ?? ''}\n${unlessMissing(() => fs.readFileSync(file, 'utf8')) ?? ''}`));
  return linesOf(theirs.toString()).some((line) => !safe.has(line));
}

/** Ticking a box or a story in the user's list is the agent's job, and loses nothing. */
function linesOf(text: string): string[] {
  return text.replace(/\[[ xX]\]|"passes": ?\w+/g, '').split(/\r?\n/);
}

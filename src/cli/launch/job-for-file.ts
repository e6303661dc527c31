import { dirname } from 'node:path';
import fs from 'fs-extra';
import { agentChain, requireInstalled } from '../../agents/registry.js';
import type { JobPlace } from '../../job/job.js';
import { placeOf } from '../../job/load.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { resolveSettings } from '../../job/settings/settings.js';
import { sourceRecord } from '../../scaffold/draft.js';
import { draftPlanJob } from '../../scaffold/plan-draft.js';
import { readSource } from '../../scaffold/source.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { displayPath, isInside } from '../../system/paths.js';
import { shellQuote } from '../../system/process/shell.js';
import { paint } from '../../views/style.js';
import type { Context } from '../context.js';
import { listJobs } from '../dialogs/pick-job.js';

/** Other flags hold for one run, as they do when the job was there before. */
const KEPT_IN_THE_JOB = ['agent', 'agent-cmd', 'base-url', 'verify'];

/** The job that was made from a file, scaffolded now if there is none. */
export async function jobForFile(
  file: string,
  flags: WrittenSettings,
  { cwd }: Context,
): Promise<{ job: JobPlace; isNew: boolean }> {
  if (file.endsWith('.toml'))
    throw new UserError(`${file} is not a plan.`, `For a pipeline: \`ralphss pipeline --file ${shellQuote(file)}\``);
  const source = await readSource(file, cwd);
  // Its job may have been made in its own folder.
  const nearby = [
    ...(source.path && isInside(cwd, source.path) ? listJobs(dirname(source.path)) : []),
    ...listJobs(cwd),
  ];
  const madeFromIt = nearby.filter(
    ({ job, root }) => job?.source && job.source.path === sourceRecord(root, source)?.path,
  );
  const same = madeFromIt.findLast(({ job, root }) => job?.source?.hash === sourceRecord(root, source)?.hash);
  if (same) return { job: same, isNew: false };

  const kept = Object.fromEntries(Object.entries(flags).filter(([key]) => KEPT_IN_THE_JOB.includes(key)));
  let draft = await draftPlanJob(source, { cwd, settings: kept });
  const older = madeFromIt.at(-1);
  if (older) {
    const force = fs.existsSync(draft.dir) ? ' --force' : '';
    throw new UserError(
      `${file} has changed since the job ${older.name} was made from it.`,
      `Go on with that job as it is: \`ralphss run ${shellQuote(older.name)}\`\n` +
        `Or start over from the new text: \`ralphss scaffold ${shellQuote(file)}${force}\``,
    );
  }
  // Another file can have the same name.
  const slug = draft.dir.replace(/^.*\d{4}-\d\d-\d\d_/, '');
  for (let n = 2; fs.existsSync(draft.dir); n++)
    draft = await draftPlanJob(source, { cwd, settings: kept, name: `${[...slug].slice(0, 40).join('')}-${n}` });

  const settings = resolveSettings({ root: draft.root, flags, job: { source: file, values: draft.plan.settings } });
  requireInstalled(agentChain(settings), draft.root, settings);
  const unchecked = settings.strict && draft.phases.find(({ gateFrom }) => gateFrom === 'nowhere');
  if (unchecked)
    throw new UserError(
      `${unchecked.name} has no check, so --strict refuses to run it.`,
      'Add a Verify: line to the plan, or pass --verify.',
    );
  await writeJob(draft);
  const notes = [`Wrote ${displayPath(cwd, draft.dir)}`, ...draft.plan.warnings.map((warning) => `! ${warning}`)];
  console.error(paint({ text: notes.join('\n'), tone: 'dim' }, process.stderr));
  return { job: placeOf(draft.dir, cwd), isNew: true };
}

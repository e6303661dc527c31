import fs from 'fs-extra';
import { agentChain, requireInstalled } from '../agents/registry.js';
import { findRoot } from '../job/find.js';
import { type JobPlace, placeOf } from '../job/job.js';
import type { WrittenSettings } from '../job/setting-table.js';
import { resolveSettings } from '../job/settings.js';
import { sourceRecord } from '../scaffold/draft.js';
import { generate } from '../scaffold/generate.js';
import { draftPlanJob } from '../scaffold/plan-draft.js';
import { readSource } from '../scaffold/source.js';
import { UserError } from '../system/errors.js';
import { displayPath } from '../system/paths.js';
import { shellQuote } from '../system/shell.js';
import { paint } from '../views/style.js';
import type { Context } from './context.js';
import { listJobs } from './pick-job.js';

/** The job that was made from a file, scaffolded now if there is none. */
export async function jobForFile(file: string, flags: WrittenSettings, { cwd }: Context): Promise<JobPlace> {
  const source = await readSource(file, cwd);
  const record = sourceRecord(findRoot(cwd), source);
  const madeFromIt = listJobs(cwd).filter(({ job }) => record && job?.source?.path === record.path);
  const same = madeFromIt.findLast(({ job }) => job?.source?.hash === record?.hash);
  if (same) return same;

  let draft = draftPlanJob(source, { cwd, settings: flags });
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
    draft = draftPlanJob(source, { cwd, settings: flags, name: `${[...slug].slice(0, 40).join('')}-${n}` });

  const settings = resolveSettings({ root: draft.root, flags, job: { source: file, values: draft.plan.settings } });
  requireInstalled(agentChain(settings), draft.root, settings);
  const unchecked = settings.strict && draft.phases.find(({ gateFrom }) => gateFrom === 'nowhere');
  if (unchecked)
    throw new UserError(
      `${unchecked.name} has no check, so --strict refuses to run it.`,
      'Add a Verify: line to the plan, or pass --verify.',
    );
  await generate(draft);
  const notes = [`Wrote ${displayPath(cwd, draft.dir)}`, ...draft.plan.warnings.map((warning) => `! ${warning}`)];
  console.error(paint({ text: notes.join('\n'), tone: 'dim' }, process.stderr));
  return placeOf(draft.dir, cwd);
}

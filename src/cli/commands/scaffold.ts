import type { JobPlace } from '../../job/job.js';
import { loadJob } from '../../job/load.js';
import { overviewOf } from '../../job/overview.js';
import { templatesFor } from '../../job/templates.js';
import type { UpdateRequest } from '../../run/changes/update.js';
import { type DiscussionShape, draftDiscussion } from '../../scaffold/discussion-draft.js';
import { claudePlans } from '../../scaffold/likely-plans.js';
import { jobMadeFrom } from '../../scaffold/made-from.js';
import { type DraftOptions, draftPlanJob, type PlanDraft } from '../../scaffold/plan-draft.js';
import { handedReading, keepReading, readingPrompt } from '../../scaffold/readings.js';
import { readSource, type Source } from '../../scaffold/source.js';
import { refuseToOverwrite } from '../../scaffold/staging.js';
import { writeJob } from '../../scaffold/write.js';
import { UserError } from '../../system/errors.js';
import { displayPath } from '../../system/paths.js';
import { draftJson, previewOf } from '../../views/draft.js';
import { runCommand } from '../../views/run-command.js';
import { bold, good, print, printJson, showParagraphs, warningLines } from '../../views/style.js';
import type { Context, Handler } from '../context.js';
import { settingsIn } from '../setting-flags.js';

interface Options extends Pick<DraftOptions, 'name' | 'phasesAt'>, DiscussionShape {
  reading?: string;
  disc?: boolean;
  dryRun?: boolean;
  force?: boolean;
  update?: boolean;
  yes?: boolean;
  json?: boolean;
}

async function planDraft(source: Source, wanted: DraftOptions, options: Options, context: Context): Promise<PlanDraft> {
  const { dryRun, force, json, yes } = options;
  const draft = await draftPlanJob(source, wanted);
  if (dryRun || draft.plan.doubts.length === 0) return draft;
  // An existing job of the same name is refused now, before the reading is paid for.
  if (!force) refuseToOverwrite(draft);
  const { settledDraft } = await import('../launch/reading.js');
  return (await settledDraft(source, wanted, { isTrusted: yes, mayAsk: context.interactive && !json && !yes })).draft;
}

async function updateExisting(
  existing: JobPlace,
  request: UpdateRequest & { source: Source },
  options: Options,
  context: Context,
): Promise<number | undefined> {
  const { dryRun, json } = options;
  const { showAndUpdate } = await import('../launch/update.js');
  const update = await showAndUpdate(existing, request, options, context);
  if (!update) return 1;
  const { changes, reopened, warnings, unread } = update;
  const { questions } = overviewOf(loadJob(existing));
  if (json)
    return void printJson({
      dir: displayPath(context.cwd, existing.dir),
      kind: 'loop',
      isUpdate: true,
      changes,
      reopened,
      questions,
      warnings,
      prompt:
        unread && dryRun ? readingPrompt(templatesFor(existing.root), request.source, { earlier: unread }) : undefined,
    });
  return void print([
    warningLines(warnings),
    dryRun ? 'Nothing was written.' : `Run it with: ${runCommand(existing.dir, context.shellDir)}`,
  ]);
}

export const scaffold: Handler<Options> = async ([file], options, context) => {
  const { name, phasesAt, dryRun, json, disc, rounds, speakers, blind, plan } = options;
  const shape = { rounds, speakers, blind, plan };
  const wanted = { cwd: context.cwd, name, phasesAt, settings: settingsIn(options), ...shape };
  const [misplaced] = Object.entries(shape).find(([, value]) => value !== undefined && !disc) ?? [];
  if (misplaced) throw new UserError(`--${misplaced} is for discussions.`, 'Add --disc.');
  if (file === undefined && (!context.interactive || json || disc)) {
    const newest = disc ? [] : claudePlans(context.cwd).map(({ path, title }) => `\n  ${path} (${title})`);
    const example = disc ? '--disc topic.md' : 'plan.md';
    throw new UserError(
      'No file was given.',
      `Name one (\`ralphss scaffold ${example}\`), or give - to read standard input.${newest.length > 0 ? `\nClaude Code's newest plans:${newest.join('')}` : ''}`,
    );
  }
  if (options.update && (file === undefined || disc || options.force))
    throw new UserError(
      '--update needs a plan file, and cannot go with --disc or --force.',
      'Try `ralphss scaffold plan.md --update`.',
    );
  if (options.reading && (file === undefined || disc || phasesAt))
    throw new UserError(
      '--reading needs a plan file, and cannot go with --disc or --phases-at.',
      'Try `ralphss scaffold plan.md --reading reading.json`.',
    );
  const source = file === undefined ? undefined : await readSource(file, context.cwd);
  const reading =
    source && options.reading ? handedReading(source, await readSource(options.reading, context.cwd)) : undefined;
  if (reading && !dryRun) keepReading(context.cwd, reading);
  const existing = source && options.update && jobMadeFrom(source, context.cwd)?.job;
  if (existing)
    return updateExisting(existing, { source, phasesAt, reading, settings: wanted.settings }, options, context);
  const { draft, force } = !source
    ? await (await import('../dialogs/wizard.js')).wizard(wanted, options)
    : {
        draft: disc
          ? draftDiscussion(source, wanted)
          : await planDraft(source, { ...wanted, reading }, options, context),
        force: options.force,
      };
  if (!dryRun) await writeJob(draft, force);
  const isUnread = source && dryRun && 'plan' in draft && draft.plan.reading === 'rough';
  if (json)
    return void printJson({
      ...draftJson(draft),
      prompt: isUnread ? readingPrompt(templatesFor(draft.root), source) : undefined,
    });

  const dir = displayPath(context.shellDir, draft.dir);
  const closing = dryRun
    ? [`Nothing was written. The job would be ${dir}`]
    : [good(`Wrote ${dir}`), bold(`Run it with: ${runCommand(draft.dir, context.shellDir)}`)];
  await showParagraphs(file && draft.title, [...previewOf(draft, Boolean(dryRun) || context.verbose), ...closing]);
  return 0;
};

import { tickLanded } from '../../checkouts/landed-ticks.js';
import type { JobPlace } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import { loadJob } from '../../job/load.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { replaceRoughReading, type UpdateRequest, updateJob } from '../../run/changes/update.js';
import { namesIssue } from '../../scaffold/github-issue.js';
import type { Source } from '../../scaffold/source.js';
import type { JobUpdate } from '../../scaffold/update/plan-update.js';
import { UserError } from '../../system/errors.js';
import { clip, listSome } from '../../system/text.js';
import { omissionLines } from '../../views/draft.js';
import { print, tell, warningLines } from '../../views/style.js';
import type { Context } from '../context.js';
import { agrees } from '../dialogs/ask.js';
import { watchReading } from './watch-reading.js';

export interface UpdateFlags {
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** Shows how a job would change, and asks on a terminal. Resolves to nothing if the user declines. */
export async function showAndUpdate(
  job: JobPlace,
  request: UpdateRequest,
  { dryRun, yes, json }: UpdateFlags,
  context: Context,
): Promise<JobUpdate | undefined> {
  let shown: JobUpdate | undefined;
  const done = await updateJob(job, {
    ...request,
    isDryRun: dryRun,
    reader: { ...request.reader, watch: watchReading },
    async confirm(update) {
      shown = update;
      const { changes, files } = update;
      const none =
        Object.keys(files).length > 0
          ? 'No task or check has changed; later turns get the new text.'
          : 'The plan has not changed.';
      const title = `The plan's changes to ${job.name}:`;
      (json ? tell : print)(changes.length > 0 ? [title, listed(update), omissionLines(update.omissions)] : none);
      return !dryRun && (changes.length === 0 || (await agrees('Update the job?', yes || json, context)));
    },
  });
  if (done) await noteOpenBoxes(job);
  return dryRun ? shown : done;
}

const listed = ({ changes }: JobUpdate): string[] => changes.map((change) => `  ${change}`);

/** Carries over what has been ticked in a plan file that is otherwise the same. */
export async function takeTicks(job: JobPlace, source: Source): Promise<void> {
  const update = await updateJob(job, { source, isDryRun: true, confirm: ({ changes }) => changes.length > 0 });
  if (update) tell(`The ticks in ${source.name}:`, listed(update));
}

/** An open box does not open a finished task, so a user who meant that has to be told how. */
export async function noteOpenBoxes(place: JobPlace): Promise<void> {
  const job = loadJob(place);
  const tasks = (await tickLanded(job, JobState.read(job.dir), true)).map((text) => `"${clip(text, 100)}"`);
  if (tasks.length === 0) return;
  tell(
    `Open in ${job.source?.path}, but done in the job, so ralphss will tick it: ${listSome(tasks, 3)}.`,
    'To have a task done again: `ralphss redo TASK --note "TEXT"`',
  );
}

/** Has a model read the plan of a job that was made from a rough reading, and shows what that changes. */
export async function showFirstReading(
  job: JobPlace,
  { flags, yes }: { flags: WrittenSettings; yes?: boolean },
  context: Context,
): Promise<void> {
  await replaceRoughReading(job, {
    reader: { flags, watch: watchReading },
    async confirm(update) {
      const { unread, changes, warnings, omissions } = update;
      const title =
        changes.length > 0 ? `The reading's changes to ${job.name}:` : 'The reading changes no task or check.';
      tell(!unread && [title, listed(update), omissionLines(omissions)], warningLines(warnings));
      const needsConsent = !yes && changes.length > 0 && namesIssue(loadJob(job).source?.path ?? '');
      const question = "An issue can be anyone's text. Run it, with these changes?";
      if (needsConsent && !(context.interactive && (await agrees(question, yes, context))))
        throw new UserError(
          "Nothing was run: an issue can be anyone's text, and its checks would run on this machine.",
          'Read the changes above, and then add --yes.',
        );
      return !unread;
    },
  });
}

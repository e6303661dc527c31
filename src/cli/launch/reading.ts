// Asks the user, before a plan becomes a job, about a doubtful reading and about a stranger's commands.

import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { withModelReading } from '../../run/read-plan.js';
import { type DraftOptions, draftPlanJob, type PlanDraft } from '../../scaffold/plan-draft.js';
import type { Source } from '../../scaffold/source.js';
import { UserError } from '../../system/errors.js';
import { shellQuote } from '../../system/process/shell.js';
import { printable } from '../../system/text.js';
import { previewOf } from '../../views/draft.js';
import { paint } from '../../views/style.js';
import type { Context } from '../context.js';
import { agrees } from '../dialogs/agree.js';
import { watchReading } from './watch-reading.js';

/** The `--phases-at` that the user chooses, if any. Stopping ends the command. */
async function chosenPhases(
  source: Source,
  { plan: { doubts, phasesAt }, warnings }: PlanDraft,
): Promise<string | undefined> {
  if (doubts.length === 0) return undefined;
  const [{ log, select }, { answerTo }] = await Promise.all([import('@clack/prompts'), import('../dialogs/ask.js')]);
  log.warn(printable(warnings.join('\n')));
  const others = doubts.flatMap((doubt) =>
    doubt.phasesAt
      ? {
          value: doubt.phasesAt,
          label:
            doubt.phasesAt === 'none'
              ? 'Make it one phase'
              : `Take the headings like line ${doubt.line} for the phases`,
        }
      : [],
  );
  const options = [
    { value: '', label: 'Go on as it was read', hint: printable(phasesAt) },
    ...others,
    { value: 'stop', label: 'Stop, so that I can change the plan' },
  ];
  const choice = await answerTo(select({ message: 'How is this plan to be read?', options }));
  if (choice === 'stop')
    throw new UserError(
      'Nothing was written.',
      `Edit the plan, or have an agent rewrite it: \`ralphss plan ${shellQuote(source.name)}\`.`,
    );
  return choice || undefined;
}

export interface ReadingChoices {
  /** The user is running the plan or has said yes, so the agent that its front matter names may be started. */
  isTrusted?: boolean;
  isPatient?: boolean;
  mayAsk: boolean;
}

/** The draft of a plan, after a model has read it if it needs that, and the user has settled what is still in doubt. */
export async function settledDraft(
  source: Source,
  wanted: DraftOptions,
  { mayAsk, ...reader }: ReadingChoices,
): Promise<{ draft: PlanDraft; phasesAt?: string }> {
  const draft = await withModelReading(source, () => draftPlanJob(source, wanted), {
    ...reader,
    flags: wanted.settings,
    watch: watchReading,
  });
  const phasesAt = mayAsk && !wanted.phasesAt ? await chosenPhases(source, draft) : undefined;
  return phasesAt
    ? { draft: await draftPlanJob(source, { ...wanted, phasesAt }), phasesAt }
    : { draft, phasesAt: wanted.phasesAt };
}

/** Gets the user's agreement before `run` makes or updates a job. Resolves to the `--phases-at` that the user chose. */
export async function agreedReading(
  source: Source,
  { yes, isNew, json, flags }: { yes?: boolean; isNew: boolean; json?: boolean; flags: WrittenSettings },
  context: Context,
): Promise<{ phasesAt?: string }> {
  if (!isNew && !source.url) return {};
  const wanted = { cwd: context.cwd, settings: flags };
  const willBeRefused = source.url && !yes && !context.interactive;
  const { draft, phasesAt } =
    isNew && !willBeRefused
      ? await settledDraft(source, wanted, {
          isTrusted: true,
          isPatient: true,
          mayAsk: context.interactive && !yes && !json,
        })
      : { draft: await draftPlanJob(source, wanted), phasesAt: undefined };
  if (draft.unreadBecause) console.error(paint({ text: `! ${draft.unreadBecause}`, tone: 'warn' }, process.stderr));
  if (!source.url) return { phasesAt };
  console.error(
    previewOf(draft, false)
      .flat()
      .map((line) => paint(line, process.stderr))
      .join('\n'),
  );
  if (!yes && !context.interactive)
    throw new UserError(
      "An issue can be anyone's text, and the checks above would run on this machine.",
      'Read them, and then add --yes.',
    );
  if (!(await agrees("An issue can be anyone's text. Run it, with these checks?", yes, context)))
    throw new UserError('Nothing was run.', 'To edit its checks first, use `ralphss scaffold`.');
  return { phasesAt };
}

// Asks the user, before a plan becomes a job, about a doubtful reading and about a stranger's commands.

import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { withModelReading } from '../../run/read-plan.js';
import { type DraftOptions, draftPlanJob, type PlanDraft } from '../../scaffold/plan-draft.js';
import type { Source } from '../../scaffold/source.js';
import { UserError } from '../../system/errors.js';
import { shellQuote } from '../../system/process/shell.js';
import { printable } from '../../system/text.js';
import { previewOf } from '../../views/draft.js';
import { tell, warn } from '../../views/style.js';
import type { Context } from '../context.js';
import { agrees, answerTo, prompts } from '../dialogs/ask.js';
import { watchReading } from './watch-reading.js';

/** The `--phases-at` that the user chooses, if any. Stopping ends the command. */
async function chosenPhases(source: Source, { plan, warnings }: PlanDraft): Promise<string | undefined> {
  const { doubts, phasesAt } = plan;
  if (doubts.length === 0) return undefined;
  const { log, select } = await prompts();
  log.warn(printable(warnings.join('\n')));
  const others = doubts.flatMap(({ phasesAt: value, line }) => {
    const label = value === 'none' ? 'Make it one phase' : `Take the headings like line ${line} for the phases`;
    return value ? { value, label } : [];
  });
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

interface ReadingChoices {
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
): Promise<string | undefined> {
  if (!isNew && !source.url) return undefined;
  const wanted = { cwd: context.cwd, settings: flags };
  const willBeRefused = source.url && !yes && !context.interactive;
  const choices = { isTrusted: true, isPatient: true, mayAsk: context.interactive && !yes && !json };
  const { draft, phasesAt } =
    isNew && !willBeRefused
      ? await settledDraft(source, wanted, choices)
      : { draft: await draftPlanJob(source, wanted), phasesAt: undefined };
  if (draft.unreadBecause) tell(warn(`! ${draft.unreadBecause}`));
  if (!source.url) return phasesAt;
  tell(previewOf(draft, false));
  if (willBeRefused)
    throw new UserError(
      "An issue can be anyone's text, and the checks above would run on this machine.",
      'Read them, and then add --yes.',
    );
  if (!(await agrees("An issue can be anyone's text. Run it, with these checks?", yes, context)))
    throw new UserError('Nothing was run.', 'To edit its checks first, use `ralphss scaffold`.');
  return phasesAt;
}

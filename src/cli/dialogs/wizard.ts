import { resolve } from 'node:path';
import { confirm, intro, log, select, text } from '@clack/prompts';
import fs from 'fs-extra';
import { cliAgent } from '../../agents/clis/cli-agent.js';
import { CLI_SPECS } from '../../agents/registry.js';
import { inlineAgentIn, resolveSettings } from '../../job/settings/settings.js';
import { claudePlans, likelyPlans } from '../../scaffold/likely-plans.js';
import { type DraftOptions, draftPlanJob, type PlanDraft } from '../../scaffold/plan-draft.js';
import { readSource } from '../../scaffold/source.js';
import { isFile } from '../../system/files.js';
import { displayPath } from '../../system/paths.js';
import { printable } from '../../system/text.js';
import { previewOf } from '../../views/draft.js';
import { flatten, paint } from '../../views/style.js';
import { settledDraft } from '../launch/reading.js';
import { answerTo } from './ask.js';

/** Beyond this many phases with no check, one answer serves them all. */
const MOST_CHECK_QUESTIONS = 5;

/** Asks for all that `scaffold` needs. */
export async function wizard(
  given: DraftOptions,
  flags: { force?: boolean; dryRun?: boolean },
): Promise<{ draft: PlanDraft; force: boolean }> {
  intro('ralphss: make a job from a plan');
  const source = await readSource(await askForPlan(given.cwd), given.cwd);
  const settings = { ...given.settings };
  const rough = await draftPlanJob(source, given);
  const chooseAgent = async (): Promise<void> => {
    if (!settings.agent && !inlineAgentIn(settings)) Object.assign(settings, await askForAgent(rough));
  };
  // The user is asked for the agent early only if that agent has to read the plan.
  const needsReader = rough.plan.reading === 'rough';
  if (needsReader) await chooseAgent();
  const { draft: first, phasesAt } = flags.dryRun
    ? { draft: rough, phasesAt: given.phasesAt }
    : await settledDraft(source, { ...given, settings }, { mayAsk: true });
  for (const lines of previewOf({ ...first, warnings: first.plan.warnings }, false))
    if (flatten(lines).length > 0) log.message(paint(lines));

  if (!needsReader) await chooseAgent();
  const draft = await draftPlanJob(source, { ...given, phasesAt, settings, gates: await askForGates(first) });
  const clashes = !flags.force && !flags.dryRun && fs.existsSync(draft.dir);
  const message = `${displayPath(draft.root, draft.dir)} exists. Replace it, and lose its progress?`;
  return { draft, force: clashes ? await answerTo(confirm({ message, initialValue: false })) : Boolean(flags.force) };
}

async function askForPlan(cwd: string): Promise<string> {
  const options = [
    ...likelyPlans(cwd).map((path) => ({ value: path, label: printable(path) })),
    ...claudePlans(cwd).map(({ path, title }) => ({ value: path, label: `${title} (from Claude Code)`, hint: path })),
  ];
  const picked =
    options.length > 0 &&
    (await answerTo(select({ message: 'Which plan?', options: [...options, { value: '', label: 'Another file…' }] })));
  const validate = (path = ''): string | undefined =>
    isFile(resolve(cwd, path)) ? undefined : 'There is no such file.';
  return picked || answerTo(text({ message: 'Where is the plan?', placeholder: 'plan.md', validate }));
}

async function askForAgent({ root, plan }: PlanDraft): Promise<{ agent?: string }> {
  const job = { source: 'the plan', values: plan.settings };
  const { agent: current, agentCmd, agentAcp } = resolveSettings({ root, job });
  if (agentCmd || agentAcp) return {};
  const known = CLI_SPECS.map((spec) => ({
    value: spec.name,
    hint: cliAgent(spec).missing(root) ? 'not installed' : 'installed',
  }));
  const options = known.some(({ value }) => value === current)
    ? known
    : [{ value: current, hint: 'from your settings' }, ...known];
  const agent = await answerTo(select({ message: 'Which agent?', options, initialValue: current }));
  return agent === current ? {} : { agent };
}

async function askForGates({ phases }: PlanDraft): Promise<Record<string, string>> {
  const unchecked = phases.filter(({ gateFrom }) => gateFrom === 'nowhere');
  const groups = unchecked.length > MOST_CHECK_QUESTIONS ? [unchecked] : unchecked.map((phase) => [phase]);
  const gates: Record<string, string> = {};
  for (const group of groups) {
    const what =
      group.length > 1
        ? `the ${group.length} phases that have no check`
        : `${group[0]?.name} (${printable(group[0]?.title ?? '')})`;
    const command = await answerTo(
      text({ message: `Which command proves ${what}?`, placeholder: 'Leave empty to let it end unverified' }),
    );
    for (const { name } of group) gates[name] = command?.trim() ?? '';
  }
  return gates;
}

// Has the job's agent read a plan that is not plain. The reading is kept with the project, where `readPlan` finds it.

import { labelOf } from '../agents/agent.js';
import { agentChain } from '../agents/registry.js';
import type { JobPlace } from '../job/job.js';
import type { EventSink } from '../job/journal/events.js';
import { runsSomething } from '../job/settings/commands.js';
import { keyOf, SETTING_ENTRIES, type WrittenSettings } from '../job/settings/setting-table.js';
import { inlineAgentIn, resolveSettings, settingsWhere } from '../job/settings/settings.js';
import { keepReadingCost, readerMode } from '../modes/discussion/reader.js';
import type { PlanDraft } from '../scaffold/plan-draft.js';
import type { EarlierTasks } from '../scaffold/readings.js';
import { withScratchJob } from '../scaffold/scratch-job.js';
import type { Source } from '../scaffold/source.js';
import { UserError } from '../system/errors.js';
import type { Outcome } from './run.js';
import { runJob } from './run-job.js';

/** About 100,000 tokens. */
const LONGEST_TEXT = 400_000;
const CALLING_KEYS = SETTING_ENTRIES.flatMap(([name, { group }]) =>
  ['Agent', 'Limits', 'Failures'].includes(group) || name === 'wrap' || name === 'sandbox' ? keyOf(name) : [],
);
const ONE_QUESTION = { notify: [], context: 'fresh', 'on-failure': 'retry', 'max-failures': 2 };

/** Runs the call, with whatever shows its progress or stops it. */
export type ReadingWatcher = (
  about: { plan: string; agent: string },
  call: (hooks: { onEvent?: EventSink; signal?: AbortSignal }) => Promise<Outcome>,
) => Promise<Outcome>;

export interface ReaderOptions {
  flags?: WrittenSettings;
  /** A run follows the reading, so a usage limit is worth waiting for. */
  isPatient?: boolean;
  watch?: ReadingWatcher;
}

interface ReaderJob {
  root: string;
  /** The settings of the job that the plan is for. */
  settings: WrittenSettings;
  earlier?: EarlierTasks;
}

const forCalling = (settings: WrittenSettings): WrittenSettings =>
  settingsWhere(settings, (key) => CALLING_KEYS.includes(key));

/** Resolves to the reason if the reading failed. */
export async function readWithModel(
  source: Source,
  { root, settings: own, earlier }: ReaderJob,
  { flags = {}, isPatient, watch = (_about, call) => call({}) }: ReaderOptions,
): Promise<string | undefined> {
  if (source.text.length > LONGEST_TEXT)
    return `${source.name} is too long for a model to read. Split it into several plans.`;
  const settings = resolveSettings({ root, flags, job: { source: source.name, values: own } });
  const agents = agentChain(settings);
  const agent = agents.map(labelOf).join(', ');
  const failure = (why: string): string => `${agent} could not read the plan. ${why}`.trim();
  const [missing] = settings.wrap ? [] : agents.flatMap((one) => one.missing(root) ?? []);
  if (missing) return failure(missing.message);
  const passingFlags = { ...ONE_QUESTION, ...(!isPatient && { 'max-wait': '30s' }) };
  const request = { mode: readerMode(source, earlier), flags: forCalling(flags), passingFlags };
  const read = (scratch: JobPlace): Promise<Outcome> =>
    watch({ plan: source.name, agent }, (hooks) => runJob({ ...hooks, ...request, job: { ...scratch, root } }));
  try {
    const { reason, message, fix, state } = await withScratchJob('Read a plan', read, forCalling(own));
    keepReadingCost(root, source.text, state.spend);
    return reason === 'done' ? undefined : failure(`${message} ${fix ?? ''}`);
  } catch (error) {
    if (error instanceof UserError) return failure(error.message);
    throw error;
  }
}

/**
 * The draft of a new job, after a model has read the plan if it needs that. Only `run` starts a command that the plan's
 * front matter names, since a stranger's plan may be scaffolded just to look at it.
 */
export async function withModelReading(
  source: Source,
  draftOf: () => Promise<PlanDraft>,
  options: ReaderOptions & { isTrusted?: boolean },
): Promise<PlanDraft> {
  const rough = await draftOf();
  if (rough.plan.reading !== 'rough') return rough;
  const { flags = {}, isTrusted } = options;
  const entries = Object.entries(forCalling(rough.plan.settings));
  const [foreign] = entries.find(([key]) => !isTrusted && runsSomething(key)) ?? [];
  const settings = Object.fromEntries(foreign ? [] : entries);
  const why =
    foreign && !flags.agent && !inlineAgentIn(flags)
      ? `The front matter sets "${foreign}", which only a run starts. To have the plan read now, add --yes.`
      : await readWithModel(source, { root: rough.root, settings }, options);
  return why ? { ...rough, unreadBecause: why, warnings: [why, ...rough.warnings] } : draftOf();
}

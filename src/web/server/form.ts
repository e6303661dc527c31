// The fields of the page's forms, and the settings that they stand for.

import { z } from 'zod';
import { overBudget } from '../../engine/loop/budget.js';
import type { JobState } from '../../job/journal/state.js';
import type { Settings, WrittenSettings } from '../../job/settings/setting-table.js';
import { FLAGS, parseLayer } from '../../job/settings/settings.js';
import { UserError } from '../../system/errors.js';

/** The fields that can be saved as a project's defaults. */
export const optionsSchema = z.object({
  agent: z.string(),
  model: z.string(),
  effort: z.string(),
  loops: z.boolean(),
  cap: z.string(),
  budget: z.string(),
  keepContext: z.boolean(),
  keepTasks: z.boolean(),
  workers: z.string().default(''),
});
export type Options = z.infer<typeof optionsSchema>;

export const formSchema = optionsSchema.extend({
  source: z.enum(['prompt', 'plan', 'topic']),
  prompt: z.string(),
  file: z.string(),
  /** A plan's text, in place of a file. */
  pasted: z.string().optional(),
  /** The `version` of the preview that the person has seen. */
  previewed: z.string().optional(),
  /** Makes a new job, although the plan has a job already. */
  startsOver: z.boolean().optional(),
});
export type JobForm = z.infer<typeof formSchema>;

const FIELDS: Record<string, string> = {
  'max-cost': 'The budget',
  'max-tokens': 'The budget of tokens',
  'max-time': 'The time limit',
  'max-iterations': 'The iteration cap',
  parallel: 'The number of workers',
};

/** Checks one field at a time, so that a refusal can name the field in place of the flag. */
function parseFields(values: WrittenSettings): Partial<Settings> {
  for (const [key, value] of Object.entries(values)) {
    try {
      parseLayer({ source: FLAGS, values: { [key]: value } });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      throw new UserError(`${FIELDS[key] ?? `The ${key}`} cannot be ${JSON.stringify(value)}.`, error.fix);
    }
  }
  return parseLayer({ source: FLAGS, values });
}

export function settingsOf(form: JobForm): WrittenSettings {
  const isPrompt = form.source === 'prompt';
  const wanted = {
    ...(form.source !== 'topic' && { agent: form.agent, model: form.model, 'keep-context': form.keepContext }),
    effort: form.effort,
    'max-cost': form.budget,
    'max-iterations': isPrompt && !form.loops ? 1 : form.source !== 'topic' && form.cap,
    'keep-tasks': isPrompt && form.keepTasks,
    parallel: form.source === 'plan' && form.workers,
  };
  const settings = Object.fromEntries(Object.entries(wanted).filter(([, value]) => value));
  parseFields(settings);
  return settings;
}

/** A job remembers its last budget, so a budget that is used up already would only lower the job's limit. */
export function requireBudgetLeft(values: WrittenSettings, { used }: JobState): void {
  const { maxCost, maxTokens, maxTime } = parseFields(values);
  const ending = overBudget({
    settings: { maxCost, maxTokens, maxTime },
    state: { used, run: undefined, lastTurn: undefined },
  });
  if (ending) throw new UserError(`That is too little. ${ending.message}`, 'Give more than the job has used.');
}

// Builds a turn's prompt. A resumed session also gets a short version that holds only what is new.

import type { JobState } from '../../job/journal/state.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Render } from '../../job/templates.js';
import { hashOf } from '../../system/text.js';
import type { Guidance } from '../turn/guidance.js';
import type { SessionChoice } from '../turn/sessions.js';
import type { Goal, Prompt } from './goal.js';

export interface BriefingContext {
  state: Pick<JobState, 'memory'>;
  settings: Pick<Settings, 'context'>;
  render: Render;
}

export interface Occasion {
  iteration: number;
  cap: number;
  /** Guidance that stays true from turn to turn. */
  reminders: Guidance[];
  /** Guidance about what went wrong in the last turn. */
  corrections: Guidance[];
  session?: SessionChoice['resumed'];
}

export interface Briefing extends Prompt {
  news?: string;
  told?: string[];
}

const shortHash = (text: string): string => hashOf(text).slice(0, 12);

export function briefingFor(
  { state, settings, render }: BriefingContext,
  goal: Pick<Goal, 'prompt'>,
  { iteration, cap, reminders, corrections, session }: Occasion,
): Briefing {
  const rendered = (list: Guidance[]): string[] =>
    list.map(({ template, data = {} }) => render(`guidance/${template}`, data).trim());
  const { summaries, notes, files } = state.memory;
  const learned = notes.length + files.length > 0 ? [{ template: 'learned', data: { notes, files } }] : [];
  const [standing, urgent] = [rendered(reminders), rendered(corrections)];
  const whole = goal.prompt({ iteration, cap, guidance: [...urgent, ...standing, ...rendered(learned)], summaries });
  const lasting = whole.lasting?.text;
  if (settings.context !== 'warm' || !lasting || !whole.text.includes(lasting)) return whole;

  const told = [lasting, ...standing].map(shortHash);
  // A session that began with a user's message has been told nothing yet, so it gets the whole prompt.
  if (!session?.told.length) return { ...whole, told };
  const isNew = (text: string): boolean => !session.told.includes(shortHash(text));
  const { text } = goal.prompt({ iteration, cap, guidance: [...urgent, ...standing.filter(isNew)], summaries: [] });
  const news = isNew(lasting) ? text : render('prompt/news', { text: text.replace(lasting, '').trim() });
  return { ...whole, told, news };
}

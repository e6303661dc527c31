// Builds the request for a turn: its session and its prompt. A resumed session is sent only what is new.

import type { Agent } from '../../agents/agent.js';
import { hashOf } from '../../system/text.js';
import { chooseSession, type SessionChoice } from '../turn/sessions.js';
import type { TurnRequest } from '../turn/turn.js';
import { correctionsFor, type PromptContext, type SoFar } from './corrections.js';
import type { Goal, Guidance, Prompt, PromptFacts } from './goal.js';
import { remindersFor } from './reminders.js';

export interface Occasion extends SoFar {
  agent: Agent;
  iteration: number;
  /** The dollars that the call may spend. */
  costLeft?: number;
  /** A reason to start a fresh session, because a session that has gone wrong tends to repeat its mistake. */
  setback?: string;
}

export async function requestFor(run: PromptContext, goal: Goal, occasion: Occasion): Promise<TurnRequest> {
  const { phase, step, access, checklist, promptFile, wantsAnswer, throwAway, worker = 1 } = goal;
  const { agent, iteration, costLeft, setback, last, red } = occasion;
  const corrections = await correctionsFor(run, goal, occasion);
  const place = { iteration, cap: goal.cap() };
  const { key, resumed, freshBecause } = chooseSession(run, { worker, phase, step, agent, setback });
  const {
    header,
    text: prompt,
    task,
    isVerbatim,
    lasting,
    news,
    told,
  } = briefing(run, goal, place, corrections, resumed);
  const session = resumed && { id: resumed.id, used: resumed.used, news };
  const settings = { ...run.settings, ...goal.overrides };
  const isRetry = red !== undefined || (task !== undefined && task === last?.task && last.ticked.length === 0);
  return {
    call: { agent, prompt, isVerbatim, lasting, session, access, settings, throwAway, costLeft },
    start: { worker, phase, step, ...place, header, task, resumes: resumed?.id, freshBecause },
    kept: { sessionKey: key, told },
    checklist,
    promptFile,
    wantsAnswer,
    rescuedBefore: isRetry ? last?.rescued : undefined,
  };
}

const shortHash = (text: string): string => hashOf(text).slice(0, 12);

/** `news` is the short prompt for a resumed session, and `told` has hashes of what the session will then know. */
function briefing(
  { job, state, settings, render }: PromptContext,
  goal: Goal,
  { iteration, cap }: Pick<PromptFacts, 'iteration' | 'cap'>,
  corrections: Guidance[],
  session: SessionChoice['resumed'],
): Prompt & { news?: string; told?: string[] } {
  const rendered = (list: Guidance[]): string[] =>
    list.map(({ template, data = {} }) => render(`guidance/${template}`, data).trim());
  const { summaries, notes, files } = state.memory;
  const learned = notes.length + files.length > 0 ? [{ template: 'learned', data: { notes, files } }] : [];
  const [standing, urgent] = [rendered(remindersFor(job, state, goal.phase, goal.step)), rendered(corrections)];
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

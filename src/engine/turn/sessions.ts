import { type Agent, labelOf } from '../../agents/agent.js';
import { MESSAGE_STEP, type TurnStart } from '../../job/journal/events.js';
import type { KeptSession } from '../../job/journal/memory.js';
import { traitsOf } from '../../job/kinds.js';
import type { StepContext } from '../context.js';

export const SESSION_LIFE_MS: number = 24 * 3_600_000;
/** The shortest prompt-cache lifetime that any model service promises. */
const USUAL_CACHE_LIFE_MS = 5 * 60_000;
/** Limits a session's length when the agent does not report its token counts. */
const MOST_UNMEASURED_TURNS = 8;

export interface NextTurn extends Pick<TurnStart, 'phase' | 'step' | 'worker'> {
  agent: Agent;
  /** Says how the last turns went wrong, if they did. */
  setback?: string;
}

export interface SessionChoice {
  /** The key under which the session is saved. Missing if the session will never be resumed. */
  key?: string;
  resumed?: KeptSession;
  freshBecause?: string;
}

/** Hooks and reviews always start fresh. The key includes the folder, since most CLIs tie a session to a folder. */
export function chooseSession(run: StepContext, next: NextTurn): SessionChoice {
  const { context } = run.settings;
  if (context === 'fresh' || !traitsOf(run.job).writes || (next.step && next.step !== MESSAGE_STEP)) return {};
  const key = `${next.agent.name} ${next.worker} ${run.workspace.dir}`;
  const session = run.state.memory.sessions.get(key);
  if (!session) return { key };
  const isOld = run.clock.now() - Date.parse(session.since) >= SESSION_LIFE_MS;
  const freshBecause = isOld
    ? 'the session is a day old'
    : context === 'warm'
      ? whyNotWarm(run, session, next)
      : undefined;
  return freshBecause ? { key, freshBecause } : { key, resumed: session };
}

function whyNotWarm({ settings, clock }: StepContext, session: KeptSession, next: NextTurn): string | undefined {
  const { maxContext } = settings;
  // Without a reported size, the tokens that did not come from the cache add up to the session's context.
  const size = session.contextTokens ?? session.used.inputTokens + session.used.outputTokens;
  if (session.isCutShort) return "the session's last turn was cut short";
  if (next.setback) return next.setback;
  if (session.isBehind) return "the job has changed since the session's last turn";
  if (session.agent !== labelOf(next.agent)) return 'the model has changed';
  if (maxContext > 0 && size > maxContext) return `the context has ${size} tokens, and --max-context is ${maxContext}`;
  if (size === 0 && session.turns >= MOST_UNMEASURED_TURNS)
    return `the session has had ${session.turns} turns, and its size is unknown`;
  if (clock.now() - Date.parse(session.lastAt) > (session.cacheLifeMs ?? USUAL_CACHE_LIFE_MS))
    return 'the cache has expired';
  return next.phase !== session.phase && !next.step ? 'a new phase begins' : undefined;
}

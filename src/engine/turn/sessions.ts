import type { Agent, AgentCall } from '../../agents/agent.js';
import type { Job } from '../../job/job.js';
import { MESSAGE_STEP, type TurnStart } from '../../job/journal/events.js';
import type { JobState } from '../../job/journal/state.js';
import { traitsOf } from '../../job/kinds.js';
import type { Settings } from '../../job/settings/setting-table.js';
import type { Clock } from '../../system/clock.js';

export const SESSION_LIFE_MS: number = 24 * 3_600_000;

export interface SessionContext {
  job: Pick<Job, 'kind'>;
  settings: Pick<Settings, 'keepContext'>;
  workspace: { dir: string };
  state: Pick<JobState, 'sessions'>;
  clock: Pick<Clock, 'now'>;
}

/** Which kept context a turn belongs to, if any. Most CLIs tie a session to its folder; hooks and reviews start fresh. */
export function sessionKeyOf(run: SessionContext, agent: Agent, { step, worker }: TurnStart): string | undefined {
  const keeps = run.settings.keepContext && traitsOf(run.job).writes && (!step || step === MESSAGE_STEP);
  return keeps ? `${agent.name} ${worker} ${run.workspace.dir}` : undefined;
}

export function sessionFor(run: SessionContext, key: string | undefined): AgentCall['session'] {
  const session = key === undefined ? undefined : run.state.sessions.get(key);
  return session && run.clock.now() - Date.parse(session.since) < SESSION_LIFE_MS ? session : undefined;
}

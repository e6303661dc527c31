import type { AgentEvent } from '../job/journal/events.js';

type Notice = Extract<AgentEvent, { type: 'notice' }>;

export const warning = (message: string): Notice => ({ type: 'notice', level: 'warning', message });

export const sessionNotResumed = (agent: string, id: string): Notice => ({
  type: 'notice',
  level: 'info',
  message: `${agent} could not resume the session ${id}, so this is a new one.`,
});

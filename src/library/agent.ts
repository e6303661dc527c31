import type { Agent as EngineAgent } from '../agents/agent.js';
import { failureOf } from '../agents/classify.js';
import type { AgentEvent } from '../job/journal/events.js';
import type { Usage } from '../job/journal/usage.js';
import { unlessAborted } from '../system/abort.js';

export interface AgentCall {
  prompt: string;
  cwd: string;
  /** The `RALPHSS_*` variables. */
  env: Record<string, string>;
  signal: AbortSignal;
  onEvent(event: AgentEvent): void;
}

export interface AgentResult {
  /** The final message. */
  text: string;
  usage?: Partial<Usage>;
}

/** An agent of your own. What `run` throws is a failed turn: a rate limit is waited out, and the rest retried. */
export interface Agent {
  name: string;
  /** Prices its tokens. */
  model?: string;
  run(call: AgentCall): Promise<AgentResult>;
}

export function adopt(agent: Agent): EngineAgent {
  return {
    name: agent.name,
    model: agent.model,
    pricedAs: agent.model,
    reportsCost: false,
    permissions: () => 'runs in this process',
    missing: () => undefined,
    fixFor: () => "Check the agent's key and model.",
    async run({ prompt, cwd, env, signal, onEvent }) {
      let isOver = false;
      try {
        signal.throwIfAborted();
        // It may ignore the signal, and must then neither hold the run up nor write to its journal.
        const call: AgentCall = { prompt, cwd, env, signal, onEvent: (event) => (isOver ? undefined : onEvent(event)) };
        const { text, usage } = await unlessAborted(agent.run(call), signal);
        const { inputTokens = 0, cachedTokens = 0, outputTokens = 0, cost } = usage ?? {};
        return { text: text ?? '', usage: usage && { inputTokens, cachedTokens, outputTokens, cost } };
      } catch (error) {
        return { text: '', failure: failureOf(error) };
      } finally {
        isOver = true;
      }
    },
  };
}

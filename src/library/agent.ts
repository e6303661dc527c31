import type { Agent as EngineAgent } from '../agents/agent.js';
import { failureOf } from '../agents/classify.js';
import type { AgentEvent } from '../job/journal/events.js';
import type { Usage } from '../job/journal/usage.js';
import { unlessAborted } from '../system/abort.js';

export interface AgentCall {
  prompt: string;
  cwd: string;
  /** The `RALPHSS_*` environment variables of the turn. */
  env: Record<string, string>;
  signal: AbortSignal;
  onEvent(event: AgentEvent): void;
}

export interface AgentResult {
  /** The final message. */
  text: string;
  usage?: Partial<Usage>;
}

/**
 * An agent that you write yourself. If `run` throws, the turn has failed: a rate limit is waited out, and other errors
 * are retried.
 */
export interface Agent {
  name: string;
  /** The model's id, by which the agent's tokens are priced. */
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
        // The agent may ignore the signal. After an abort, it must neither delay the run nor write to the journal.
        const call: AgentCall = { prompt, cwd, env, signal, onEvent: (event) => (isOver ? undefined : onEvent(event)) };
        const { text, usage } = await unlessAborted(agent.run(call), signal);
        const { inputTokens = 0, cachedTokens = 0, outputTokens = 0, cost } = usage ?? {};
        // An answer always takes tokens, so a count of none means that the usage is unknown, and not that it was free.
        const isKnown = cost !== undefined || inputTokens + cachedTokens + outputTokens > 0;
        return { text: text ?? '', usage: isKnown ? { inputTokens, cachedTokens, outputTokens, cost } : undefined };
      } catch (error) {
        return { text: '', failure: failureOf(error) };
      } finally {
        isOver = true;
      }
    },
  };
}

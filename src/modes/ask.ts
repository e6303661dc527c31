import { agentChain } from '../agents/registry.js';
import type { Goal, Prompt } from '../engine/loop/goal.js';
import { iterate, type LoopContext } from '../engine/loop/iterate.js';
import type { Ending } from '../job/journal/ending.js';

export interface AskRequest extends Pick<Goal, 'phase' | 'worker' | 'step' | 'promptFile' | 'throwAway'> {
  /** Defaults to the job's agent. */
  agent?: string;
  /** The first line of a plain text is its header. */
  prompt: string | (() => Prompt);
  /** Called as soon as the answer arrives, so that a stop at that moment does not lose what was paid for. */
  onAnswer?(answer: string, earlierWords: string): void;
}

/** Gets one answer from an agent that cannot change the project. A failed or empty turn is retried, and is never the answer. */
export async function ask(
  run: LoopContext,
  { agent, prompt, onAnswer, ...question }: AskRequest,
): Promise<string | Ending> {
  let answer: string | undefined;
  const { ending } = await iterate(run, {
    ...question,
    access: 'read-only',
    overrides: { context: 'fresh' },
    wantsAnswer: true,
    agents: () => agentChain(run.settings, agent),
    prompt: typeof prompt === 'string' ? () => ({ header: prompt.split('\n', 1)[0] ?? '', text: prompt }) : prompt,
    cap: () => 0,
    workLeft: () => answer === undefined,
    prove: async () => undefined,
    afterTurn({ failure, text, earlierWords }) {
      if (failure) return;
      answer = text.trim();
      onAnswer?.(answer, earlierWords);
    },
  });
  return answer ?? (ending as Ending);
}

import type { Goal, Prompt } from '../engine/loop/goal.js';
import type { LoopContext } from '../engine/loop/iterate.js';
import { iterate } from '../engine/loop/iterate.js';
import type { Ending } from '../job/journal/ending.js';

export interface AskRequest extends Pick<Goal, 'phase' | 'worker' | 'step' | 'agents' | 'promptFile' | 'throwAway'> {
  prompt(): Prompt;
  /** Called as soon as the answer arrives, so that a stop at that moment does not lose what was paid for. */
  onAnswer?(answer: string, earlierWords: string): void;
}

/** A prompt whose first line is its header. */
export const headed =
  (text: string): AskRequest['prompt'] =>
  () => ({ header: text.split('\n', 1)[0] ?? '', text });

/** Gets one answer from an agent that cannot change the project. A failed or empty turn is retried, and is never the answer. */
export async function ask(run: LoopContext, { onAnswer, ...question }: AskRequest): Promise<string | Ending> {
  let answer: string | undefined;
  const { ending } = await iterate(run, {
    ...question,
    access: 'read-only',
    overrides: { context: 'fresh' },
    wantsAnswer: true,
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

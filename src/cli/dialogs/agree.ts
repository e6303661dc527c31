import type { Context } from '../context.js';

/** Asks for confirmation on a terminal. Without a terminal, or with `--yes`, the answer is yes. */
export async function agrees(message: string, yes: boolean | undefined, { interactive }: Context): Promise<boolean> {
  if (yes || !interactive) return true;
  const [{ confirm }, { answerTo }] = await Promise.all([import('@clack/prompts'), import('./ask.js')]);
  return answerTo(confirm({ message }));
}

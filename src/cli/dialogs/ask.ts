import type { Context } from '../context.js';

type Prompts = typeof import('@clack/prompts');

/** The answer to a prompt. Cancelling one ends the command as Ctrl-C would. */
export async function answerTo<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const [answer, { cancel, isCancel }] = await Promise.all([prompt, prompts()]);
  if (!isCancel(answer)) return answer as Exclude<T, symbol>;
  cancel('Cancelled.');
  return process.exit(130);
}

/** The library is loaded only when there is something to ask. */
export const prompts = (): Promise<Prompts> => import('@clack/prompts');

/** Asks for confirmation on a terminal. Without a terminal, or with `--yes`, the answer is yes. */
export async function agrees(message: string, yes: boolean | undefined, { interactive }: Context): Promise<boolean> {
  return yes || !interactive || answerTo((await prompts()).confirm({ message }));
}

import { cancel, isCancel } from '@clack/prompts';

/** The answer to a prompt. Cancelling one ends the command as Ctrl-C would. */
export async function answerTo<T>(prompt: Promise<T>): Promise<Exclude<T, symbol>> {
  const answer = await prompt;
  if (!isCancel(answer)) return answer as Exclude<T, symbol>;
  cancel('Cancelled.');
  return process.exit(130);
}

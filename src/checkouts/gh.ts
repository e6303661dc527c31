import { type Captured, capture } from '../system/process/process.js';

export type Gh = (args: string[], input?: string) => Promise<Captured>;

/** The GitHub CLI, which must never wait for an answer. */
export function ghIn(cwd: string, login: Record<string, string> = {}, timeoutMs = 120_000): Gh {
  const env = { GH_PROMPT_DISABLED: '1', NO_COLOR: '1', ...login };
  return (args, input) => capture({ command: 'gh', args, cwd, input, env, timeoutMs });
}

/** Asks about one host where it is known, since gh otherwise fails for a stale login on any. */
export async function isLoggedIn(gh: Gh, host: string | undefined): Promise<boolean> {
  const status = ['auth', 'status', ...(host ? ['--hostname', host] : [])];
  // A stale second account fails it too, unless gh is new enough to know --active.
  return (await gh(status)).exitCode === 0 || (await gh([...status, '--active'])).exitCode === 0;
}

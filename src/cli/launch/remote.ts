import { text } from 'node:stream/consumers';
import { Remote } from '../../system/git/remote.js';
import type { Context } from '../context.js';

export interface RemoteOptions {
  remote?: string;
  tokenStdin?: boolean;
}

export async function remoteOf(
  { remote, tokenStdin }: RemoteOptions,
  { cwd }: Context,
): Promise<{ remote: Remote; token?: string }> {
  const token = tokenStdin ? (await text(process.stdin)).trim() : undefined;
  return { remote: await Remote.open(cwd, { remote, token }), token };
}

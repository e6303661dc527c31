// Some agents take a key from their environment only after the client has called `authenticate`.

import type { ClientContext, InitializeResponse } from '@agentclientprotocol/sdk/unstable';
import { errorMessage } from '../../system/errors.js';
import { classify } from '../classify.js';
import { object } from '../json.js';

type Method = NonNullable<InitializeResponse['authMethods']>[number];

export const wantsLogin = (error: unknown): boolean =>
  object(error).code === -32_000 &&
  /auth|log ?in|key/i.test(`${errorMessage(error)} ${classify(errorMessage(error)).kind}`);

/** A method that opens a browser or a terminal waits for a person, and nobody is there. */
function isUnattended(method: Method): boolean {
  const words = `${method.id} ${method.name}`;
  return (
    object(method).type !== 'terminal' &&
    (/key|token/i.test(words) || !/oauth|log.?in|sign.?in|browser|chatgpt/i.test(words))
  );
}

/** Calls `open`. While the agent wants a login, it tries each login method that needs no person and retries. */
export async function withLogin<Session>(
  agent: ClientContext,
  methods: readonly Method[],
  open: () => Promise<Session>,
): Promise<Session> {
  for (const method of methods.filter(isUnattended)) {
    try {
      return await open();
    } catch (error) {
      if (!wantsLogin(error)) throw error;
      await agent.request('authenticate', { methodId: method.id }).catch(() => {});
    }
  }
  return open();
}

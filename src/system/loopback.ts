import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { errorMessage, UserError } from './errors.js';
import { hashOf } from './text.js';

export const newToken = (): string => randomBytes(24).toString('hex');

export function hasToken(authorization: string | undefined, token: string): boolean {
  // The tokens are hashed because `timingSafeEqual` needs inputs of equal length.
  const digest = (text: string): Buffer => Buffer.from(hashOf(text));
  return timingSafeEqual(digest(authorization?.replace(/^bearer /i, 'Bearer ') ?? ''), digest(`Bearer ${token}`));
}

/** Port 0 picks any free port. */
export async function listenOnLoopback(
  fetch: (request: Request) => Response | Promise<Response>,
  port: number,
): Promise<{ url: string; close(): void }> {
  // The adapter's stand-in for a Request cannot be copied, which hono does to a body of unknown length.
  const real = ({ url, method, headers, body }: Request): Request =>
    new Request(url, { method, headers, body, duplex: 'half' } as RequestInit);
  const server = createServer(getRequestListener((request) => fetch(real(request)), { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    throw new UserError(`Cannot listen on port ${port}: ${errorMessage(error)}`, 'Choose another port, or 0 for any.');
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

import { once } from 'node:events';
import { execa } from 'execa';
import { findRoot } from '../../job/find.js';
import { dim, print } from '../../views/style.js';
import { serveUi } from '../../web/server/server.js';
import type { Handler } from '../context.js';
import { abortOnSignals } from '../signals.js';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

export const ui: Handler<{ port?: string; open: boolean }> = async (_args, { port = '0', open }, { cwd }) => {
  const stopped = once(abortOnSignals(), 'abort');
  const { address, close } = await serveUi(findRoot(cwd), Number(port));
  print(address, dim('Ctrl-C closes the page. Runs go on.'));
  const opener = OPENERS[process.platform] ?? 'xdg-open';
  if (open) execa(opener, [address], { detached: true, stdio: 'ignore', reject: false }).unref();
  await stopped;
  close();
};

import { once } from 'node:events';
import { execa } from 'execa';
import { findRoot } from '../../job/find.js';
import { print } from '../../views/style.js';
import { serveUi } from '../../web/server/server.js';
import type { Handler } from '../context.js';
import { abortOnSignals } from '../signals.js';

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

const ui: Handler<{ port?: string; open: boolean }> = async (_args, { port = '0', open }, { cwd }) => {
  const stopped = once(abortOnSignals(), 'abort');
  const { address, close } = await serveUi(findRoot(cwd), Number(port));
  print([address, { text: 'Ctrl-C closes the page. Runs go on.', tone: 'dim' }]);
  if (open)
    execa(OPENERS[process.platform] ?? 'xdg-open', [address], {
      detached: true,
      stdio: 'ignore',
      reject: false,
    }).unref();
  await stopped;
  close();
  return undefined;
};

export default ui;

import fs from 'fs-extra';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { hasToken, listenOnLoopback, newToken } from '../../system/loopback.js';
import { packagePath } from '../../system/paths.js';
import { api } from './api.js';
import { Projects } from './projects.js';

const ASSETS: Record<string, [file: string, type: string]> = {
  '/': ['index.html', 'text/html'],
  '/main.js': ['main.js', 'text/javascript'],
  '/main.css': ['main.css', 'text/css'],
};

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

/** Serves the page. Its address carries the token in the fragment, which a browser sends to nobody. */
export async function serveUi(root: string, port: number): Promise<{ address: string; close(): void }> {
  const token = newToken();
  let hosts: string[] = [];
  const app = new Hono();
  // This server can run commands. Checking Host stops DNS rebinding, and checking Origin stops other sites' pages.
  app.use(async (c, next) => {
    const [host = '', origin] = [c.req.header('host'), c.req.header('origin')];
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    return hosts.includes(host) && (origin === undefined || origin === `http://${host}`)
      ? next()
      : c.json({ error: 'Wrong Host or Origin.' }, 403);
  });
  app.use('/api/*', async (c, next) =>
    hasToken(c.req.header('authorization'), token)
      ? next()
      : c.json({ error: 'Open the address that `ralphss ui` printed; it carries the key to this page.' }, 401),
  );
  app.use('/api/*', bodyLimit({ maxSize: 2 ** 22 }));
  app.route('/api', api(new Projects(root)));
  for (const [path, [file, type]] of Object.entries(ASSETS)) {
    app.get(path, (c) =>
      c.body(fs.readFileSync(packagePath('dist/page', file), 'utf8'), 200, {
        'content-type': `${type}; charset=utf-8`,
      }),
    );
  }
  const { url, close } = await listenOnLoopback(app.fetch, port);
  hosts = ['127.0.0.1', 'localhost'].map((name) => `${name}:${new URL(url).port}`);
  return { address: `${url}/#token=${token}`, close };
}

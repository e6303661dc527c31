import { join } from 'node:path';
import fs from 'fs-extra';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { object, parseJsonObject, text } from '../../agents/json.js';
import { postedTasksDir, tokenFile } from '../../job/layout.js';
import { readTextIfPresent, writeAtomic } from '../../system/files.js';
import { hasToken, listenOnLoopback, newToken } from '../../system/loopback.js';
import type { ModeContext } from '../mode.js';
import type { Backlog } from './backlog.js';
import type { Stop } from './task-file.js';

const LARGEST_BODY_BYTES = 2 ** 20;
const MOST_WAITING = 100;

/** Accepts tasks over HTTP. Each task is flushed to disk before the request is acknowledged. */
export async function serveTasks(run: ModeContext, port: number, backlog: Backlog): Promise<Stop> {
  const { dir } = run.job;
  const token = run.settings.token ?? readTextIfPresent(tokenFile(dir)) ?? newToken();
  if (!run.settings.token) writeAtomic(tokenFile(dir), token, 0o600);

  let count = 0;
  const app = new Hono();
  app.use(async (c, next) =>
    hasToken(c.req.header('authorization'), token)
      ? next()
      : c.json({ error: 'Send the header "Authorization: Bearer TOKEN".' }, 401),
  );
  app.post(
    '*',
    bodyLimit({ maxSize: LARGEST_BODY_BYTES, onError: (c) => c.json({ error: 'A task can be 1 MB at most.' }, 413) }),
    async (c) => {
      const body = await c.req.text();
      const json = object(parseJsonObject(body));
      const task = text(json.task) || text(json.prompt) || text(json.text) || body;
      if (task.trim() === '' || task.includes('\0'))
        return c.json({ error: 'The body must be the text of a task.' }, 400);
      if (backlog.size >= MOST_WAITING)
        return c.json({ error: 'The queue is full. Try again in a minute.' }, 429, { 'retry-after': '60' });
      const id = `${Date.now()}-${String(++count).padStart(6, '0')}`;
      const path = join(postedTasksDir(dir), `${id}.md`);
      writeAtomic(path, task);
      const fd = fs.openSync(path, 'r+');
      fs.fsyncSync(fd);
      fs.closeSync(fd);
      backlog.add({ id: path, path, text: task });
      return c.json({ id }, 202);
    },
  );
  app.onError((error, c) => c.json({ error: error.message }, 500));

  const { url, close } = await listenOnLoopback(app.fetch, port);
  run.recorder.notice(
    'info',
    `Post a task: curl ${url}/tasks -H "Authorization: Bearer ${run.settings.token ? 'TOKEN' : token}" -d 'The task'`,
  );
  return close;
}

// A route for each thing that a person can do to a job.

import { type Context, Hono } from 'hono';
import pLimit from 'p-limit';
import { z } from 'zod';
import { askForFreshContext, ORDERS, reviseMessage } from '../../job/control/inbox.js';
import { sayTo } from '../../job/control/steer.js';
import type { Undo } from '../../job/journal/events.js';
import { loadJob } from '../../job/load.js';
import { flagWords } from '../../job/settings/settings.js';
import { approvePhase } from '../../run/changes/approve.js';
import { answerQuestion, skipWork, withdrawMessage } from '../../run/changes/ask.js';
import { redoWork } from '../../run/changes/redo.js';
import { builtOnWarning, undoWork } from '../../run/changes/undo.js';
import { UserError } from '../../system/errors.js';
import type { Feed } from './feed.js';
import { requireBudgetLeft } from './form.js';
import { startRun } from './start-run.js';

/** `work` names the tasks and commits, so that a person takes back only the work that was shown. */
export type PlannedUndo = Undo & { warning?: string; work: string };

const text = z.string();
const budget = z.partialRecord(z.enum(['max-cost', 'max-tokens', 'max-time']), text).default({});

export function actionRoutes(feedOf: (c: Context) => Feed): Hono {
  const app = new Hono();
  const post = <Shape extends z.ZodRawShape>(
    route: string,
    shape: Shape,
    act: (body: z.infer<z.ZodObject<Shape>>, feed: Feed) => unknown,
  ): unknown =>
    app.post(route, async (c) => c.json((await act(z.object(shape).parse(await c.req.json()), feedOf(c))) ?? {}));
  // An approval holds the job's lock while it lands, and the next click must not be refused for that.
  const oneAtATime = pLimit(1);
  const decide: typeof post = (route, shape, act) => post(route, shape, (body, feed) => oneAtATime(act, body, feed));

  post('/run', { budget }, (body, { place, state }) => {
    requireBudgetLeft(body.budget, state);
    return startRun(place, ['--as-before', ...flagWords(body.budget)]);
  });
  post('/prove', {}, (_, { place }) => startRun(place, [], 'verify'));
  post('/fresh', {}, (_, { place }) => askForFreshContext(place.dir));
  post('/order', { order: z.enum(ORDERS) }, ({ order }, feed) => feed.steer(order));
  post('/say', { text }, (body, { place, state }) =>
    sayTo(loadJob(place), body.text, () => startRun(place, ['--only-messages']), state),
  );
  post('/revise', { id: text, text }, (body, { place }) => reviseMessage(place.dir, body.id, body.text));
  post('/withdraw', { id: text }, ({ id }, { place }) => withdrawMessage(place, id));

  decide('/answer', { text, to: z.number() }, (body, { place }) => answerQuestion(loadJob(place), body.text, body.to));
  decide('/approve', { phase: text }, async ({ phase }, { place }) => ({ phase: await approvePhase(place, phase) }));
  decide('/skip', { what: text }, ({ what }, { place }) => skipWork(loadJob(place), what));
  decide('/redo', { what: text, note: text }, ({ what, note }, { place }) => redoWork(place, what, note));
  // Without `work`, the undo is only planned.
  decide('/undo', { phase: text.optional(), note: text.optional(), work: text.optional() }, async (body, { place }) => {
    let planned: PlannedUndo | undefined;
    const confirm = (undo: Undo): boolean => {
      const work = JSON.stringify([undo.tasks, undo.commits.map(({ sha }) => sha)]);
      if (body.work && body.work !== work)
        throw new UserError('The job has changed since that was shown, so nothing was undone.', 'Look again.');
      planned = { ...undo, work, warning: builtOnWarning(undo) };
      return body.work === work;
    };
    await undoWork(place, { phase: body.phase, note: body.note, confirm });
    return planned;
  });
  return app;
}

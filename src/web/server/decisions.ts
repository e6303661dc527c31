// A route for each thing that a person can decide about a job.

import { type Context, Hono } from 'hono';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { Undo } from '../../job/journal/events.js';
import { loadJob } from '../../job/load.js';
import { approvePhase } from '../../run/changes/approve.js';
import { answerQuestion, skipWork } from '../../run/changes/ask.js';
import { redoWork } from '../../run/changes/redo.js';
import { builtOnWarning, undoWork } from '../../run/changes/undo.js';
import { UserError } from '../../system/errors.js';
import type { Feed } from './feed.js';

export type PlannedUndo = Undo & { warning?: string };

const BODIES = {
  answer: z.object({ text: z.string(), to: z.number().optional() }),
  approve: z.object({ phase: z.string() }),
  skip: z.object({ what: z.string() }),
  redo: z.object({ what: z.string(), note: z.string() }),
  undo: z.object({
    phase: z.string().optional(),
    note: z.string().optional(),
    dryRun: z.boolean().optional(),
    /** The work that the person saw, and agreed to take back. */
    shown: z.object({ tasks: z.array(z.string()), commits: z.array(z.object({ sha: z.string() })) }).optional(),
  }),
};

const workIn = ({ tasks, commits }: { tasks: string[]; commits: { sha: string }[] }): string =>
  JSON.stringify([tasks, commits.map(({ sha }) => sha)]);

export function decisionRoutes(feedOf: (c: Context) => Feed): Hono {
  const app = new Hono();
  // An approval holds the job's lock while it lands, and the next click must not be refused for that.
  const oneAtATime = pLimit(1);
  app.post('/answer', async (c) => {
    const { text, to } = BODIES.answer.parse(await c.req.json());
    return c.json(await oneAtATime(() => answerQuestion(loadJob(feedOf(c).place), text, to)));
  });
  app.post('/approve', async (c) => {
    const { phase } = BODIES.approve.parse(await c.req.json());
    await oneAtATime(() => approvePhase(feedOf(c).place, phase));
    return c.json({ ok: true });
  });
  app.post('/skip', async (c) => {
    const { what } = BODIES.skip.parse(await c.req.json());
    return c.json(await oneAtATime(() => skipWork(loadJob(feedOf(c).place), what)));
  });
  app.post('/redo', async (c) => {
    const { what, note } = BODIES.redo.parse(await c.req.json());
    return c.json(await oneAtATime(() => redoWork(feedOf(c).place, what, note)));
  });
  app.post('/undo', async (c) => {
    const { phase, note, dryRun, shown } = BODIES.undo.parse(await c.req.json());
    let planned: PlannedUndo | undefined;
    const confirm = (undo: Undo): boolean => {
      if (shown && workIn(shown) !== workIn(undo))
        throw new UserError('The job has changed since that was shown, so nothing was undone.', 'Look again.');
      planned = { ...undo, warning: builtOnWarning(undo) };
      return !dryRun;
    };
    await oneAtATime(() => undoWork(feedOf(c).place, { phase, note, confirm }));
    return c.json(planned ?? null);
  });
  return app;
}

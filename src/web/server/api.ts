import { type Context, Hono } from 'hono';
import { type SSEStreamingApi, streamSSE } from 'hono/streaming';
import { z } from 'zod';
import { API } from '../../agents/api/api.js';
import { cliAgent } from '../../agents/clis/cli-agent.js';
import { CLI_SPECS } from '../../agents/registry.js';
import { askForFreshContext, ORDERS, reviseMessage } from '../../job/control/inbox.js';
import { sayTo } from '../../job/control/steer.js';
import { loadJob } from '../../job/load.js';
import { flagWords } from '../../job/settings/settings.js';
import { withdrawMessage } from '../../run/changes/ask.js';
import { likelyPlans } from '../../scaffold/likely-plans.js';
import { errorMessage, explainError, UserError } from '../../system/errors.js';
import { pageAdvice } from './advice.js';
import { changesOf } from './changes.js';
import { decisionRoutes } from './decisions.js';
import type { Feed } from './feed.js';
import { matchingFiles } from './files.js';
import { formSchema, optionsSchema, requireBudgetLeft } from './form.js';
import { type Launch, previewOf, startJob } from './launch.js';
import { logOf, wholeTurn } from './logs.js';
import { type JobModel, modelOf } from './model.js';
import { nameIn, type Project, type Projects } from './projects.js';
import { startRun } from './start-run.js';
import type { Entry } from './timeline.js';

const POLL_MS = 60;
/** The model is rebuilt by the clock, since checklists and queued messages change without an event. */
const MODEL_EVERY_MS = 250;

export interface Update {
  model?: JobModel;
  /** In place of an entry that the page has already, only its id is sent. */
  entries?: (Entry | number)[];
  error?: string;
}

export interface Workbench {
  home: string;
  projects: Pick<Project, 'path' | 'defaults'>[];
  agents: { name: string; isInstalled: boolean }[];
}

const textSchema = z.object({ text: z.string() });
const draftsSchema = z.record(z.string(), z.string().nullable());
const runSchema = z.object({
  budget: z.partialRecord(z.enum(['max-cost', 'max-tokens', 'max-time']), z.string()).default({}),
});

async function sendUpdates(stream: SSEStreamingApi, currentFeed: () => Feed): Promise<void> {
  const send = (update: Update): Promise<void> => stream.writeSSE({ data: JSON.stringify(update) });
  let feed = currentFeed();
  let sent = { revision: -1, model: '', at: 0 };
  try {
    while (!stream.aborted && !stream.closed) {
      if (feed.isStale) [feed, sent.revision] = [currentFeed(), -1];
      const { timeline } = feed.update();
      const model = Date.now() - sent.at > MODEL_EVERY_MS ? await modelOf(feed) : undefined;
      const { revision, recent } = timeline;
      const json = model ? JSON.stringify(model) : sent.model;
      if (revision !== sent.revision || json !== sent.model)
        await send({ model, entries: recent.map((entry) => (entry.revision > sent.revision ? entry : entry.id)) });
      sent = { revision, model: json, at: model ? Date.now() : sent.at };
      await stream.sleep(POLL_MS);
    }
  } catch (error) {
    await send({ error: errorMessage(error) });
  }
}

/** Every route takes `?project=PATH`, and a route about a job takes `&job=NAME` too. */
export function api(projects: Projects): Hono {
  const projectOf = (c: Context): Project => projects.get(c.req.query('project'));
  const feedOf = (c: Context): Feed => projects.feedOf(projectOf(c), c.req.query('job'));
  const textOf = async (c: Context): Promise<string> => textSchema.parse(await c.req.json()).text;
  const ok = (c: Context, _: unknown): Response => c.json({ ok: true });
  const launchOf = async (c: Context): Promise<Launch> => {
    const [project, form] = [projectOf(c), formSchema.parse(await c.req.json())];
    const isPrompt = form.source === 'prompt';
    if ((isPrompt ? form.prompt : form.pasted || form.file).trim() === '')
      throw new UserError(isPrompt ? 'Type what the agent should do.' : `Name the ${form.source}'s file.`);
    return { cwd: project.path, form, file: isPrompt || form.pasted ? '' : projects.fileIn(project, form.file) };
  };
  const app = new Hono();

  app.get('/projects', (c) => {
    const agents = CLI_SPECS.map((spec) => ({ name: spec.name, isInstalled: !cliAgent(spec).missing(projects.home) }));
    // What the api agent lacks depends on the project's settings, and is said when a job starts.
    agents.push({ name: API, isInstalled: true });
    return c.json({ home: projects.home, projects: projects.all, agents } satisfies Workbench);
  });
  app.post('/projects', async (c) => c.json(projects.add(await textOf(c))));
  app.delete('/projects', (c) => ok(c, projects.remove(projectOf(c).path)));
  app.patch('/drafts', async (c) => c.json(projects.syncDrafts(projectOf(c), draftsSchema.parse(await c.req.json()))));
  app.put('/defaults', async (c) =>
    ok(c, projects.update(projectOf(c).path, { defaults: optionsSchema.parse(await c.req.json()) })),
  );
  app.get('/files', async (c) => c.json(await matchingFiles(projectOf(c).path, c.req.query('q') ?? '')));
  app.get('/plans', (c) => c.json(likelyPlans(projectOf(c).path)));
  app.get('/jobs', async (c) => c.json(await projects.jobsOf(projectOf(c))));
  app.post('/preview', async (c) => c.json(await previewOf(await launchOf(c))));
  app.post('/jobs', async (c) => c.json({ name: nameIn(projectOf(c), await startJob(await launchOf(c))) }));

  app.get('/events', (c) => {
    // An unknown job is refused before the stream begins.
    feedOf(c);
    return streamSSE(c, (stream) => sendUpdates(stream, () => feedOf(c)));
  });
  app.get('/turns', (c) => c.json([...feedOf(c).timeline.turns.values()].map((turn) => ({ ...turn, steps: [] }))));
  app.get('/turn', (c) => c.json(wholeTurn(feedOf(c).place, Number(c.req.query('turn')))));
  app.get('/diff', async (c) => c.json(await changesOf(feedOf(c), c.req.query())));
  app.get('/log', (c) => c.json(logOf(feedOf(c).place, c.req.query())));

  app.route('/', decisionRoutes(feedOf));
  app.post('/run', async (c) => {
    const { budget } = runSchema.parse(await c.req.json());
    requireBudgetLeft(budget, feedOf(c).state);
    return ok(c, await startRun(feedOf(c).place, ['--as-before', ...flagWords(budget)]));
  });
  app.post('/prove', async (c) => ok(c, await startRun(feedOf(c).place, [], 'verify')));
  app.post('/fresh', (c) => ok(c, askForFreshContext(feedOf(c).place.dir)));
  app.post('/order', async (c) =>
    ok(c, feedOf(c).steer(z.object({ order: z.enum(ORDERS) }).parse(await c.req.json()).order)),
  );

  app.post('/messages', async (c) => {
    const [text, { place, state }] = [await textOf(c), feedOf(c)];
    return ok(c, await sayTo(loadJob(place), text, () => startRun(place, ['--only-messages']), state));
  });
  app.put('/messages/:id', async (c) => ok(c, reviseMessage(feedOf(c).place.dir, c.req.param('id'), await textOf(c))));
  app.delete('/messages/:id', async (c) => ok(c, await withdrawMessage(feedOf(c).place, c.req.param('id'))));

  app.onError((error, c) => {
    const known = explainError(error);
    if (known) return c.json({ error: `${known.message} ${pageAdvice(known.fix)}`.trim() }, 400);
    return error instanceof z.ZodError || error instanceof SyntaxError
      ? c.json({ error: 'That request is malformed.' }, 400)
      : c.json({ error: error.message }, 500);
  });
  return app;
}

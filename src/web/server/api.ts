import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { API } from '../../agents/api/api.js';
import { cliAgent } from '../../agents/clis/cli-agent.js';
import { CLI_SPECS } from '../../agents/registry.js';
import { likelyPlans } from '../../scaffold/likely-plans.js';
import { explainError, UserError } from '../../system/errors.js';
import { actionRoutes } from './actions.js';
import { pageAdvice, pageFact } from './advice.js';
import { changesOf } from './changes.js';
import type { Feed } from './feed.js';
import { matchingFiles } from './files.js';
import { formSchema, optionsSchema } from './form.js';
import { type Launch, previewOf, startJob } from './launch.js';
import { logOf, wholeTurn } from './logs.js';
import { type JobModel, modelOf } from './model.js';
import { nameIn, type Projects } from './projects.js';
import { type Project, saveProject, storedProject, syncDrafts } from './store.js';
import type { Entry } from './timeline.js';

export interface Update {
  job: JobModel;
  entries: (Entry | number)[];
  /** The page sends this back, to say which entries it has. */
  seen: { journal: string; revision: string };
}

export interface Workbench {
  home: string;
  projects: Project[];
  agents: { name: string; isInstalled: boolean }[];
}

const textSchema = z.object({ text: z.string() });
const draftsSchema = z.record(z.string(), z.string().nullable());

/** Every route takes `?project=PATH`, and a route about a job takes `&job=NAME` too. */
export function api(projects: Projects): Hono {
  const projectOf = (c: Context): Project => projects.get(c.req.query('project'));
  const feedOf = (c: Context): Feed => projects.feedOf(projectOf(c), c.req.query('job'));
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
    return c.json({ home: projects.home, projects: projects.paths.map(storedProject), agents } satisfies Workbench);
  });
  app.post('/projects', async (c) => c.json(projects.add(textSchema.parse(await c.req.json()).text)));
  app.delete('/projects', (c) => c.json(projects.close(projectOf(c))));
  app.patch('/drafts', async (c) => c.json(syncDrafts(projectOf(c).path, draftsSchema.parse(await c.req.json()))));
  app.put('/defaults', async (c) => {
    const defaults = optionsSchema.parse(await c.req.json());
    return c.json(saveProject({ ...projectOf(c), defaults }));
  });
  app.get('/files', async (c) => c.json(await matchingFiles(projectOf(c).path, c.req.query('q') ?? '')));
  app.get('/plans', (c) => c.json(likelyPlans(projectOf(c).path)));
  app.get('/jobs', async (c) => c.json(await projects.jobsOf(projectOf(c))));
  app.post('/preview', async (c) => c.json(await previewOf(await launchOf(c))));
  app.post('/jobs', async (c) => c.json({ name: nameIn(projectOf(c), await startJob(await launchOf(c))) }));

  app.get('/job', async (c) => {
    const feed = feedOf(c);
    const job = await modelOf(feed);
    const seen = { journal: String(feed.inode), revision: String(feed.timeline.revision) };
    const known = c.req.query('journal') === seen.journal ? Number(c.req.query('revision')) : 0;
    return c.json({ job, entries: feed.timeline.recent(known), seen } satisfies Update);
  });
  app.get('/turns', (c) => c.json([...feedOf(c).timeline.turns.values()].map((turn) => ({ ...turn, steps: [] }))));
  app.get('/turn', (c) => c.json(wholeTurn(feedOf(c).place, Number(c.req.query('turn')))));
  app.get('/diff', async (c) => c.json(await changesOf(feedOf(c), c.req.query())));
  app.get('/log', (c) => c.json(logOf(feedOf(c).place, c.req.query())));

  app.route('/', actionRoutes(feedOf));

  app.onError((error, c) => {
    const known = explainError(error);
    if (known) return c.json({ error: `${pageFact(known.message)} ${pageAdvice(known.fix)}`.trim() }, 400);
    return error instanceof z.ZodError || error instanceof SyntaxError
      ? c.json({ error: 'That request is malformed.' }, 400)
      : c.json({ error: error.message }, 500);
  });
  return app;
}

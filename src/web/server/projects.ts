import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { listJobDirs, listJobDirsUnder } from '../../job/find.js';
import { rootOfJobDir, shelfDir } from '../../job/layout.js';
import { placeOf } from '../../job/load.js';
import { UserError } from '../../system/errors.js';
import { isDirectory, writeAtomic } from '../../system/files.js';
import { isInside, posixRelative, stateDir, withHome } from '../../system/paths.js';
import { Feed } from './feed.js';
import type { Options } from './form.js';
import { factsOf, jobStanding, progressOf } from './model.js';
import type { Standing } from './parts.js';

export interface Project {
  path: string;
  /** All that has been typed into the page and not sent yet, by field. */
  drafts?: Record<string, string>;
  defaults: Partial<Options>;
  /** Earlier releases kept the prompt in `draft`, and the rest of the form in `typed`. */
  draft?: string;
  typed?: { file?: string; pasted?: string };
}

export interface JobRow {
  name: string;
  title: string;
  standing: Standing | 'broken';
  progress: string;
}

const PACKAGES_GOOD_FOR_MS = 5000;

/** A job's name in the page's addresses. A package's folder comes first, and `:disc` tells a discussion from a plan. */
export function nameIn({ path }: Project, dir: string): string {
  const root = rootOfJobDir(dir) ?? path;
  const twin = join(shelfDir(root, 'loop'), basename(dir));
  return posixRelative(path, join(root, basename(dir))) + (twin !== dir && isDirectory(twin) ? ':disc' : '');
}

interface Store {
  projects?: Project[];
  /** Tabs that were closed, with their drafts and defaults. */
  closed?: Project[];
}

const readStore = (): Store => fs.readJsonSync(storeFile(), { throws: false }) ?? {};

const storeFile = (): string => join(stateDir(), 'ui.json');

/** The folders that the page may look into, and their jobs. Nothing else on the disk can be named through it. */
export class Projects {
  readonly all: Project[];
  private readonly packages = new Map<string, { time: number; roots: string[] }>();
  private readonly feeds = new Map<string, Feed>();

  constructor(readonly home: string) {
    this.all = (readStore().projects ?? []).filter(({ path }) => isDirectory(path));
    this.add(home);
  }

  add(folder: string): Project {
    const wanted = resolve(this.home, withHome(folder));
    if (!isDirectory(wanted)) throw new UserError(`${wanted} is not a folder.`, 'Check the path.');
    const path = fs.realpathSync(wanted);
    const { projects = [], closed = [] } = readStore();
    if (!this.all.some((project) => project.path === path))
      this.all.push([...projects, ...closed].find((kept) => kept.path === path) ?? { path, defaults: {} });
    return this.update(path, {});
  }

  get(path: string = this.home): Project {
    const project = this.all.find((known) => known.path === path);
    if (!project) throw new UserError('That project is not open.', 'Add its folder first.');
    return project;
  }

  update(path: string | undefined, changes: Partial<Project>): Project {
    const project = this.get(path);
    Object.assign(
      project,
      readStore().projects?.find((kept) => kept.path === project.path),
      changes,
    );
    save(project, 'projects');
    return project;
  }

  /** Returns all of the project's drafts. A change to null removes that draft. */
  syncDrafts({ path }: Project, changes: Record<string, string | null>): Record<string, string> {
    const { draft = '', typed, drafts } = readStore().projects?.find((kept) => kept.path === path) ?? {};
    const before = drafts ?? { prompt: draft, 'plan file': typed?.file ?? '', pasted: typed?.pasted ?? '' };
    const entries = Object.entries({ ...before, ...changes });
    const after = Object.fromEntries(entries.flatMap(([key, text]) => (text === null ? [] : [[key, text]])));
    if (Object.keys(changes).length > 0) this.update(path, { drafts: after, draft: undefined, typed: undefined });
    return after;
  }

  remove(path: string | undefined): void {
    if (path === this.home) throw new UserError('This is the project that the page was started in.');
    const project = this.update(path, {});
    this.all.splice(this.all.indexOf(project), 1);
    save(project, 'closed');
  }

  /** Follows symbolic links first, so that a link cannot lead out of the project. */
  fileIn({ path }: Project, file: string): string {
    const wanted = resolve(path, file);
    if (fs.existsSync(wanted) && isInside(path, fs.realpathSync(wanted))) return wanted;
    throw new UserError(`There is no file named ${file} in this project.`, 'Pick one of its files.');
  }

  feedOf(project: Project, name: string | undefined): Feed {
    const dir = this.jobDirsOf(project).find((known) => nameIn(project, known) === name);
    if (!dir) throw new UserError('That job is gone.', 'Pick another.');
    return this.feedAt(this.fileIn(project, dir), project);
  }

  jobsOf(project: Project): Promise<JobRow[]> {
    const rows = this.jobDirsOf(project)
      .reverse()
      .map(async (dir): Promise<JobRow> => {
        const name = nameIn(project, dir);
        try {
          const facts = await factsOf(this.feedAt(this.fileIn(project, dir), project));
          return { name, title: facts.job.title, standing: jobStanding(facts), progress: progressOf(facts) };
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
          return { name, title: name, standing: 'broken', progress: '' };
        }
      });
    return Promise.all(rows);
  }

  /** The packages that have jobs are cached, since the page asks every second and searching a monorepo is slow. */
  private jobDirsOf({ path }: Project): string[] {
    let known = this.packages.get(path);
    if (!known || Date.now() - known.time > PACKAGES_GOOD_FOR_MS)
      known = { time: Date.now(), roots: listJobDirsUnder(path).map((dir) => rootOfJobDir(dir) ?? path) };
    this.packages.set(path, known);
    return [...new Set([path, ...known.roots])].reverse().flatMap(listJobDirs);
  }

  private feedAt(dir: string, project: Project): Feed {
    const known = this.feeds.get(dir);
    const feed = known && !known.isStale ? known : new Feed(placeOf(dir, project.path));
    this.feeds.set(dir, feed);
    return feed.update();
  }
}

/** Only that project's entry is written, since another `ralphss ui` may keep others in the same file. */
function save(project: Project, list: keyof Store): void {
  const store = readStore();
  const lists = (['projects', 'closed'] as const).map((name) => {
    const kept = store[name] ?? [];
    const at = kept.findIndex(({ path }) => path === project.path);
    return [name, kept.toSpliced(at === -1 ? kept.length : at, 1, ...(name === list ? [project] : []))];
  });
  writeAtomic(storeFile(), JSON.stringify({ format: 1, ...Object.fromEntries(lists) }), 0o600);
}

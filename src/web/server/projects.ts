import { basename, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { listJobDirs, listJobDirsUnder } from '../../job/find.js';
import { rootOfJobDir, shelfDir } from '../../job/layout.js';
import { placeOf } from '../../job/load.js';
import { UserError } from '../../system/errors.js';
import { isDirectory } from '../../system/files.js';
import { isInside, posixRelative, withHome } from '../../system/paths.js';
import { Feed } from './feed.js';
import { factsOf, jobStanding, progressOf } from './model.js';
import type { Standing } from './parts.js';
import { type Project, readStore, saveProject, storedProject } from './store.js';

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

/** The folders that the page may look into, and their jobs. Nothing else on the disk can be named through it. */
export class Projects {
  private readonly packages = new Map<string, { time: number; roots: string[] }>();
  private readonly feeds = new Map<string, Feed>();

  constructor(readonly home: string) {
    this.add(home);
  }

  /** The home project is open even if another server has closed its tab. */
  get paths(): string[] {
    return [...new Set([...readStore().projects.map(({ path }) => path), this.home])].filter(isDirectory);
  }

  add(folder: string): Project {
    const wanted = resolve(this.home, withHome(folder));
    if (!isDirectory(wanted)) throw new UserError(`${wanted} is not a folder.`, 'Check the path.');
    return saveProject(storedProject(fs.realpathSync(wanted)));
  }

  get(path: string = this.home): Project {
    if (!this.paths.includes(path)) throw new UserError('That project is not open.', 'Add its folder first.');
    return storedProject(path);
  }

  close(project: Project): Project {
    if (project.path === this.home) throw new UserError('This is the project that the page was started in.');
    return saveProject(project, 'closed');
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

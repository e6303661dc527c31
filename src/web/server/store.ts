// `ui.json`: the tabs, drafts and defaults. Several servers may share it, so it is read again for every use.

import { join } from 'node:path';
import fs from 'fs-extra';
import { writeAtomic } from '../../system/files.js';
import { stateDir } from '../../system/paths.js';
import type { JobForm, Options } from './form.js';

export interface Project {
  path: string;
  /** All that has been typed into the page and not sent yet, by field. */
  drafts?: Record<string, string>;
  defaults: Partial<Options>;
}

/** Earlier releases kept the prompt in `draft`, and the rest of the form in `typed`. */
type StoredProject = Project & { draft?: string; typed?: Partial<JobForm> };
/** A closed tab keeps its drafts and defaults. */
type Store = Record<'projects' | 'closed', StoredProject[]>;

const storeFile = (): string => join(stateDir(), 'ui.json');

export const readStore = (): Store => ({
  projects: [],
  closed: [],
  ...fs.readJsonSync(storeFile(), { throws: false }),
});

export function storedProject(path: string): Project {
  const { projects, closed } = readStore();
  const { draft, typed, drafts, defaults = {} } = [...projects, ...closed].find((kept) => kept.path === path) ?? {};
  const { source = 'prompt', file = '', pasted = '', ...options } = typed ?? {};
  const fileKey = source === 'topic' ? 'topic file' : 'plan file';
  const older = {
    source,
    prompt: draft ?? '',
    pasted,
    [fileKey]: file,
    [`${source} options`]: JSON.stringify(options),
  };
  return { path, defaults, drafts: drafts ?? older };
}

export function saveProject(project: Project, list: keyof Store = 'projects'): Project {
  const store = readStore();
  const at = store[list].findIndex(({ path }) => path === project.path);
  for (const name of ['projects', 'closed'] as const)
    store[name] = store[name].filter(({ path }) => path !== project.path);
  store[list].splice(at === -1 ? store[list].length : at, 0, project);
  writeAtomic(storeFile(), JSON.stringify({ format: 1, ...store }), 0o600);
  return project;
}

/** Returns all of the project's drafts. A change to null removes that draft. */
export function syncDrafts(path: string, changes: Record<string, string | null>): Record<string, string> {
  const project = storedProject(path);
  const entries = Object.entries({ ...project.drafts, ...changes });
  const drafts = Object.fromEntries(entries.flatMap(([key, text]) => (text === null ? [] : [[key, text]])));
  if (Object.keys(changes).length > 0) saveProject({ ...project, drafts });
  return drafts;
}

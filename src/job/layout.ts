import { basename, dirname, join, relative, sep } from 'node:path';
import { ancestors, isInside, stateDir, treeTop } from '../system/paths.js';
import { hashOf } from '../system/text.js';

export const HOME_DIR = '.ralphss';
/** The folders of `.ralphss/` that hold jobs. */
export const SHELVES = ['loop', 'disc'] as const;
export type Shelf = (typeof SHELVES)[number];

export const JOB_FILE = 'job.toml';
export const TASKS_FILE = 'tasks.md';
export const RUN_SCRIPT = 'run.sh';
export const LOGS_DIR = 'logs';
export const PHASES_DIR = 'phases';
export const PHASE_FILES = { prompt: 'PROMPT.md', checklist: 'fix_plan.md', gate: 'verify.sh' } as const;
export const GUIDE_FILES = { masterPlan: 'MASTER_PLAN.md', agent: 'AGENT.md', spec: 'specs/requirements.md' } as const;

/** How the plan was read, unless it is plain. */
export const READING_FILE = 'specs/reading.json';

export type PhaseFiles = Record<keyof typeof PHASE_FILES, string>;

export function phaseFiles(dir: string): PhaseFiles {
  const { prompt, checklist, gate } = PHASE_FILES;
  return { prompt: join(dir, prompt), checklist: join(dir, checklist), gate: join(dir, gate) };
}

export const ROUNDS_DIR = 'rounds';
export const DISCUSSION_FILES = { topic: 'topic.md', synthesis: 'synthesis.md', plan: 'plan.md' } as const;

export type RoundFiles = Record<'instruction' | 'prompt' | 'output', string>;

export function roundFiles(dir: string): RoundFiles {
  return { instruction: join(dir, 'instruction.md'), prompt: join(dir, 'prompt.md'), output: join(dir, 'output.md') };
}

/** The name of the worktree that holds a whole job. Other worktrees are named for a phase or a task. */
export const WHOLE_JOB = 'job';

/** Worktrees are outside the project, or its test runners and build tools would find a second copy of everything. */
export function worktreeDir(root: string, job: string, name: string): string {
  return join(stateDir(), 'worktrees', `${basename(root)}-${hashOf(root).slice(0, 6)}`, job, name);
}

export const supersededDir = (turn: number): string => `${LOGS_DIR}/superseded-after-turn-${numbered(turn)}`;
export const shelfDir = (root: string, shelf: Shelf): string => join(root, HOME_DIR, shelf);
export const templateOverrideDir = (root: string): string => join(root, HOME_DIR, 'templates');
export const readingCacheFile = (root: string, hash: string): string =>
  join(root, HOME_DIR, 'readings', `${hash}.json`);
export const ignoreFile = (root: string): string => join(root, HOME_DIR, '.gitignore');
export const postedTasksDir = (jobDir: string): string => join(jobDir, LOGS_DIR, 'tasks');
export const tokenFile = (jobDir: string): string => join(jobDir, LOGS_DIR, 'token');
export const pendingUpdateFile = (jobDir: string): string => join(jobDir, LOGS_DIR, 'inbox', 'update.json');
export const journalFile = (jobDir: string): string => join(jobDir, LOGS_DIR, 'events.jsonl');

const numbered = (count: number): string => String(count).padStart(4, '0');

/** These are relative to the job directory, as the journal records them. */
export const turnPromptLog = (turn: number): string => `${LOGS_DIR}/turn-${numbered(turn)}.prompt.md`;
export const turnOutputLog = (turn: number): string => `${LOGS_DIR}/turn-${numbered(turn)}.output.log`;
export const gateLog = (count: number, name: string): string => `${LOGS_DIR}/gate-${numbered(count)}-${name}.log`;
export const experimentLog = (count: number, name: string): string =>
  `${LOGS_DIR}/proof-${numbered(count)}-${name}.log`;
export const stepLog = (count: number): string => `${LOGS_DIR}/step-${numbered(count)}.log`;
export const setAsideDir = (turn: number): string => `${LOGS_DIR}/turn-${numbered(turn)}.edits`;

/** Where `ralphss.toml` may be, nearest first: a repository's holds in its subfolders too. */
export function projectSettingsFiles(root: string): string[] {
  const top = treeTop(root);
  return ancestors(root).flatMap((dir) => (isInside(top, dir) ? join(dir, 'ralphss.toml') : []));
}

/** The project that a job directory under `.ralphss/` belongs to. */
export function rootOfJobDir(dir: string): string | undefined {
  const at = `${dir}${sep}`.lastIndexOf(`${sep}${HOME_DIR}${sep}`);
  return at === -1 ? undefined : dir.slice(0, at) || sep;
}

/** The names that ralphss writes in `logs/`. They tell its files apart when the project has a `logs/` folder too. */
export const OWN_LOGS = ['.gitignore', 'events.jsonl', 'inbox', 'sessions', 'turn-*', 'gate-*', 'step-*'];

/** Whether a path is one of a job's own files, which are never the agent's work. */
export function isBookkeeping(job: { dir: string; root: string }, path: string): boolean {
  if (relative(job.root, path).split(sep).includes(HOME_DIR)) return true;
  if (job.dir !== job.root) return isInside(job.dir, path);
  // A lone PROMPT.md and fix_plan.md may sit in the project's root, among its own files.
  const isPhaseFile = dirname(path) === job.dir && Object.values<string>(PHASE_FILES).includes(basename(path));
  const [folder, name = ''] = relative(job.dir, path).split(sep);
  const isLog = folder === LOGS_DIR && OWN_LOGS.some((own) => name.startsWith(own.replace('*', '')));
  return isPhaseFile || isLog || folder === PHASES_DIR;
}

/** The conversation that the api agent keeps so that a later turn can resume it. */
export const sessionFile = (jobDir: string, id: string): string => join(jobDir, LOGS_DIR, 'sessions', `${id}.json`);

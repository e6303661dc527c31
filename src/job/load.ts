import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { z } from 'zod';
import { UserError } from '../system/errors.js';
import { didYouMean } from '../system/text.js';
import { type Job, type JobFile, type JobPlace, jobSchema, phaseSchema, roundSchema } from './job.js';
import { traitsOf } from './kinds.js';
import { JOB_FILE, PHASES_DIR, phaseFiles, ROUNDS_DIR, rootOfJobDir, roundFiles } from './layout.js';
import { isLegacyJob, legacyPhases } from './legacy.js';
import { FORMAT, READABLE_FORMATS } from './migrate/job-file.js';
import { SETTING_KEYS } from './settings/setting-table.js';
import { type Layer, settingsWhere } from './settings/settings.js';
import { readToml } from './settings/toml.js';

const fileSchema = z.object({ format: z.literal(READABLE_FORMATS), ...jobSchema.shape });

/** `cwd` is the project of a job that is kept outside `.ralphss/`. */
export function placeOf(path: string, cwd: string): JobPlace {
  const dir = fs.realpathSync.native(path);
  return { dir, name: basename(dir), root: fs.realpathSync.native(rootOfJobDir(path) ?? cwd) };
}

export function loadJob(place: JobPlace): Job {
  const { dir } = place;
  if (isLegacyJob(dir)) {
    const empty = jobOf(place, jobSchema.parse({ kind: 'loop' }), { source: dir, values: {} });
    return { ...empty, phases: legacyPhases(dir) };
  }
  const file = join(dir, JOB_FILE);
  const table = readToml(file);
  if (!table) throw new UserError(`${dir} is not a job: it has no ${JOB_FILE}.`, 'Make one with `ralphss scaffold`.');
  const data = parseJobFile(table, file);
  const { madeOf: parts, defaults } = traitsOf(data);
  if (parts && data[parts].length === 0)
    throw new UserError(`${file} lists no ${parts}.`, `Add a [[${parts}]] table, or scaffold the job again.`);
  const values = settingsWhere(table, (key) => !(key in fileSchema.shape));
  return jobOf(place, data, { source: file, values, defaults });
}

function jobOf({ dir, name, root }: JobPlace, data: JobFile, settings: Layer): Job {
  const { 'branch-name': branchName, 'manual-checks': manualChecks, 'write-plan': writePlan, ...same } = data;
  const names = data.phases.map((phase) => phase.name);
  const phases = data.phases.map(({ 'depends-on': dependsOn, 'from-plan': fromPlan, ...phase }, index) => ({
    ...phase,
    ...phaseFiles(join(dir, PHASES_DIR, phase.name)),
    title: phase.title || phase.name,
    dependsOn: dependsOn ?? names.slice(0, index).slice(-1),
    expect: phase.expect ?? data.expect,
    fromPlan,
  }));
  const rounds = data.rounds.map((round) => ({ ...round, ...roundFiles(join(dir, ROUNDS_DIR, round.name)) }));
  const title = data.title || name;
  return { ...same, dir, name, root, title, settings, branchName, manualChecks, writePlan, phases, rounds };
}

function parseJobFile(table: Record<string, unknown>, file: string): JobFile {
  if (typeof table.format === 'number' && table.format > FORMAT) {
    throw new UserError(`${file} has format ${table.format}, from a newer ralphss.`, 'Upgrade ralphss.');
  }
  const parsed = fileSchema.safeParse(table);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const where = issue?.path.map((part) => (typeof part === 'number' ? `#${part + 1}` : String(part))).join(' ');
  if (issue?.code !== 'unrecognized_keys') {
    throw new UserError(`${file}: "${where}" is wrong: ${issue?.message}.`, 'Fix that key.');
  }
  const key = issue.keys[0] ?? '';
  const fix = SETTING_KEYS.includes(key)
    ? 'Settings go at the top of the file, above the first [table].'
    : didYouMean(key, Object.keys({ ...phaseSchema.shape, ...roundSchema.shape }));
  throw new UserError(`${file}: unknown key "${key}" in ${where}.`, fix ?? 'Remove it.');
}

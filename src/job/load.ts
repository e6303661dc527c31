import { basename, join } from 'node:path';
import fs from 'fs-extra';
import { z } from 'zod';
import { UserError } from '../system/errors.js';
import { didYouMean } from '../system/text.js';
import type { Job, JobPlace } from './job.js';
import { JOB_KINDS, traitsOf } from './kinds.js';
import { JOB_FILE, PHASES_DIR, phaseFiles, ROUNDS_DIR, rootOfJobDir, roundFiles } from './layout.js';
import { isLegacyJob, loadLegacyJob } from './legacy.js';
import { FORMAT, READABLE_FORMATS } from './migrate/job-file.js';
import { SETTING_KEYS } from './settings/setting-table.js';
import { readToml } from './settings/toml.js';
import { promptPartSchema, stepSchema } from './steps.js';

const texts = z.array(z.string()).default([]);

const folderName = z.string().regex(/^(?!\.)[^/\\]+$/, 'must be the name of a folder');

const roundSchema = z.strictObject({
  name: folderName,
  title: z.string().default(''),
  agent: z.string(),
  speaker: z.string(),
  blind: z.boolean().default(false),
});

const expectation = z.enum(['red', 'green']).optional();

const phaseSchema = z.strictObject({
  name: folderName,
  agent: z.string().optional(),
  title: z.string().default(''),
  'depends-on': z.array(z.string()).optional(),
  'from-plan': z.string().optional(),
  recheck: z.boolean().default(true),
  expect: expectation,
});

const jobSchema = z.object({
  format: z.literal(READABLE_FORMATS),
  kind: z.enum(JOB_KINDS),
  title: z.string().default(''),
  source: z.strictObject({ path: z.string(), hash: z.string() }).optional(),
  'branch-name': z.string().optional(),
  expect: expectation,
  checks: texts,
  'manual-checks': texts,
  phases: z.array(phaseSchema).default([]),
  rounds: z.array(roundSchema).default([]),
  prompt: z.array(promptPartSchema).default([]),
  steps: z.array(stepSchema).default([]),
  'write-plan': z.boolean().default(false),
});

/** `cwd` is the project of a job that is kept outside `.ralphss/`. */
export function placeOf(path: string, cwd: string): JobPlace {
  const dir = fs.realpathSync.native(path);
  return { dir, name: basename(dir), root: fs.realpathSync.native(rootOfJobDir(path) ?? cwd) };
}

export function loadJob({ dir, name, root }: JobPlace): Job {
  const place = { dir, name, root };
  if (isLegacyJob(dir)) return loadLegacyJob(place);
  const file = join(dir, JOB_FILE);
  const table = readToml(file);
  if (!table) throw new UserError(`${dir} is not a job: it has no ${JOB_FILE}.`, 'Make one with `ralphss scaffold`.');
  const data = parseJobFile(table, file);
  const { madeOf: parts, defaults } = traitsOf(data);
  if (parts && data[parts].length === 0)
    throw new UserError(`${file} lists no ${parts}.`, `Add a [[${parts}]] table, or scaffold the job again.`);
  const settings = Object.entries(table).filter(([key]) => !(key in jobSchema.shape));
  return {
    ...place,
    kind: data.kind,
    title: data.title || place.name,
    source: data.source,
    settings: { source: file, values: Object.fromEntries(settings), defaults },
    branchName: data['branch-name'],
    prompt: data.prompt,
    steps: data.steps,
    expect: data.expect,
    checks: data.checks,
    manualChecks: data['manual-checks'],
    phases: data.phases.map((phase, index) => ({
      ...phaseFiles(join(dir, PHASES_DIR, phase.name)),
      name: phase.name,
      title: phase.title || phase.name,
      dependsOn:
        phase['depends-on'] ??
        data.phases
          .slice(0, index)
          .slice(-1)
          .map(({ name }) => name),
      recheck: phase.recheck,
      expect: phase.expect ?? data.expect,
      agent: phase.agent,
      fromPlan: phase['from-plan'],
    })),
    rounds: data.rounds.map((round) => ({ ...round, ...roundFiles(join(dir, ROUNDS_DIR, round.name)) })),
    writePlan: data['write-plan'],
  };
}

function parseJobFile(table: Record<string, unknown>, file: string): z.infer<typeof jobSchema> {
  if (typeof table.format === 'number' && table.format > FORMAT) {
    throw new UserError(`${file} has format ${table.format}, from a newer ralphss.`, 'Upgrade ralphss.');
  }
  const parsed = jobSchema.safeParse(table);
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

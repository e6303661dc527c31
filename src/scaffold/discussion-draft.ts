import fs from 'fs-extra';
import { z } from 'zod';
import { agentChain, agentNames } from '../agents/registry.js';
import type { Round } from '../job/job.js';
import { DISCUSSION_FILES, ROUNDS_DIR, type RoundFiles, roundFiles } from '../job/layout.js';
import { SETTING_KEYS } from '../job/settings/setting-table.js';
import { inlineAgentIn, resolveSettings } from '../job/settings/settings.js';
import { splitFrontMatter } from '../plan/front-matter.js';
import { UserError } from '../system/errors.js';
import { clip, oneLine } from '../system/text.js';
import { type Draft, newDraft, sourceRecord } from './draft.js';
import { jobName } from './name.js';
import type { DraftOptions } from './plan-draft.js';
import type { Source } from './source.js';

/** Each value comes from a flag, or else from the topic's front matter. */
export interface DiscussionShape {
  rounds?: string | number;
  speakers?: string;
  blind?: boolean;
  plan?: boolean;
}

export interface DiscussionDraft extends Draft {
  kind: 'disc';
  rounds: (Omit<Round, keyof RoundFiles> & { role: Role })[];
}

const ROLES = {
  position: 'takes a position',
  attack: 'attacks it',
  respond: 'answers',
  critique: 'criticises the others',
  judge: 'judges',
};
type Role = keyof typeof ROLES;

/** Any other agent that is installed stands in for a default speaker that is missing. */
const DEFAULT_SPEAKERS = ['codex', 'gemini', 'claude'];

const shapeSchema = z.object({
  rounds: z.coerce.number().int().min(1).max(999).optional(),
  speakers: z
    .union([z.string().transform((list) => list.split(',')), z.array(z.string())])
    .pipe(z.array(z.string().trim()).min(1).max(26))
    .optional(),
  blind: z.boolean().optional(),
  plan: z.boolean().optional(),
});

export function draftDiscussion(source: Source, options: DraftOptions & DiscussionShape): DiscussionDraft {
  const root = fs.realpathSync(options.cwd);
  const { data, body } = splitFrontMatter(source.text);
  if (body.trim() === '')
    throw new UserError(`${source.name} has no text.`, 'Write the question that is to be discussed.');
  const shape = readShape(options, data);
  const own = Object.fromEntries(Object.entries(data).filter(([key]) => SETTING_KEYS.includes(key)));
  const settings = resolveSettings({
    root,
    flags: options.settings,
    job: { source: `the front matter of ${source.name}`, values: own },
  });
  const isInstalled = (agent: string): boolean => agentChain(settings, agent).every((member) => !member.missing(root));

  const installed = [...new Set([...DEFAULT_SPEAKERS, ...agentNames({})])]
    .filter(isInstalled)
    .slice(0, DEFAULT_SPEAKERS.length);
  const inline = inlineAgentIn(options.settings);
  const chosen = shape.speakers ?? (inline ? [inline] : undefined);
  const speakers = chosen ?? (installed.length > 0 ? installed : DEFAULT_SPEAKERS);
  const absent = (chosen ?? DEFAULT_SPEAKERS).filter((agent) => !isInstalled(agent));
  const outcome = speakers.every(isInstalled)
    ? `The speakers are: ${speakers.join(', ')}.`
    : 'Install what is missing before the run.';
  const warnings = absent.length > 0 ? [`Not installed: ${absent.join(', ')}. ${outcome}`] : [];

  // Fresh contexts of one model still disagree, so a single agent plays three speakers.
  const rounds = roundsFor(speakers.length === 1 ? DEFAULT_SPEAKERS.map(() => speakers[0] as string) : speakers, shape);
  const title = clip(oneLine(/^#+ +(.+)/m.exec(body)?.[1] ?? body.trim().split('\n')[0] ?? ''), 100);
  const jobFile = { kind: 'disc' as const, title, source: sourceRecord(root, source), rounds, writePlan: shape.plan };
  const files = [
    { path: DISCUSSION_FILES.topic, template: 'job/requirements.md', data: { text: body } },
    ...rounds.map(({ name, role }) => ({
      path: roundFiles(`${ROUNDS_DIR}/${name}`).instruction,
      template: `disc/roles/${role}`,
      data: {},
    })),
  ];
  const name = jobName(source, title, options.name);
  return {
    ...newDraft(root, name, { ...jobFile, settings: { ...own, ...options.settings } }, files),
    rounds,
    warnings,
  };
}

function readShape(options: DiscussionShape, frontMatter: Record<string, unknown>): z.infer<typeof shapeSchema> {
  const keys = Object.keys(shapeSchema.shape) as (keyof DiscussionShape)[];
  const parsed = shapeSchema.safeParse(Object.fromEntries(keys.map((key) => [key, options[key] ?? frontMatter[key]])));
  if (parsed.success) return parsed.data;
  const key = String(parsed.error.issues[0]?.path[0]);
  const expected =
    { rounds: 'a whole number from 1', speakers: 'agents with commas, such as codex,claude:opus' }[key] ??
    'true or false';
  throw new UserError(`The value of --${key} is not valid.`, `Give ${expected}.`);
}

function roundsFor(
  seats: readonly string[],
  { blind = false, rounds: wanted }: z.infer<typeof shapeSchema>,
): DiscussionDraft['rounds'] {
  const total = wanted ?? (blind ? 2 * seats.length + 1 : Math.max(3, seats.length));
  if (blind && total <= seats.length)
    throw new UserError(
      `--blind needs a round for each of its ${seats.length} speakers, and the judge.`,
      `Give --rounds ${seats.length + 1} or more.`,
    );
  const roleBeforeJudge = (index: number): Role => {
    if (blind) return index < seats.length ? 'position' : 'critique';
    return (['position', 'attack'] as const)[index] ?? 'respond';
  };
  return Array.from({ length: total }, (_, index) => {
    const isLast = index === total - 1;
    const seat = blind && isLast ? seats.length - 1 : index % seats.length;
    const role = isLast ? 'judge' : roleBeforeJudge(index);
    const [agent = '', speaker] = [seats[seat], String.fromCharCode(65 + seat)];
    return {
      name: `round-${index + 1}-${agent.split(':')[0]}`,
      title: `${speaker} ${ROLES[role]}`,
      agent,
      speaker,
      role,
      blind: blind && !isLast && seat > 0,
    };
  });
}

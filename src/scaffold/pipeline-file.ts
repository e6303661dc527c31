import { z } from 'zod';
import { toPart } from '../engine/turn/prompt-parts.js';
import type { WrittenSettings } from '../job/settings/setting-table.js';
import { parseLayer } from '../job/settings/settings.js';
import { readToml } from '../job/settings/toml.js';
import { inRunningOrder, type Step, stepSchema } from '../job/steps.js';
import { UserError } from '../system/errors.js';
import { didYouMean } from '../system/text.js';

const oneOrMore = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
const common = stepSchema.omit({ command: true, prompt: true, agent: true }).extend({
  event: stepSchema.shape.event.default('loop-body'),
  after: oneOrMore.default([]),
  // Juggle's pipelines have this key. It is accepted and ignored, because steps here always run one at a time.
  parallel: z.boolean().optional(),
});
const NODES = {
  cmd: common.extend({ command: z.string().regex(/\S/) }),
  agent: common.extend({
    prompt: oneOrMore,
    agent: z.string().optional(),
    provider: z.string().optional(),
    model: z.string().optional(),
  }),
};

/** Juggle's names for ralphss settings. */
const RENAMED: Record<string, string> = { iterations: 'max-iterations', provider: 'agent' };
const dashed = (table: unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(table ?? {}).map(([key, value]) => [key.replaceAll('_', '-'), value]));

/** Reads `[[agent]]` and `[[cmd]]` nodes as steps; all else in the file is settings. */
export function readPipeline(path: string, text: string, cwd: string): { steps: Step[]; settings: WrittenSettings } {
  const { agent, cmd, defaults, 'max-parallel-steps': _, ...top } = dashed(readToml(path));
  const written = Object.entries({ ...top, ...dashed(defaults), ...(typeof agent === 'string' && { agent }) });
  const settings = Object.fromEntries(written.map(([key, value]) => [RENAMED[key] ?? key, value]));
  parseLayer({ source: path, values: settings });

  const nodes = { agent: Array.isArray(agent) ? [...agent] : [], cmd: Array.isArray(cmd) ? [...cmd] : [] };
  // TOML keeps the two kinds apart, but the order in which they were written is the order in which they run.
  const kinds = [...text.matchAll(/^\s*\[\[\s*(agent|cmd)\s*\]\]/gm)].map(([, kind]) => kind as keyof typeof nodes);
  const order = [...kinds, ...nodes.agent.map(() => 'agent' as const), ...nodes.cmd.map(() => 'cmd' as const)];
  const steps = order.flatMap((kind) =>
    nodes[kind].length > 0 ? toStep(kind, dashed(nodes[kind].shift()), path, cwd, settings) : [],
  );
  if (steps.length === 0) throw new UserError(`${path} has no nodes.`, 'Add an [[agent]] or a [[cmd]] table.');
  inRunningOrder(steps);
  return { steps, settings };
}

function toStep(
  kind: keyof typeof NODES,
  node: Record<string, unknown>,
  path: string,
  cwd: string,
  settings: WrittenSettings,
): Step {
  const parsed = NODES[kind].safeParse(node);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    const where = `${path}, [[${kind}]] ${JSON.stringify(node.name ?? '')}`;
    const [key] = issue?.code === 'unrecognized_keys' ? issue.keys : [];
    if (key)
      throw new UserError(
        `${where}: unknown key "${key}".`,
        didYouMean(key, Object.keys(NODES[kind].shape)) ?? 'Remove it.',
      );
    throw new UserError(`${where}: "${issue?.path.join('.')}" is wrong: ${issue?.message}.`, 'Fix that key.');
  }
  if ('command' in parsed.data) {
    const { parallel: _, ...step } = parsed.data;
    return step;
  }
  const { prompt, provider, model, parallel: _, agent = provider, ...step } = parsed.data;
  const own = model ? `${(agent ?? String(settings.agent ?? 'claude')).split(/[:,]/)[0]}:${model}` : agent;
  return { ...step, prompt: prompt.map((word) => toPart(word, cwd)), ...(own && { agent: own }) };
}

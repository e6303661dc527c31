// Lifecycle steps. Pipeline nodes are written as steps, and the hook flags are shorthand for them.
import { z } from 'zod';
import { UserError } from '../system/errors.js';
import { inDependencyOrder } from '../system/order.js';
import { keyOf, type Settings } from './settings/setting-table.js';

const EVENTS = ['run-start', 'loop-start', 'loop-body', 'loop-end', 'run-end', 'failure'] as const;
export type LifecycleEvent = (typeof EVENTS)[number];

/** Text, or a file that is read again each time. A library's file loses its front matter. */
export const promptPartSchema = z.union([
  z.strictObject({ text: z.string() }),
  z.strictObject({ file: z.string(), library: z.boolean().optional() }),
]);
export type PromptPart = z.infer<typeof promptPartSchema>;

export const stepSchema = z.strictObject({
  name: z.string().regex(/\S/),
  event: z.enum(EVENTS),
  /** A step has a command or a prompt. */
  command: z.string().optional(),
  prompt: z.array(promptPartSchema).optional(),
  agent: z.string().optional(),
  after: z.array(z.string()).default([]),
  when: z.string().optional(),
  'on-failure': z.enum(['stop', 'continue', 'retry']).optional(),
  retries: z.number().int().min(0).optional(),
  timeout: z.union([z.string(), z.number()]).optional(),
});
export interface Step extends z.infer<typeof stepSchema> {
  /**
   * A step with no role is a node of a pipeline, and what it writes is the job's work. A `setup` step runs unconfined.
   */
  role?: 'hook' | 'setup';
}

/** Orders steps by event and then as written, but never before a step that they come `after`. */
export function inRunningOrder(steps: readonly Step[]): Step[] {
  const rank = ({ event }: Step): number => EVENTS.indexOf(event);
  const linked = steps
    .toSorted((a, b) => rank(a) - rank(b))
    .map((step) => ({ name: step.name, dependsOn: step.after, step }));
  const ordered = inDependencyOrder(linked).map(({ step }) => step);
  for (const step of steps) {
    const later = steps.find((other) => step.after.includes(other.name) && rank(other) > rank(step));
    if (later)
      throw new UserError(
        `"${step.name}" (${step.event}) cannot come after "${later.name}" (${later.event}).`,
        'Change one of their events.',
      );
  }
  return ordered;
}

const HOOKS = [
  ['agentPre', 'run-start', 'stop'],
  ['agentBefore', 'loop-start', 'continue'],
  ['cmdBefore', 'loop-start', 'continue'],
  ['cmdAfter', 'loop-end', 'continue'],
  ['agentAfter', 'loop-end', 'continue'],
  ['agentPost', 'run-end', 'stop'],
] as const;

export function hookSteps(settings: Settings, toPart: (word: string) => PromptPart): Step[] {
  return HOOKS.flatMap(([setting, event, policy]) =>
    settings[setting].map((value, index) => ({
      name: `${keyOf(setting)}${index > 0 ? `-${index + 1}` : ''}`,
      event,
      after: [],
      role: 'hook' as const,
      'on-failure': policy,
      ...(setting.startsWith('cmd') ? { command: value } : { prompt: [toPart(value)] }),
    })),
  );
}

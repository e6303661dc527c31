// Checks a plan that a model wrote with the ordinary plan parser, before a person sees the plan.

import type { LoopContext } from '../../engine/loop/iterate.js';
import type { Ending } from '../../job/journal/ending.js';
import { templatesFor } from '../../job/templates.js';
import { parsePlan } from '../../plan/parse.js';
import { checksGate } from '../../proof/gate.js';
import { checkSyntax } from '../../proof/gate-syntax.js';
import { UserError } from '../../system/errors.js';
import { type AskRequest, ask, headed } from '../ask.js';

const FIXING_TURNS = 2;

/** Splits an answer into the plan and the remaining text. Models do not always use the `<plan>` tags. */
export function splitOffPlan(answer: string): { plan: string; rest: string } {
  const found =
    /<plan>\s*([\s\S]*?)\s*(?:<\/plan>(?![\s\S]*<\/plan>)|$)/.exec(answer) ??
    /^((?:# .*\n(?:(?!#).*\n)*)?#+ Phase 1\b[\s\S]*)/m.exec(answer);
  const plan = found?.[1]?.replace(/^(`{3,})\w*\n([\s\S]*)\n\1$/, '$2') ?? '';
  return { plan, rest: found ? answer.replace(found[0], '').trim() : answer };
}

export async function faultsOf(root: string, text: string): Promise<string[]> {
  try {
    const { phases, checks, warnings } = parsePlan(text, { name: 'plan.md' });
    const unchecked = phases
      .filter((phase) => phase.checks.length === 0)
      .map(({ title }) => templatesFor(root)('planning/no-check', { title }));
    const commands = [...checks, ...phases.flatMap((phase) => phase.checks)].map(({ command }) => command);
    const broken = await checkSyntax({ root }, { ...checksGate(commands), label: 'A check' });
    return [...warnings, ...unchecked, ...broken.map(({ message }) => message)];
  } catch (error) {
    if (error instanceof UserError) return [`${error.message} ${error.fix}`];
    throw error;
  }
}

/** Sends a draft's faults back to the model until no fault is left or the turns run out. */
export async function fixPlan(
  run: LoopContext,
  draft: string,
  { goal, ...author }: Pick<AskRequest, 'phase' | 'agents'> & { goal: string },
): Promise<{ plan: string; faults: string[] } | Ending> {
  let plan = draft;
  for (let turns = 0; ; turns++) {
    const faults = await faultsOf(run.job.root, plan);
    if (faults.length === 0 || turns === FIXING_TURNS) return { plan, faults };
    const text = run.render('planning/fix', { goal, plan, faults });
    const answer = await ask(run, { ...author, prompt: headed(text) });
    if (typeof answer !== 'string') return answer;
    plan = splitOffPlan(answer).plan || answer;
  }
}

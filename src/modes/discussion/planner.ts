// Has a model write a plan, and checks it with the ordinary plan parser before a person sees it.

import { agentChain } from '../../agents/registry.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import type { Ending } from '../../job/journal/ending.js';
import { MAIN } from '../../job/journal/events.js';
import { templatesFor } from '../../job/templates.js';
import { parsePlan } from '../../plan/parse.js';
import { checksGate } from '../../proof/gate.js';
import { checkSyntax } from '../../proof/gate-syntax.js';
import { UserError } from '../../system/errors.js';
import { type AskRequest, ask } from '../ask.js';
import type { Mode } from '../mode.js';

const MOST_QUESTIONS = 4;

export interface Brief {
  goal: string;
  document?: string;
  mayAsk?: boolean;
  notes?: string;
  answers?: { question: string; answer: string }[];
  /** A draft, and what the user wants changed in it. */
  plan?: string;
  comment?: string;
}

export interface Query {
  question: string;
  options: string[];
}

export type Reply = { plan: string; faults: string[] } | { queries: Query[]; notes: string };

function queriesIn(answer: string): Query[] {
  const queries: Query[] = [];
  for (const [, label, text = ''] of answer
    .replaceAll('**', '')
    .matchAll(/^[\W\d]*?(QUESTION|OPTION)(?: \w+)?: *(.+)/gm)) {
    if (label === 'QUESTION') queries.push({ question: text, options: [] });
    else queries.at(-1)?.options.push(text);
  }
  return queries.slice(0, MOST_QUESTIONS);
}

/** Runs one exchange with the planner, which replies with questions or with a checked plan. */
export function plannerMode(brief: Brief, onReply: (reply: Reply) => void): Mode {
  return {
    access: 'read-only',
    agents: (_job, settings) => agentChain(settings),
    async run(run) {
      const replied = (reply: Reply): Ending => {
        onReply(reply);
        return { reason: 'done', message: 'The planner has replied.' };
      };
      const answer = await ask(run, { phase: MAIN, prompt: run.render('planning/draft', brief) });
      if (typeof answer !== 'string') return answer;
      const { plan } = splitOffPlan(answer);
      const queries = brief.mayAsk && !plan ? queriesIn(answer) : [];
      if (queries.length > 0) return replied({ queries, notes: answer });
      const fixed = await fixPlan(run, plan || answer, { phase: MAIN, goal: brief.goal });
      // If the fixing turn failed, the user still gets the draft that has been paid for.
      if ('reason' in fixed && plan && !run.interruption)
        return replied({ plan, faults: [`It could not be fixed. ${fixed.message}`] });
      return 'reason' in fixed ? fixed : replied(fixed);
    },
  };
}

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
  { goal, ...author }: Pick<AskRequest, 'phase' | 'agent'> & { goal: string },
): Promise<{ plan: string; faults: string[] } | Ending> {
  let plan = draft;
  for (let turns = 0; ; turns++) {
    const faults = await faultsOf(run.job.root, plan);
    if (faults.length === 0 || turns === FIXING_TURNS) return { plan, faults };
    const answer = await ask(run, { ...author, prompt: run.render('planning/fix', { goal, plan, faults }) });
    if (typeof answer !== 'string') return answer;
    plan = splitOffPlan(answer).plan || answer;
  }
}

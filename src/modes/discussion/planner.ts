import { agentChain } from '../../agents/registry.js';
import type { Ending } from '../../job/journal/ending.js';
import { MAIN } from '../../job/journal/events.js';
import { ask, headed } from '../ask.js';
import type { Mode } from '../mode.js';
import { fixPlan, splitOffPlan } from './written-plan.js';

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
      const author = { phase: MAIN, agents: () => agentChain(run.settings) };
      const text = run.render('planning/draft', brief);
      const answer = await ask(run, { ...author, prompt: headed(text) });
      if (typeof answer !== 'string') return answer;
      const { plan } = splitOffPlan(answer);
      const queries = brief.mayAsk && !plan ? queriesIn(answer) : [];
      if (queries.length > 0) return replied({ queries, notes: answer });
      const fixed = await fixPlan(run, plan || answer, { ...author, goal: brief.goal });
      // If the fixing turn failed, the user still gets the draft that has been paid for.
      if ('reason' in fixed && plan && !run.interruption)
        return replied({ plan, faults: [`It could not be fixed. ${fixed.message}`] });
      return 'reason' in fixed ? fixed : replied(fixed);
    },
  };
}

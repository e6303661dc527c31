// What a run would do, worked out without calling an agent or running a gate.

import { labelOf } from '../agents/agent.js';
import { USUAL_CALL_COST } from '../engine/loop/budget.js';
import { remindersFor } from '../engine/loop/reminders.js';
import { stepsOf } from '../engine/loop/steps.js';
import { openTasks, readChecklist } from '../job/checklist.js';
import { queuedMessages } from '../job/control/inbox.js';
import { listJobDirs } from '../job/find.js';
import { readGateScript } from '../job/gate-script.js';
import type { Job, Phase } from '../job/job.js';
import type { JobEvent, Part } from '../job/journal/events.js';
import { JournalReader } from '../job/journal/journal.js';
import type { Question } from '../job/journal/question.js';
import { JobState } from '../job/journal/state.js';
import { traitsOf } from '../job/kinds.js';
import { answerOf } from '../job/phase-overview.js';
import { isAllOptional, isPhaseDone, waitOf } from '../job/phase-standing.js';
import { unansweredQuestions } from '../job/questions.js';
import { awaitingReview, isReviewOn } from '../job/review-scope.js';
import type { Settings } from '../job/settings/setting-table.js';
import { templatesFor } from '../job/templates.js';
import { roundPrompt } from '../modes/discussion/discussion.js';
import { planChecksOf } from '../modes/plan/final-check.js';
import { phasesOf } from '../modes/plan/phases.js';
import { phasePrompt, usualCap } from '../modes/plan/run-phase.js';
import { Repository } from '../system/git/repository.js';
import { modeOf } from './modes.js';

export interface Forecast {
  /** The next prompt, without the parts that depend on the work tree at that moment. */
  prompt?: string;
  gates: { phase: string; commands: string[] }[];
  /** The checks of the whole plan. */
  checks: string[];
  /** `expected` assumes no repairs. `most` is what the caps allow, if there are caps. Both include the `reviews`. */
  calls: { expected: number; most?: number; reviews: number };
  /** US dollars, from this project's past turns. */
  cost?: { low: number; high: number; turns: number };
  /** Dollars to suggest for `--max-cost`, if the job has no budget and its agents report their cost. */
  budget?: number;
  questions: Question[];
}

const FEWEST_PAST_TURNS = 3;

export function forecastOf(job: Job, settings: Settings, part: Part): Forecast {
  const [state, render] = [JobState.read(job.dir), templatesFor(job.root)];
  // A new run tries a blocked phase again.
  state.dialogue.beginRun();
  const holding = new Set<string>();
  const due = phasesOf({ job, part }).filter((phase) => !isPhaseDone(phase, state) && !isAllOptional(phase));
  const reachable = due.filter((phase) => {
    const isHeld = waitOf(phase, state) === 'holding' || phase.dependsOn.some((name) => holding.has(name));
    if (isHeld) holding.add(phase.name);
    return !isHeld;
  });
  const tasksIn = ({ checklist }: Phase): number => openTasks(readChecklist(checklist)).length;
  const sum = (count: (phase: Phase) => number): number => reachable.reduce((total, phase) => total + count(phase), 0);
  const capOf = (phase: Phase): number => settings.maxIterations ?? usualCap(phase);
  const agentSteps = stepsOf(job, settings).filter(({ prompt }) => prompt);
  const eachTurn = 1 + agentSteps.filter(({ event }) => event.startsWith('loop-')).length;
  const once =
    agentSteps.filter(({ event }) => event.startsWith('run-')).length +
    queuedMessages(job.dir).length * Number(traitsOf(job).writes);
  const rounds = job.rounds.filter((round) => !answerOf(round));
  const repository = Repository.around(job.root);
  const reviews = isReviewOn(settings) && repository ? reachable.length + awaitingReview(job, state).length : 0;
  const expected =
    rounds.length +
    once +
    reviews +
    eachTurn * sum((phase) => Math.min(tasksIn(phase), capOf(phase) || Number.POSITIVE_INFINITY));
  const most =
    settings.maxIterations === 0 || rounds.length > 0
      ? undefined
      : once + reviews * settings.reviewRounds + eachTurn * sum(capOf);

  const next = reachable.find((phase) => tasksIn(phase) > 0);
  const context = { job, state, settings, render, workspace: { repository } };
  const guidance = next
    ? remindersFor(job, state, next.name).map(({ template, data = {} }) => render(`guidance/${template}`, data).trim())
    : [];
  const prompt = next
    ? phasePrompt(context, next, { iteration: 1, cap: capOf(next), guidance, summaries: state.memory.summaries })
    : rounds[0] && roundPrompt(context, rounds[0]);
  const agents = modeOf(job).agents(job, settings);
  const cost = expected > 0 ? costRange(job.root, agents.map(labelOf), expected) : undefined;
  const isPriced = cost !== undefined || agents.every(({ reportsCost }) => reportsCost);
  const needsBudget = isPriced && expected > 0 && !settings.maxCost && !settings.maxTokens && !settings.maxTime;
  return {
    prompt: prompt?.text,
    gates: due.map(({ name, gate }) => ({ phase: name, commands: readGateScript(gate).commands })),
    checks: planChecksOf(job, settings),
    calls: { expected, most, reviews },
    cost,
    budget: needsBudget ? Math.ceil(state.spend.cost + 2 * (cost?.high ?? expected * USUAL_CALL_COST)) : undefined,
    questions: unansweredQuestions(job, state).filter(({ task }) => task),
  };
}

/** Estimates from the cheapest and the most expensive quarter of the same agents' past turns in this project. */
function costRange(root: string, agents: readonly string[], calls: number): Forecast['cost'] {
  const costs: number[] = [];
  for (const dir of listJobDirs(root).slice(-20)) {
    const turns = new Set<number>();
    const count = (event: JobEvent): void => {
      if (event.type === 'turn-start' && agents.includes(event.agent)) turns.add(event.turn);
      if (event.type === 'turn-end' && turns.has(event.turn) && !event.failure && event.usage?.cost !== undefined)
        costs.push(event.usage.cost);
    };
    new JournalReader(dir, count, { skipsChatter: true }).read();
  }
  costs.sort((a, b) => a - b);
  const mean = (some: number[]): number => some.reduce((sum, cost) => sum + cost, 0) / some.length;
  const quarter = Math.ceil(costs.length / 4);
  return costs.length < FEWEST_PAST_TURNS
    ? undefined
    : { low: calls * mean(costs.slice(0, quarter)), high: calls * mean(costs.slice(-quarter)), turns: costs.length };
}

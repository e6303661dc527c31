import { type Agent, labelOf } from '../../agents/agent.js';
import { agentChain } from '../../agents/registry.js';
import { readChecklist } from '../../job/checklist.js';
import { applyRequests } from '../../job/control/requests.js';
import type { Ending } from '../../job/journal/ending.js';
import { madeProgress, wasTurnedAway } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import { openQuestions, questionsEnding } from '../../job/questions.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { gitObstacle } from '../evidence/git-obstacles.js';
import { keepToOwnBranch } from '../evidence/own-branch.js';
import { shelveLooseEnds } from '../evidence/shelve.js';
import { type Turn, takeTurn } from '../turn/turn.js';
import type { AgentAvailability } from './availability.js';
import { requestFor } from './briefing.js';
import type { Share, Shares } from './budget.js';
import { overBudget } from './budget.js';
import { exposure, type PromptContext, unfinishedOperation } from './corrections.js';
import { backOff, decide, FRESH_TALLY, type Halt, type Situation, type Tally, tallied } from './decide.js';
import type { Goal, Red, Site } from './goal.js';
import { haltEnding } from './halt.js';
import { nextMessageGoal } from './messages.js';
import type { OtherMachines } from './other-machines.js';
import { sameOutput } from './same-output.js';
import type { Steering } from './steering.js';

const IDLE_MS = 2000;

export interface LoopContext extends PromptContext {
  availability: AgentAvailability;
  shares: Shares;
  steering: Steering;
  otherMachines?: OtherMachines;
  /** Reloads the job's settings, which the user may have edited. */
  refresh(): void;
}

export interface Iterated {
  /** Missing when the goal was reached. */
  ending?: Ending;
  iterations: number;
}

/** The loop: takes turns towards a goal until it is proven, or something ends the attempt. */
export async function iterate(run: LoopContext, goal: Goal): Promise<Iterated> {
  const attempt = new Attempt(run, goal);
  const ending = await attempt.loop();
  return { ending, iterations: attempt.tally.iterations };
}

/** Gives each waiting message from the user a separate turn. */
export async function answerMessages(
  run: LoopContext,
  site: Site,
  agents: Goal['agents'] = () => agentChain(run.settings),
): Promise<{ ending?: Ending; answered: number }> {
  const { steering } = run;
  let answered = 0;
  if (steering.isAnswering || !traitsOf(run.job).writes) return { answered };
  steering.isAnswering = true;
  try {
    for (; ; answered++) {
      steering.collect();
      const goal = nextMessageGoal(run, site, agents);
      const ending = goal && (await iterate(run, goal)).ending;
      if (!goal || ending) return { ending, answered };
    }
  } finally {
    steering.isAnswering = false;
  }
}

/** Applies the user's answers and skips, and returns whether there were any. */
export function takeRequests(run: LoopContext): boolean {
  run.steering.restoreInbox();
  return applyRequests(run);
}

/** One try at a goal. It takes the steps that `decide` chooses, and keeps count of how they went. */
class Attempt {
  tally: Tally;
  private proof: Situation['proof'] = 'none';
  private red: Red | undefined;
  private redsInARow = 0;
  private last: Turn | undefined;
  /** The agents before this place in the chain have had their try at the current task. */
  private tier = 0;
  private lastPlace = 0;
  /** The last iteration whose opening steps have run. The steps do not run again when a turn is retried. */
  private opened = 0;

  constructor(
    private readonly run: LoopContext,
    private readonly goal: Goal,
  ) {
    this.tally = { ...FRESH_TALLY, iterations: goal.spent ?? 0 };
  }

  private get settings(): Settings {
    return { ...this.run.settings, ...this.goal.overrides };
  }

  async loop(): Promise<Ending | undefined> {
    const { run, goal } = this;
    while (!run.interruption) {
      const halted = await this.betweenIterations();
      if (halted) return halted;
      run.refresh();
      if (goal.isCalledOff?.()) return undefined;
      const { proof, last, tally } = this;
      // With a parked or skipped task, the agent will always say that work is left, so its status is not heeded.
      const hasChecklist = goal.checklist !== undefined && !readChecklist(goal.checklist).some(({ aside }) => aside);
      const situation = { workLeft: goal.workLeft(last), hasChecklist, proof, last, tally, cap: goal.cap() };
      const step = decide(situation, this.settings);
      if (step === 'done') return undefined;
      const ending =
        step === 'prove' ? await this.prove(situation) : step === 'turn' ? await this.iteration() : this.halt(step);
      if (ending) return ending;
    }
    return run.interruption;
  }

  /** Waits out a pause, returns to the job's branch and answers messages. Each of these can change the files. */
  private async betweenIterations(): Promise<Ending | undefined> {
    const { run, goal } = this;
    if (await run.steering.hold()) this.proof = 'none';
    const obstructed = await this.checkGit();
    if (obstructed) return obstructed;
    if (goal.step || run.interruption || run.steering.stopRequest) return run.interruption;
    takeRequests(run);
    if (traitsOf(run.job).hasGates && !goal.isCalledOff?.()) await shelveLooseEnds(run, goal.phase);
    const { ending, answered } = await answerMessages(run, { phase: goal.phase, worker: goal.worker }, goal.agents);
    if (answered > 0) this.proof = 'none';
    return ending;
  }

  private async checkGit(): Promise<Ending | undefined> {
    if (this.goal.access !== 'work') return undefined;
    const obstacle = await gitObstacle(this.run);
    return obstacle ? { reason: 'setup', ...obstacle } : keepToOwnBranch(this.run);
  }

  private async prove(situation: Situation): Promise<Ending | undefined> {
    const { run, goal, last } = this;
    const isOwnWork = goal.access === 'work' && !goal.step;
    const untidy = isOwnWork ? ((await unfinishedOperation(run)) ?? (last && exposure(run, last.turn))) : undefined;
    const red = untidy ?? (await goal.prove(last, decide({ ...situation, proof: 'red' }, this.settings) === 'turn'));
    if (red && 'reason' in red) return red;
    const repeated = red && this.red && sameOutput(red.output, this.red.output);
    const wasRepair = this.last && !wasTurnedAway(this.last);
    this.tally = { ...this.tally, sameOutput: repeated ? this.tally.sameOutput + (wasRepair ? 1 : 0) : 0 };
    this.proof = red ? 'red' : 'green';
    this.red = red;
    this.redsInARow = red ? this.redsInARow + (wasRepair || !this.last ? 1 : 0) : 0;
    return undefined;
  }

  private async iteration(): Promise<Ending | undefined> {
    const { run, goal } = this;
    const { lifecycle } = goal;
    const number = this.tally.iterations + 1;
    const workSoFar = (): number => run.state.stepCount + run.state.turnCount;
    const workBefore = workSoFar();
    if (run.steering.stopRequest) return run.steering.stopRequest;
    if (!goal.step)
      Object.assign(run.variables, {
        ITERATION: number,
        MAX_ITERATIONS: goal.cap(),
        PHASE: goal.phase,
        WORKER_ID: goal.worker ?? 1,
      });
    if (lifecycle && this.opened !== number) {
      const ending = overBudget(run) ?? (await lifecycle.before(this.opened === 0));
      if (ending) return ending;
      this.opened = number;
      if (await lifecycle.skipsTurn?.()) this.tally = { ...this.tally, iterations: number };
    }
    const ending = this.tally.iterations < number ? await this.turn() : undefined;
    if (ending || run.interruption || this.tally.iterations < number) return ending;
    this.proof = 'none';
    const closing = await lifecycle?.after();
    // With no cap and every step skipped, the loop is only waiting for a condition.
    if (!closing && goal.cap() === 0 && workSoFar() === workBefore)
      await run.clock.sleepUntil(run.clock.now() + IDLE_MS, run.signal);
    return closing;
  }

  private async turn(): Promise<Ending | undefined> {
    const { run, goal } = this;
    await this.shareSpend();
    const spent = overBudget(run);
    if (spent) return spent;
    await this.backOffAfterFailure();
    const chain = goal.agents();
    const agent = run.interruption ?? (await run.availability.next(chain.slice(Math.min(this.tier, chain.length - 1))));
    if ('reason' in agent) return agent;
    // A pause or a skip can come during a wait.
    if ((await run.steering.hold()) || (!goal.step && takeRequests(run))) return undefined;
    const obstructed = await this.checkGit();
    if (obstructed) return obstructed;
    this.lastPlace = chain.indexOf(agent);

    // Another worker may have spent the rest during a wait.
    const share = overBudget(run) ?? run.shares.take(run);
    if (!share) return void (await run.shares.freed());
    if ('reason' in share) return share;
    const turn = await this.ask(agent, share).finally(() => run.shares.giveBack(share));
    goal.afterTurn?.(turn);
    await this.shareSpend();
    const progress = madeProgress(turn);
    if (turn.failure && wasTurnedAway(turn))
      run.availability.turnedAway(agent, turn.failure, { afterProgress: progress, hasFallback: chain.length > 1 });
    else run.availability.served(agent);
    this.last = turn;
    this.tally = tallied(this.tally, turn, this.settings);
    if (progress || !turn.failure) this.proof = 'none';
    if (turn.ticked.length > 0 || (goal.isOpenEnded && progress)) this.tier = 0;
    if (!turn.failure && !goal.step) run.notes.clear();
    return turn.parked && this.settings.onBlocked === 'stop'
      ? questionsEnding(openQuestions(run.job, run.state))
      : undefined;
  }

  private async shareSpend(): Promise<void> {
    const { maxCost, maxTokens, maxTime } = this.run.settings;
    if (maxCost || maxTokens || maxTime) await this.run.otherMachines?.shareSpend(this.run);
  }

  private async backOffAfterFailure(): Promise<void> {
    const { run, last, tally } = this;
    if (!last?.failure || wasTurnedAway(last) || tally.failures === 0 || this.settings.onFailure !== 'retry') return;
    await run.availability.wait(run.clock.now() + backOff(tally.failures, run.settings.retryDelay), last.failure.kind);
  }

  private async ask(agent: Agent, { cost }: Share): Promise<Turn> {
    const { run, goal, last, tally } = this;
    const red = this.proof === 'red' ? this.red : undefined;
    const stalls = this.settings.maxStalls > 0 ? tally.stalls : 0;
    const occasion = {
      agent,
      last,
      red,
      stalls,
      iteration: tally.iterations + 1,
      costLeft: cost,
      setback: this.setback,
    };
    return takeTurn(run, await requestFor(run, goal, occasion));
  }

  private get setback(): string | undefined {
    if (this.tally.stalls > 0) return 'the last turn made no progress';
    return this.proof === 'red' && this.redsInARow > 1 ? 'the gate is red again' : undefined;
  }

  private halt(halt: Halt): Ending | undefined {
    const questions = halt === 'blocked' ? this.run.state.dialogue.blocking(this.goal.phase) : [];
    if (questions.length > 0) return questionsEnding(questions);
    const next = halt === 'blocked' || halt === 'cap' ? undefined : this.goal.agents()[this.lastPlace + 1];
    const ending = haltEnding(halt, this.tally, this.last, this.red);
    if (!next || (halt === 'failures' && this.settings.onFailure === 'stop')) return ending;
    this.run.recorder.notice('info', `After turn ${this.last?.turn}, ${labelOf(next)} gets a try. ${ending.message}`);
    this.tier = ++this.lastPlace;
    this.tally = { ...FRESH_TALLY, iterations: this.tally.iterations };
    return undefined;
  }
}

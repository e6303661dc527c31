import { type Agent, labelOf } from '../../agents/agent.js';
import { agentChain } from '../../agents/registry.js';
import { readChecklist } from '../../job/checklist.js';
import { applyRequests } from '../../job/control/requests.js';
import type { Ending } from '../../job/journal/ending.js';
import { madeProgress, wasTurnedAway } from '../../job/journal/events.js';
import { traitsOf } from '../../job/kinds.js';
import { openQuestions, questionsEnding } from '../../job/questions.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { listSome } from '../../system/text.js';
import { gitObstacle } from '../evidence/git-obstacles.js';
import { keepToOwnBranch } from '../evidence/own-branch.js';
import { shelveLooseEnds } from '../evidence/shelve.js';
import { type Guidance, guidanceFor } from '../turn/guidance.js';
import { chooseSession } from '../turn/sessions.js';
import { type Turn, type TurnContext, takeTurn } from '../turn/turn.js';
import type { AgentAvailability } from './availability.js';
import { briefingFor } from './briefing.js';
import { overBudget } from './budget.js';
import { backOff, decide, FRESH_TALLY, type Halt, type Situation, type Tally, tallied } from './decide.js';
import type { Goal, Red, Site } from './goal.js';
import { haltEnding } from './halt.js';
import { nextMessageGoal } from './messages.js';
import type { OtherMachines } from './other-machines.js';
import { remindersFor } from './reminders.js';
import { sameOutput } from './same-output.js';
import type { Share, Shares } from './shares.js';
import type { Steering } from './steering.js';
import { exposure, unfinishedOperation } from './untidy-git.js';

const IDLE_MS = 2000;

export interface LoopContext extends TurnContext {
  availability: AgentAvailability;
  shares: Shares;
  steering: Steering;
  otherMachines?: OtherMachines;
  /** Guidance for the next prompt, keyed by the step that left it. */
  notes: Map<string, Guidance>;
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

function ownCheckout({ workspace, workspaces: { checkout, uncommitted } }: LoopContext): Guidance {
  const files = listSome(uncommitted?.paths ?? [], 20);
  return {
    template: 'own-checkout',
    data: { dir: workspace.top, checkout: checkout.top, uncommitted: uncommitted?.dir ?? '', files },
  };
}

class Attempt {
  tally: Tally;
  private proof: Situation['proof'] = 'none';
  private red: Red | undefined;
  private redsInARow = 0;
  private last: Turn | undefined;
  private lastTask: string | undefined;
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

  private async ask(agent: Agent, share: Share): Promise<Turn> {
    const { run, goal, tally } = this;
    const { phase, access, checklist, promptFile, wantsAnswer, throwAway, worker = 1 } = goal;
    // In a queue, the job's last turn may belong to another task.
    const last = traitsOf(run.job).takesTasks
      ? (this.last ?? (goal.isOpenEnded ? undefined : run.state.lastTurn))
      : (run.state.phase(phase).lastTurn ?? run.state.lastTurn);
    const workLeft = checklist !== undefined && goal.workLeft(this.last);
    const checkpoint = access === 'work' && run.workspace.repository ? await run.workspace.current() : undefined;
    const untidy = checkpoint ? [await unfinishedOperation(run), exposure(run)] : [];
    const reds = [...untidy, this.proof === 'red' ? this.red : undefined].flatMap((red) => red?.guidance ?? []);
    const red = reds.filter(({ template }, index) => reds.findIndex((other) => other.template === template) === index);
    const corrections = [
      ...red,
      ...run.notes.values(),
      ...guidanceFor({
        last,
        phase,
        workLeft,
        isRed: red.length > 0,
        stalls: this.settings.maxStalls > 0 ? tally.stalls : 0,
        // Uncommitted files in the middle of a rebase belong to the rebase.
        checkpoint: checkpoint?.operation ? undefined : checkpoint,
        isOpenEnded: goal.isOpenEnded,
        heldBack: run.state.heldBack.get(run.workspace.name)?.files ?? [],
      }),
      ...(run.workspace.isOwn && access === 'work' && !goal.isOpenEnded ? [ownCheckout(run)] : []),
    ];
    const [iteration, cap] = [tally.iterations + 1, goal.cap()];
    const site = { worker, phase, step: goal.step };
    const { key, resumed, freshBecause } = chooseSession(run, { ...site, agent, setback: this.setback });
    const reminders = remindersFor(run.job, run.state, phase, goal.step);
    const briefing = briefingFor(run, goal, { iteration, cap, reminders, corrections, session: resumed });
    const { header, text: prompt, task, isVerbatim, lasting, news, told } = briefing;
    const isRetry =
      this.proof === 'red' || (task !== undefined && task === this.lastTask && this.last?.ticked.length === 0);
    this.lastTask = task;
    const session = resumed && { id: resumed.id, used: resumed.used, news };
    const { settings } = this;
    return takeTurn(run, {
      call: { agent, prompt, isVerbatim, lasting, session, access, settings, throwAway, costLeft: share.cost },
      start: { ...site, iteration, cap, header, task, resumes: resumed?.id, freshBecause },
      kept: { sessionKey: key, told },
      checklist,
      promptFile,
      wantsAnswer,
      rescuedBefore: isRetry ? this.last?.rescued : undefined,
    });
  }

  /** Gives a reason to start a fresh session, because a session that has gone wrong tends to repeat its mistake. */
  private get setback(): string | undefined {
    if (this.tally.stalls > 0) return 'the last turn made no progress';
    return this.proof === 'red' && this.redsInARow > 1 ? 'the gate is red again' : undefined;
  }

  private halt(halt: Halt): Ending | undefined {
    const questions = halt === 'blocked' ? this.run.state.dialogue.blocking(this.goal.phase) : [];
    if (questions.length > 0) return questionsEnding(questions);
    const next = halt === 'blocked' || halt === 'cap' ? undefined : this.goal.agents()[this.lastPlace + 1];
    const ending = haltEnding(halt, { tally: this.tally, last: this.last, red: this.red });
    if (!next || (halt === 'failures' && this.settings.onFailure === 'stop')) return ending;
    this.run.recorder.notice('info', `After turn ${this.last?.turn}, ${labelOf(next)} gets a try. ${ending.message}`);
    this.tier = ++this.lastPlace;
    this.tally = { ...FRESH_TALLY, iterations: this.tally.iterations };
    return undefined;
  }
}

import { type Agent, labelOf } from '../../agents/agent.js';
import type { Ending } from '../../job/journal/ending.js';
import type { EventOf, Failure } from '../../job/journal/events.js';
import { formatDuration, formatTime } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { backOff } from './decide.js';

/** The service's clock may differ a little from this machine's clock. */
const RESET_MARGIN_MS = 1000;

interface Absence {
  failure: Failure;
  /** Infinite when the user must fix the problem, as with a failed login. */
  until: number;
  setbacks: number;
}

interface AvailabilityContext extends StepContext {
  steering: { wakeSignal: AbortSignal };
  interruption: Ending | undefined;
}

/** Knows which agents cannot take a turn just now, and waits for the first to come back. */
export class AgentAvailability {
  private readonly absences = new Map<string, Absence>();
  private waitingSince: number | undefined;

  constructor(private readonly run: AvailabilityContext) {}

  /** Resolves to the first agent in the chain that is available, waiting for one if necessary. */
  async next(chain: readonly Agent[]): Promise<Agent | Ending> {
    const { clock, settings } = this.run;
    const backAt = (agent: Agent): number => this.absenceOf(agent)?.until ?? 0;
    const ready = chain.find((agent) => backAt(agent) <= clock.now());
    if (ready) return ready;

    const soonest = chain.reduce((best, agent) => (backAt(agent) < backAt(best) ? agent : best));
    const { failure, until } = this.absenceOf(soonest) as Absence;
    const { kind, message } = failure;
    if (kind === 'auth' || kind === 'credit' || kind === 'setup') {
      return { reason: kind, message: `${labelOf(soonest)}: ${message}`, fix: soonest.fixFor(failure) };
    }
    this.waitingSince ??= clock.now();
    if (until - this.waitingSince > settings.maxWait) {
      return {
        reason: 'limit',
        message: `${message}\nWaiting until ${formatTime(until)} would pass --max-wait (${formatDuration(settings.maxWait)}).`,
        fix: 'Run again later, or with a higher --max-wait.',
      };
    }
    await this.wait(until, kind, message);
    return this.run.interruption ?? this.next(chain);
  }

  async wait(until: number, cause: EventOf<'wait'>['cause'], message = ''): Promise<void> {
    this.run.recorder.emit({ type: 'wait', until: new Date(until).toISOString(), cause, message });
    await this.run.clock.sleepUntil(until, this.run.steering.wakeSignal);
  }

  tryAgainNow(): void {
    this.absences.clear();
    this.run.state.allowances.clear();
    this.waitingSince = undefined;
  }

  /** An agent also counts as unavailable while its subscription usage is past `--max-allowance`. */
  private absenceOf(agent: Agent): Absence | undefined {
    const { maxAllowance } = this.run.settings;
    const known = this.absences.get(labelOf(agent));
    const full = (this.run.state.allowances.get(agent.name) ?? []).filter(
      ({ percent }) => maxAllowance && percent >= maxAllowance,
    );
    const [last] = full.sort((a, b) => b.resetAt - a.resetAt);
    if (!last || last.resetAt <= (known?.until ?? 0)) return known;
    const message = `${labelOf(agent)} has used ${last.percent}% of its allowance, and --max-allowance is ${maxAllowance}.`;
    return { failure: { kind: 'limit', message }, until: last.resetAt + RESET_MARGIN_MS, setbacks: 0 };
  }

  served(agent: Agent): void {
    this.absences.delete(labelOf(agent));
    this.waitingSince = undefined;
  }

  turnedAway(
    agent: Agent,
    failure: Failure,
    { afterProgress, hasFallback }: { afterProgress: boolean; hasFallback: boolean },
  ): void {
    if (afterProgress) this.served(agent);
    const now = this.run.clock.now();
    const setbacks = (this.absences.get(labelOf(agent))?.setbacks ?? 0) + 1;
    const reset = (failure.resetAt ?? 0) + RESET_MARGIN_MS;
    // If the reset time has already passed, backing off keeps the retries from becoming a tight loop.
    const retryAt = reset > now + RESET_MARGIN_MS ? reset : now + backOff(setbacks, this.run.settings.retryDelay);
    const passes = failure.kind === 'limit' || failure.kind === 'outage';
    if (!passes && hasFallback)
      this.run.recorder.report(
        `${labelOf(agent)} cannot work, so the next agent takes over: ${failure.message} ${agent.fixFor(failure)}`,
      );
    this.absences.set(labelOf(agent), { failure, setbacks, until: passes ? retryAt : Number.POSITIVE_INFINITY });
  }
}

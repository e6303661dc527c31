import { join } from 'node:path';
import type { Agent, AgentCall, AgentResult } from '../../agents/agent.js';
import { withCost } from '../../agents/prices.js';
import type { AgentEvent, Failure, TurnStart } from '../../job/journal/events.js';
import type { Reporter } from '../../job/journal/recorder.js';
import { turnOutputLog } from '../../job/layout.js';
import { awakeNow, startTimer } from '../../system/clock.js';
import { OutputLog } from '../../system/process/streams.js';
import { clip, formatDuration } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { launcherFor } from './confine.js';
import { RepetitionDetector } from './repetition.js';

/** Output past this limit stays out of the journal. The raw log still has it. */
const JOURNAL_BYTES_PER_TURN = 2 ** 21;
const EVENT_OVERHEAD_BYTES = 120;
const BUSY_FACTOR = 3;
const LONGEST_ANSWER = 200_000;

/** A disposable checkout in which the agent of a read-only turn may write files and run commands. */
export interface ThrowAway {
  dir: string;
  jobDir: string;
  env: Record<string, string>;
}

/** The parts of an agent's call that the caller of a turn decides. */
export interface CallRequest
  extends Pick<AgentCall, 'prompt' | 'access' | 'settings' | 'isVerbatim' | 'lasting' | 'session' | 'costLeft'> {
  agent: Agent;
  throwAway?: ThrowAway;
}

export interface CallResult extends AgentResult {
  /** What the agent said before its last tool call. */
  earlierWords: string;
  durationMs: number;
}

/** Calls the agent once, under the turn's time limits, and records the agent's events. */
export async function callAgent(
  run: StepContext,
  start: TurnStart,
  { agent, throwAway, ...call }: CallRequest & Pick<AgentCall, 'env' | 'onPromptChanged' | 'referenceDir'>,
): Promise<CallResult> {
  const { settings } = call;
  const controller = new AbortController();
  const cutShort = (kind: Failure['kind'], message: string): void => controller.abort({ kind, message });
  const interrupt = (): void => cutShort('interrupted', 'The run was stopped during this turn.');
  run.signal.addEventListener('abort', interrupt);
  if (run.signal.aborted) interrupt();

  const { timeout = 0 } = settings;
  const deadline = startTimer(timeout, () =>
    cutShort('timeout', `The turn passed --timeout (${formatDuration(timeout)}).`),
  );
  let idle: NodeJS.Timeout | undefined;
  const onActivity = (busy: boolean): void => {
    const patience = settings.idleTimeout * (busy ? BUSY_FACTOR : 1);
    clearTimeout(idle);
    idle = startTimer(patience, () => cutShort('timeout', `The agent was silent for ${formatDuration(patience)}.`));
  };

  const [record, detector] = [eventRecorder(run.recorder, start), new RepetitionDetector()];
  const words = { earlier: '', latest: '' };
  const onEvent = (event: AgentEvent): void => {
    record(event);
    if (event.type === 'text') words.latest = `${words.latest}${event.text}\n\n`.slice(-LONGEST_ANSWER);
    if (event.type === 'tool-call')
      Object.assign(words, { earlier: (words.earlier + words.latest).slice(-LONGEST_ANSWER), latest: '' });
    const repetition = controller.signal.aborted ? undefined : detector.take(event);
    if (!repetition) return;
    run.recorder.report(`Turn ${start.turn} was ended, since it ${repetition}.`);
    cutShort('error', `The turn ${repetition}.`);
  };

  const log = new OutputLog(join(run.job.dir, turnOutputLog(start.turn)));
  const began = awakeNow();
  try {
    const result = await agent.run({
      ...call,
      access: throwAway ? 'work' : call.access,
      cwd: throwAway?.dir ?? run.workspace.dir,
      root: run.job.root,
      render: run.render,
      launcher: launcherFor(run, call.access, throwAway),
      jobDir: throwAway?.jobDir ?? run.job.dir,
      signal: controller.signal,
      onEvent,
      onActivity,
      onRawOutput: (chunk) => log.write(chunk),
      onSpawn: (child) => run.lock.recordChild(child),
    });
    // An agent may report a usage limit and then hang. The limit is then a better reason than the timeout.
    const wasCutShort =
      controller.signal.aborted && result.failure && (run.signal.aborted || result.failure.kind !== 'limit');
    const usage = await withCost(agent, result, settings.prices, (message) => run.recorder.notice('info', message));
    return {
      ...result,
      earlierWords: words.earlier.trim(),
      durationMs: Math.round(awakeNow() - began),
      usage,
      failure: wasCutShort ? controller.signal.reason : result.failure,
    };
  } finally {
    clearTimeout(deadline);
    clearTimeout(idle);
    run.signal.removeEventListener('abort', interrupt);
    log.close();
  }
}

function eventRecorder(recorder: Reporter, { turn, worker }: TurnStart): (event: AgentEvent) => void {
  let room = JOURNAL_BYTES_PER_TURN;
  return (event) => {
    const matters = event.type === 'notice' || (event.type === 'usage' && event.usage.cost !== undefined);
    if ((room < 0 && !matters) || ('text' in event && event.text.trim() === '')) return;
    const short = clipped(event);
    recorder.emit({ ...short, turn, worker });
    room -= JSON.stringify(short).length + EVENT_OVERHEAD_BYTES;
    if (room < 0) recorder.notice('info', `The rest of this turn is only in ${turnOutputLog(turn)}.`);
  };
}

function clipped(event: AgentEvent): AgentEvent {
  if ('text' in event) return { ...event, text: clip(event.text, event.type === 'text' ? 4000 : 1000) };
  if (event.type === 'tool-call') return { ...event, input: clip(event.input, 500) };
  return event.type === 'tool-result' ? { ...event, output: clip(event.output, 500) } : event;
}

import { join } from 'node:path';
import fs from 'fs-extra';
import { labelOf, type Requests } from '../../agents/agent.js';
import type { Ending } from '../../job/journal/ending.js';
import type { TurnEnd, TurnStart } from '../../job/journal/events.js';
import { totalTokens } from '../../job/journal/usage.js';
import { turnPromptLog } from '../../job/layout.js';
import { HEARTBEAT_MS, type Seals } from '../../job/seal/seals.js';
import { watchFile } from '../../system/files.js';
import { clip, clipStart } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { agentsGit, asksForPush } from '../evidence/agents-git.js';
import type { Workspaces } from '../evidence/workspaces.js';
import { parseAgentStatus } from './agent-status.js';
import { type CallRequest, type CallResult, callAgent } from './call.js';
import { prdFiles } from './checklists.js';
import { parkTasks, recordQuestions, withoutPartlyDone } from './parking.js';
import { restoreSealed } from './put-back.js';
import { type EndedTurn, type Evidence, examine, NO_EVIDENCE, settle } from './settle.js';
import { withoutStatusBlock } from './status-block.js';

export interface TurnContext extends StepContext {
  seals: Seals;
  workspaces: Pick<Workspaces, 'checkout' | 'watch' | 'uncommitted'>;
  /** Set once the run has been told to stop. */
  interruption: Ending | undefined;
}

export interface TurnRequest {
  call: CallRequest;
  kept: Pick<TurnEnd, 'sessionKey' | 'told'>;
  start: Omit<TurnStart, 'turn' | 'agent'>;
  checklist?: string;
  /** An extra file that receives a copy of the prompt. */
  promptFile?: string;
  /** The final message is an answer and not a report on work, so it has no status and must not be empty. */
  wantsAnswer?: boolean;
  /** The user's files that were put back after the last try at this task. */
  rescuedBefore?: readonly string[];
}

export interface Turn extends TurnEnd, Pick<TurnStart, 'task'> {
  /** The agent's whole final message. */
  text: string;
  /** What the agent said before its last tool call. */
  earlierWords: string;
}

/** Takes one turn: takes a checkpoint, seals the job, calls the agent, restores files and gathers the evidence. */
export async function takeTurn(run: TurnContext, request: TurnRequest): Promise<Turn> {
  const { agent, access, session, prompt } = request.call;
  const { workspace, job, recorder, seals } = run;
  const before = access === 'work' ? await workspace.current() : undefined;
  const start: TurnStart = {
    ...request.start,
    turn: run.state.turnCount + 1,
    agent: labelOf(agent),
    checkpoint: before?.id,
  };
  const { turn, worker, phase } = start;
  const sealed = { turn, phase, workDir: workspace.dir, protect: run.settings.protect };
  const seal = before && seals.seal(job, { ...sealed, checkpoint: before.id }, prdFiles(run));
  logPrompt(job.dir, request, turn, session?.news ?? prompt);
  recorder.emit({ type: 'turn-start', ...start });

  const { text, usage, requests, sessionId, cacheLifeMs, failure, denied, allowance, durationMs, evidence, ...told } =
    seal && before
      ? await work(run, request, start, { seal, before })
      : { ...(await call(run, request, start, {})), evidence: NO_EVIDENCE };
  const status = failure || request.wantsAnswer || start.step ? {} : parseAgentStatus(text);
  const end: TurnEnd = {
    turn,
    worker,
    phase,
    step: start.step,
    durationMs,
    usage,
    sessionId,
    ...request.kept,
    contextTokens: told.contextTokens ?? contextTokensOf(requests),
    cacheLifeMs,
    failure: failure && { ...failure, message: clip(failure.message, 2000) },
    denied,
    allowance,
    claim: status,
    lastWords: clipStart(withoutStatusBlock(text.slice(-20_000)).trim() || (status.summary ?? ''), 2000),
    ...evidence,
    ticked: withoutPartlyDone(run, start, status, evidence.ticked),
    parked: parkTasks(run, start, status),
  };
  run.recorder.emit({ type: 'turn-end', ...end });
  recordQuestions(run, end);
  // If the journal could not record the turn's end, the seal stays so that the next run settles the turn.
  if (seal && run.interruption?.reason !== 'error') run.seals.lift(turn);
  if (!start.step)
    Object.assign(run.variables, {
      EXIT_CODE: failure ? 1 : 0,
      INPUT_TOKENS: usage?.inputTokens,
      OUTPUT_TOKENS: usage?.outputTokens,
    });
  return { ...end, task: start.task, text, earlierWords: told.earlierWords };
}

/** Uses the largest request, because the last request may come from a subagent with a small context. */
function contextTokensOf(requests: readonly Requests[] = []): number | undefined {
  const sizes = requests.flatMap(({ usage, count, isSum }) => (isSum ? [] : totalTokens(usage) / count));
  return sizes.length > 0 ? Math.round(Math.max(...sizes)) : undefined;
}

/** Runs a turn that may write files. */
async function work(
  run: TurnContext,
  request: TurnRequest,
  start: TurnStart,
  { seal, before }: Pick<EndedTurn, 'seal' | 'before'>,
): Promise<CallResult & { evidence: Evidence }> {
  const { workspace, job, recorder, seals } = run;
  const { checklist, rescuedBefore } = request;
  // A parallel turn may have edited a protected file, so originals come from a time when no step was running.
  const protectedAt = workspace.lastQuiet;
  const watch = workspace.isOwn ? run.workspaces.watch : undefined;
  await watch?.begin();
  const env = { ...workspace.variables, ...agentsGit(workspace, before, asksForPush(request.call.prompt)) };
  const [called, ended, findings] = await workspace.during('agent', async () => {
    const heart = setInterval(() => seals.beat(start.turn), HEARTBEAT_MS);
    const stopWatching = checklist ? watchFile(checklist, (path) => seal.noteLatest(path)) : undefined;
    const result = await call(run, request, start, env).finally(() => [clearInterval(heart), stopWatching?.()]);
    const turn = { seal, before, protectedAt, task: start.task, rescuedBefore, ...restoreSealed(job, recorder, seal) };
    const [found] = await Promise.all([examine(run, turn), watch?.look(start.turn, run)]);
    return [result, turn, found] as const;
  });
  return { ...called, evidence: await settle(run, ended, findings) };
}

function logPrompt(jobDir: string, { promptFile }: TurnRequest, turn: number, sent: string): void {
  for (const path of [join(jobDir, turnPromptLog(turn)), promptFile]) if (path) fs.outputFileSync(path, sent);
}

async function call(
  run: TurnContext,
  request: TurnRequest,
  start: TurnStart,
  moreEnv: Record<string, string>,
): Promise<CallResult> {
  const { agent, access, throwAway } = request.call;
  const own = { PROVIDER: agent.name, MODEL: agent.model };
  if (!start.step) Object.assign(run.variables, own);
  const env = run.environment({
    ...own,
    PHASE: start.phase,
    CHECKLIST: request.checklist,
    WORKER_ID: start.worker,
    TURN: access === 'work' ? 'work' : start.step,
    ...(throwAway && { WORKDIR: throwAway.dir, JOB_DIR: throwAway.jobDir }),
  });
  const result = await callAgent(run, start, {
    ...request.call,
    env: { ...throwAway?.env, ...env, ...moreEnv },
    referenceDir: run.workspaces.uncommitted?.dir,
    onPromptChanged: (sent) => logPrompt(run.job.dir, request, start.turn, sent),
  });
  const isEmpty = request.wantsAnswer && !result.failure && result.text.trim() === '';
  return isEmpty ? { ...result, failure: { kind: 'error', message: 'The answer was empty.' } } : result;
}

import { join } from 'node:path';
import fs from 'fs-extra';
import { labelOf } from '../../agents/agent.js';
import type { Failure, TurnEnd, TurnStart } from '../../job/journal/events.js';
import { turnPromptLog } from '../../job/layout.js';
import { watchFile } from '../../system/files.js';
import { clip, clipStart } from '../../system/text.js';
import { prdFiles, restoreSealed } from '../evidence/restore.js';
import { worthKeeping } from '../evidence/user-files.js';
import type { Run, TurnFacts } from '../run.js';
import { type CallRequest, callAgent } from './call.js';
import { parseClaim } from './claim.js';
import { sessionFor, sessionKeyOf } from './sessions.js';
import { NO_EVIDENCE, settle } from './settle.js';
import { withoutStatusBlock } from './status-block.js';

export interface TurnRequest extends Pick<CallRequest, 'agent' | 'prompt' | 'access' | 'settings' | 'isVerbatim'> {
  start: Omit<TurnStart, 'turn' | 'agent'>;
  checklist?: string;
  /** One more place for the prompt as it was sent. */
  promptFile?: string;
  /** The final message is an answer, not a report on work: it makes no claim, and must not be empty. */
  wantsAnswer?: boolean;
  /** Missing for a read-only turn, which has nothing to seal or to settle. */
  facts?: TurnFacts;
}

export interface Turn extends TurnEnd {
  /** The agent's final message, whole. */
  text: string;
}

const EMPTY_ANSWER: Failure = { kind: 'error', message: 'The answer was empty.' };

/** One call of an agent: seal, call, restore, gather the evidence. */
export async function takeTurn(run: Run, request: TurnRequest): Promise<Turn> {
  const { agent, prompt, access, settings, isVerbatim, facts } = request;
  const start: TurnStart = { ...request.start, turn: run.state.turnCount + 1, agent: labelOf(agent) };
  const { turn, worker, phase } = start;
  const logPrompt = (sent: string): void => {
    for (const path of [join(run.job.dir, turnPromptLog(turn)), request.promptFile])
      if (path) fs.outputFileSync(path, sent);
  };
  logPrompt(prompt);
  const sealed = facts && { turn, facts, workDir: run.workspace.dir, protect: run.settings.protect };
  const seal = sealed && run.seals.seal(run.job, sealed, [...worthKeeping(run, facts.userFiles), ...prdFiles(run)]);
  run.emit({ type: 'turn-start', ...start });

  const own = { PROVIDER: agent.name, MODEL: agent.model };
  if (!start.step) Object.assign(run.variables, own);
  const env = run.environment({ ...own, PHASE: phase, CHECKLIST: request.checklist, WORKER_ID: worker });
  const sessionKey = sessionKeyOf(run, agent, start);
  const session = sessionFor(run, sessionKey);
  const began = run.clock.now();
  const stopWatching = request.checklist && watchFile(request.checklist, (path) => seal?.glance(path));
  const called = callAgent(run, {
    agent,
    prompt,
    access,
    settings,
    isVerbatim,
    env,
    start,
    session,
    onPromptChanged: logPrompt,
  });
  const { text, usage, sessionId, ...result } = await called.finally(stopWatching || undefined);
  const failure = result.failure ?? (request.wantsAnswer && text.trim() === '' ? EMPTY_ANSWER : undefined);
  const durationMs = run.clock.now() - began;

  const evidence = seal ? await settle(run, seal, restoreSealed(seal, run.recorder)) : NO_EVIDENCE;
  const claim = failure || request.wantsAnswer || start.step ? {} : parseClaim(text.slice(-20_000));
  const end: TurnEnd = {
    turn,
    worker,
    phase,
    step: start.step,
    durationMs,
    usage,
    sessionId,
    sessionKey,
    failure: failure && { ...failure, message: clip(failure.message, 2000) },
    claim,
    lastWords: clipStart(withoutStatusBlock(text.slice(-20_000)).trim() || (claim.summary ?? ''), 2000),
    ...evidence,
  };
  run.emit({ type: 'turn-end', ...end });
  // A turn whose end the journal could not take is settled again by the next run.
  if (seal && run.interruption?.reason !== 'error') run.seals.lift(turn);
  if (!start.step)
    Object.assign(run.variables, {
      EXIT_CODE: failure ? 1 : 0,
      INPUT_TOKENS: usage?.inputTokens,
      OUTPUT_TOKENS: usage?.outputTokens,
    });
  return { ...end, text };
}

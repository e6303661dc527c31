// Proves work that has no plan: a prompt loop, a queue's task or a library loop.

import { leftoversOf } from '../../engine/evidence/commits/commit-work.js';
import type { Red } from '../../engine/loop/goal.js';
import type { Ending } from '../../job/journal/ending.js';
import { MAIN } from '../../job/journal/events.js';
import { isAccepted, judge, type Verdict } from '../../job/verdict.js';
import { commitForProof } from '../../proof/commit-first.js';
import { checksGate } from '../../proof/gate.js';
import { proveWork } from '../../proof/prove-work.js';
import type { ProofContext, Subject } from '../../proof/subject.js';

/** Proves the work with `--verify`. The agent is not asked for tests or commits, which the prompt may not want. */
export async function proveLoopWork(
  run: ProofContext,
  more?: Pick<Subject, 'base' | 'isOfCommit'>,
): Promise<Red | undefined> {
  const { verify } = run.settings;
  if (verify.length === 0) return undefined;
  // On a branch of the job's own, ralphss commits what the agent leaves, and the proof has to be of that commit.
  const isCommitDue = run.workspace.ownBranch && !more?.isOfCommit;
  const refusal = isCommitDue && (await commitForProof(run, leftoversOf(run.render, run.job.title, MAIN)));
  if (refusal) return refusal;
  const gate = { ...checksGate(verify), label: '--verify' };
  const base = run.state.phase(MAIN).base?.head;
  return proveWork(run, { phase: MAIN, gate, base, expect: run.job.expect ?? 'red', ...more });
}

export async function verifyAgain(run: ProofContext, after: string): Promise<Ending | undefined> {
  const red = await proveLoopWork(run);
  return (red && { reason: 'gate', message: `After ${after}: ${red.summary}` }) ?? strictRefusal(run);
}

/** Returns the verdict on the latest proof if that verdict is not a success. */
export function doubtOf({ settings, state }: Pick<ProofContext, 'settings' | 'state'>): Verdict | undefined {
  const evidence = state.proofs.of(MAIN);
  const verdict = evidence.proof && settings.verify.length > 0 ? judge(evidence) : undefined;
  return verdict && !isAccepted(verdict) ? verdict : undefined;
}

export function strictRefusal(run: Pick<ProofContext, 'settings' | 'state'>): Ending | undefined {
  const doubt = run.settings.strict ? doubtOf(run) : undefined;
  return doubt && { reason: 'unverified', message: `--strict refuses the work: ${doubt.why}.`, fix: doubt.fix };
}

// The proof of work that has no plan: a prompt loop, a queue's task or a library loop.
import type { Red } from '../../engine/loop/goal.js';
import type { LoopContext } from '../../engine/loop/iterate.js';
import type { Ending } from '../../job/journal/ending.js';
import { MAIN } from '../../job/journal/events.js';
import { flawOf } from '../../job/journal/proof.js';
import { checksGate, type Gate } from '../../proof/gate.js';
import { type ProofContext, proveWork } from '../../proof/proof.js';

export function verifyGate({ settings: { verify } }: Pick<ProofContext, 'settings'>): Gate | undefined {
  return verify.length > 0 ? { ...checksGate(verify), label: '--verify' } : undefined;
}

/** It asks the agent for no test or commit, since the user's prompt may not want one. */
export async function verifyClaim(
  run: ProofContext,
  base: string | undefined = run.state.phase(MAIN).base?.head,
): Promise<Red | undefined> {
  const gate = verifyGate(run);
  return gate && proveWork(run, { phase: MAIN, gate, base, expect: run.job.expect ?? 'red' });
}

export async function verifyAgain(run: LoopContext, after: string): Promise<Ending | undefined> {
  const red = await verifyClaim(run);
  return (
    run.interruption ?? (red && { reason: 'gate', message: `After ${after}: ${red.summary}` }) ?? strictRefusal(run)
  );
}

export function strictRefusal({ settings, state }: Pick<ProofContext, 'settings' | 'state'>): Ending | undefined {
  const flaw = settings.strict && settings.verify.length > 0 ? flawOf(state.phase(MAIN).proof) : undefined;
  return flaw && { reason: 'unverified', message: `--strict refuses the work: ${flaw.why}.`, fix: flaw.fix };
}

import { join } from 'node:path';
import type { CommitContext, Wording } from '../engine/evidence/commits/commit-work.js';
import { commitLeftovers, leftoversOf } from '../engine/evidence/commits/commit-work.js';
import type { Workspace } from '../engine/evidence/workspace.js';
import type { Red } from '../engine/loop/goal.js';
import { FINAL } from '../job/journal/events.js';
import { CLAIM_NAMES, flawOf } from '../job/journal/proof.js';
import type { JobState } from '../job/journal/state.js';
import type { Settings } from '../job/settings/setting-table.js';
import { lastLines, listSome, oneLine } from '../system/text.js';
import { type Gate, gateKey } from './gate.js';
import { baseOf } from './own-base.js';
import type { ProofRequest, Proven } from './prove.js';
import { prove, weakeningIn, workSince } from './prove.js';
import type { GateContext } from './run-gate.js';

export interface ProofContext extends GateContext, Pick<CommitContext, 'render'> {
  state: JobState;
  settings: GateContext['settings'] & CommitContext['settings'] & Pick<Settings, 'verify' | 'strict'>;
}

/** Notes the commit at which a phase begins. */
export async function beginPhase(run: ProofContext, phase: string, title: string): Promise<void> {
  const { head } = await run.workspace.current();
  run.recorder.emit({ type: 'phase-start', phase, title, head });
}

export interface WorkToProve extends Omit<ProofRequest, 'purpose'> {
  phase: string;
  /** A turn is left in which to ask for what the proof lacks. */
  mayAsk?: boolean;
}

/** The last verdict of each workspace, which stands until a file or the request changes. */
const verdicts = new WeakMap<Workspace, { key: string; proven: Proven }>();

/** Proves work and records the verdict. Red if the gate is, or if the agent gets one turn to make the proof hold. */
export async function proveWork(
  run: ProofContext,
  { phase, mayAsk, ...request }: WorkToProve,
): Promise<Red | undefined> {
  const { workspace, recorder } = run;
  const keyNow = async (): Promise<string> =>
    JSON.stringify([
      (await workspace.current()).id,
      phase,
      gateKey(request.gate),
      request.base,
      request.commit,
      request.expect,
    ]);
  const known = verdicts.get(workspace);
  const isKnown = known?.key === (await keyNow()) && flawOf(known.proven.proof) !== undefined;
  const proven = isKnown
    ? known.proven
    : await prove(run, { ...request, purpose: phase === FINAL ? 'final' : 'phase' });
  if (run.signal.aborted) return { summary: 'The proof was stopped.', output: '', guidance: { template: 'cut-short' } };
  if (!('proof' in proven)) return proven;
  verdicts.set(workspace, { key: await keyNow(), proven });

  const { asked, lastTurn } = run.state.phase(phase);
  const { proof } = proven;
  const claims = CLAIM_NAMES.map((name) => proof[name]);
  const due = mayAsk
    ? claims.filter(
        ({ request }) => request && !asked.includes(request) && (run.settings.commit || request !== 'commit-missing'),
      )
    : [];
  const agentsReason =
    proof.testDiff && asked.includes('restore-tests') ? lastTurn?.claim.summary || lastTurn?.lastWords : undefined;
  recorder.emit({
    type: 'proof',
    phase,
    proof: { ...proof, agentsReason },
    asks: due.flatMap(({ request }) => request ?? []),
  });
  const weakened = refuseWeakening(run, phase, proven.weakened);
  if (due.length === 0) return flawOf(proof) ? undefined : weakened;
  const output = due.map(({ why }) => why).join('; ');
  const requests = due.map(({ request, files = [], log }) =>
    run.render(`guidance/${request}`, { files, log: log && join(run.job.dir, log) }).trim(),
  );
  return {
    summary: `The work is not proven: ${output}.`,
    output,
    guidance: { template: 'unproven', data: { requests } },
  };
}

export async function commitPhase(run: ProofContext, phase: string): Promise<Red | undefined> {
  const { lastTurn } = run.state.phase(phase);
  return commitForProof(
    run,
    lastTurn?.commitRefusal ? { tasks: lastTurn.ticked, phase } : leftoversOf(run.render, phase),
  );
}

/** For work that ends with no proof: says what its commits did to the tests. Under `--strict` that is a red gate. */
export async function checkTestsKept(
  run: ProofContext,
  phase: string,
  gate: Gate | undefined,
): Promise<Red | undefined> {
  const { base, weakened } = run.state.phase(phase);
  const findings = base ? weakeningIn(await workSince(run, await baseOf(run, phase), gate)) : [];
  return refuseWeakening(run, phase, findings.length > 0 ? [...new Set([...weakened, ...findings])] : []);
}

function refuseWeakening(run: ProofContext, phase: string, findings: string[]): Red | undefined {
  if (findings.join() !== run.state.phase(phase).weakened.join())
    run.recorder.emit({ type: 'tests-weakened', phase, findings });
  if (findings.length === 0 || !run.settings.strict) return undefined;
  const output = findings.join('; ');
  return {
    summary: `--strict refuses weakened tests: ${output}.`,
    output,
    guidance: { template: 'weakened', data: { findings } },
  };
}

/** Commits what turns have left. Red if an agent must put something right first. */
export async function commitForProof(run: CommitContext, wording: Wording): Promise<Red | undefined> {
  const refusal = await commitLeftovers(run, wording);
  if (refusal) return refusedCommit(refusal);
  const marked = (run.state.heldBack.get(run.workspace.name)?.files ?? []).flatMap(({ path, why }) =>
    why === 'conflict' ? path : [],
  );
  if (marked.length === 0) return undefined;
  const files = listSome(marked);
  return {
    summary: `Conflict markers are left in ${files}.`,
    output: files,
    guidance: { template: 'markers', data: { files } },
  };
}

function refusedCommit(refusal: string): Red {
  const summary = `The work is in the tree, but git refused to commit it: ${oneLine(lastLines(refusal, 3))}`;
  return { summary, output: refusal, guidance: { template: 'commit-refused', data: { output: refusal } } };
}

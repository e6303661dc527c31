// The last step of a plan job proves the final tree, since a later phase or commit may have broken an earlier phase.

import { agentChain } from '../../agents/registry.js';
import type { Goal, Red } from '../../engine/loop/goal.js';
import { iterate } from '../../engine/loop/iterate.js';
import type { Job, Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL, MESSAGE_STEP, PLAN_CHECKS } from '../../job/journal/events.js';
import { type Proof, waived } from '../../job/journal/proof.js';
import { gateHashOf, isLeftOut, isPhaseDone } from '../../job/phase-standing.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { commitPhase } from '../../proof/commit-first.js';
import { heldOut } from '../../proof/experiments/held-out.js';
import { stillPasses, usersBreakOf } from '../../proof/experiments/still-passes.js';
import { checksGate, type Gate, gateOf, isGeneral } from '../../proof/gate.js';
import { finalBaseOf } from '../../proof/own-base.js';
import { beginPhase, proveWork } from '../../proof/prove-work.js';
import type { ProofContext } from '../../proof/subject.js';
import { recordPointers } from '../../review/pointers.js';
import { log } from '../../system/git/history.js';
import { hashOf } from '../../system/text.js';
import type { ModeContext } from '../mode.js';
import { hasCheck } from './phase-end.js';
import { repairLimits } from './run-phase.js';

const REPAIR_TURNS = 3;

/** Gives each failing gate repair turns. Resolves to nothing when no repair is due any more. */
export async function finalCheck(run: ModeContext): Promise<Ending | undefined> {
  const repairsSpent = new Map<string, number>();
  let failing = await proveFinalTree(run, { mayAsk: true });
  while (failing) {
    const { gate, red } = failing;
    const prove = async (mayAsk: boolean): Promise<Red | undefined> => {
      const uncommitted = await commitPhase(run, FINAL);
      if (!uncommitted) failing = await proveFinalTree(run, { mayAsk });
      // Each gate has its own repair turns.
      return uncommitted ?? (failing?.gate.name === gate.name ? failing.red : undefined);
    };
    const spent = repairsSpent.get(gate.name) ?? 0;
    const { ending, iterations } = await iterate(run, { ...(await repairGoal(run, red, prove)), spent });
    if (ending) return explained(ending, failing ?? { gate, red });
    repairsSpent.set(gate.name, Math.max(iterations, spent + 1));
  }

  if (!run.job.phases.every((phase) => isPhaseDone(phase, run.state))) return undefined;
  const refusal = await passHeldOut(run);
  const { asked, asking } = run.state.proofs.of(FINAL);
  if (!refusal || !asking.includes('holdout') || asked.includes('holdout')) return refusal;
  const red = { summary: refusal.message, output: '', guidance: { template: 'holdout' } };
  const { ending } = await iterate(run, {
    ...(await repairGoal(run, red, () => commitPhase(run, FINAL))),
    cap: () => 1,
  });
  return ending ?? finalCheck(run);
}

/** Resolves to the ending if the job has held-out tests, and they do not pass. */
export async function passHeldOut(run: ModeContext): Promise<Ending | undefined> {
  const finding = await heldOut(run);
  if (finding) run.recorder.emit({ type: 'finding', phase: FINAL, claim: 'heldOut', finding });
  if (!finding || finding.result === 'held') return undefined;
  const message =
    finding.result === 'failed' ? 'The held-out tests fail.' : `The held-out tests were not run: ${finding.why}.`;
  return { reason: 'gate', message, fix: finding.fix };
}

async function repairGoal(
  run: ModeContext,
  known: Red,
  prove: (mayAsk: boolean) => Promise<Red | undefined>,
): Promise<Goal> {
  await beginPhase(run, FINAL, 'Final check');
  return {
    phase: FINAL,
    access: 'work',
    overrides: repairLimits(run.job),
    cap: () => REPAIR_TURNS,
    agents: () => agentChain(run.settings),
    workLeft: () => false,
    prove: async (last, hasTurnLeft) => (last ? prove(hasTurnLeft) : known),
    prompt({ iteration, cap, guidance, summaries }) {
      const header = run.render('prompt/final-header', { iteration, cap }).trim();
      const { job, settings } = run;
      const data = { header, guidance, summaries, jobDir: job.dir, protect: settings.protect };
      return { header, text: run.render('prompt/final-repair', data) };
    },
  };
}

function explained(ending: Ending, { gate: { name }, red }: RedGate): Ending {
  if (!['cap', 'stall', 'gate', 'blocked'].includes(ending.reason)) return ending;
  const reason = ending.reason === 'blocked' ? 'blocked' : 'gate';
  const message = `The final check is red. ${ending.message}`;
  if (red.guidance.template === 'broken') return { reason, message, fix: 'Fix the code, and run again.' };
  if (name === PLAN_CHECKS)
    return { reason, message, fix: 'Fix the code, or `checks` in job.toml if the check is wrong.' };
  const fix = `If a later phase made this gate obsolete, set \`recheck = false\` for ${name} in job.toml. If not, fix the code.`;
  return { reason, message, fix };
}

export function planChecksOf(job: Job, settings: Pick<Settings, 'verify'>): string[] {
  return [...new Set([...job.checks, ...settings.verify])];
}

/** Changes when any check of the job does, which makes a finished job worth checking again. */
export function checksHashOf(job: Job, settings: Pick<Settings, 'verify'>): string {
  return hashOf(JSON.stringify([planChecksOf(job, settings), job.phases.map(gateHashOf)]));
}

interface RedGate {
  gate: Gate;
  red: Red;
}

interface FinalOptions {
  /** A turn is left in which to ask for what the proof lacks. */
  mayAsk: boolean;
  /** No agent is at work, so the commit is tested and not the work tree, and every gate runs even after one fails. */
  isOfCommit?: boolean;
}

/** Resolves to the first thing that a builder would have to repair. */
export async function proveFinalTree(
  run: ProofContext,
  { mayAsk, isOfCommit }: FinalOptions,
): Promise<RedGate | undefined> {
  const { job, state, workspace } = run;
  // The work for a message is proven at once, while phases may still be open.
  const finished = job.phases.filter((phase) => isPhaseDone(phase, state));
  const phases = finished.filter((phase) => phase.recheck && hasCheck(phase) && !isLeftOut(phase, state));
  const finding = waived('`recheck = false` leaves it out');
  for (const { name, recheck: isDue } of job.phases)
    if (!isDue && state.proofs.of(name).proof?.stillPasses?.result === 'failed')
      run.recorder.emit({ type: 'finding', phase: name, claim: 'stillPasses', finding });
  let first: RedGate | undefined;
  const intact: Phase[] = [];
  for (const phase of phases) {
    const { red, isBrokenByUser } = await recheck(run, phase, isOfCommit);
    if (!isBrokenByUser) intact.push(phase);
    first ??= red && { gate: gateOf(phase), red };
    if (first && !isOfCommit) break;
  }
  if (first) return first;

  const { head } = await workspace.current();
  const base = await finalBaseOf(run, head);
  const checks = finished.length === job.phases.length ? planChecksOf(job, run.settings) : [];
  // Commits that belong to no phase may have changed the tests of any gate, so then every gate is proven.
  const own = base === head ? intact.slice(checks.length > 0 ? intact.length : -1) : intact;
  // Whatever else fails may fail for the same commit of the user's, which no repair should undo.
  const mayRepair = intact.length === phases.length;
  const unjudged =
    base && base !== head && workspace.repository ? await log(workspace.repository, `${base}..${head}`) : [];
  const isUsersChange = unjudged.length > 0 && unjudged.every(({ sha }) => state.isUsersCommit(sha));
  const hasSkips = job.phases.some(({ name }) => state.phase(name).end?.hasSkips);
  const gates = [...own.map(gateOf), ...(checks.length > 0 ? [checksGate(checks)] : [])];
  const { proof: earlier } = state.proofs.of(FINAL);
  for (const gate of gates) {
    const mayBeRed = hasSkips && !(await isGeneral(run, gate));
    const request = {
      gate,
      base,
      mayAsk: mayAsk && mayRepair && !isUsersChange && !mayBeRed,
      mayBeRed,
      isOfCommit,
      isFromNothing: true,
    };
    const red = await proveWork(run, { ...request, phase: FINAL, expect: 'any', isPartial: gate !== gates.at(-1) });
    if (red && mayRepair && !(isUsersChange && red.guidance.template === 'broken')) return { gate, red };
    if (state.proofs.of(FINAL).proof !== earlier) break;
  }
  if (state.phase(MESSAGE_STEP).changed || state.phase(FINAL).changed) await recordPointers(run, FINAL);
  return undefined;
}

async function recheck(
  run: ProofContext,
  phase: Phase,
  isOfCommit: boolean | undefined,
): Promise<{ red?: Red; isBrokenByUser?: true }> {
  const { finding, red } = await stillPasses(run, phase, { isOfCommit });
  const cause = red && !isOfCommit ? await usersBreakOf(run, phase) : undefined;
  if (cause) Object.assign(finding, cause, { why: `${finding.why}. ${cause.why}` });
  const { proof } = run.state.proofs.of(phase.name);
  if (proof && (finding.result !== 'held' || proof.stillPasses || finding.commit !== proof.commit))
    run.recorder.emit({ type: 'finding', phase: phase.name, claim: 'stillPasses', finding });
  if (cause) return { isBrokenByUser: true };
  if (proof || red) return { red };
  const unknown = waived('another runner finished the phase');
  const own: Proof = {
    level: 'gate',
    commit: finding.commit,
    testFiles: [],
    passes: finding,
    breaksNothing: unknown,
    needsWork: unknown,
  };
  run.recorder.emit({ type: 'proof', phase: phase.name, proof: own, asks: [] });
  return {};
}

// The last step of a plan job: the final tree is proven, and each failing gate gets repair turns.

import { agentChain } from '../../agents/registry.js';
import type { Goal, Red } from '../../engine/loop/goal.js';
import { iterate } from '../../engine/loop/iterate.js';
import type { Ending } from '../../job/journal/ending.js';
import { FINAL, PLAN_CHECKS } from '../../job/journal/events.js';
import { isPhaseDone } from '../../job/phase-standing.js';
import { commitPhase } from '../../proof/commit-first.js';
import { heldOut } from '../../proof/experiments/held-out.js';
import { beginPhase } from '../../proof/prove-work.js';
import type { ModeContext } from '../mode.js';
import { proveFinalTree, type RedGate } from './final-tree.js';
import { repairLimits } from './phase-goal.js';

const REPAIR_TURNS = 3;

/** Resolves to nothing when no repair is due any more. */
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
  return {
    reason: ending.reason === 'blocked' ? 'blocked' : 'gate',
    message: `The final check is red. ${ending.message}`,
    fix:
      red.guidance.template === 'broken'
        ? 'Fix the code, and run again.'
        : name === PLAN_CHECKS
          ? 'Fix the code, or `checks` in job.toml if the check is wrong.'
          : `If a later phase made this gate obsolete, set \`recheck = false\` for ${name} in job.toml. If not, fix the code.`,
  };
}

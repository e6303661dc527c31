// Whether a finished phase counts as verified, and how the job then ends.

import { join, resolve } from 'node:path';
import type { Workspace } from '../../engine/evidence/workspace.js';
import { isGeneralGate, readGateScript } from '../../job/gate-script.js';
import type { Job, Phase } from '../../job/job.js';
import type { Ending } from '../../job/journal/ending.js';
import type { Reporter } from '../../job/journal/recorder.js';
import type { JobState } from '../../job/journal/state.js';
import { gateHashOf, isAllOptional, isPhaseDone } from '../../job/overview.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { cannotFail } from '../../plan/commands.js';
import { hasObject } from '../../system/git/history.js';
import { testCommands } from '../../system/project.js';
import { plural } from '../../system/text.js';

export interface VerdictContext {
  job: Job;
  state: JobState;
  settings: Pick<Settings, 'strict' | 'commit'>;
  workspace: Pick<Workspace, 'top' | 'repository' | 'scope'>;
  recorder: Pick<Reporter, 'emit'>;
}

export async function endPhase(run: VerdictContext, phase: Phase): Promise<void> {
  const why = await whyUnverified(run, phase);
  run.recorder.emit({
    type: 'phase-end',
    phase: phase.name,
    result: why ? 'unverified' : 'verified',
    why,
    gateHash: gateHashOf(phase),
  });
}

/** What counts is the net change: not a file that came and went, and not ticks in the plan itself. */
async function hasChangedTree({ state, workspace, job, settings }: VerdictContext, phase: Phase): Promise<boolean> {
  const { changed, base } = state.phase(phase.name);
  if (
    !changed ||
    !settings.commit ||
    !base?.head ||
    !workspace.repository ||
    !(await hasObject(workspace.repository, base.head))
  )
    return changed;
  const paths = (await workspace.repository.diff(`${base.head}..HEAD`, ['--name-only', '-z']))
    .split('\0')
    .filter(Boolean);
  return paths.some(
    (path) =>
      !workspace.scope.excludes(path) && join(workspace.top, path) !== resolve(job.root, job.source?.path ?? ''),
  );
}

async function whyUnverified(run: VerdictContext, phase: Phase): Promise<string | undefined> {
  const script = readGateScript(phase.gate);
  if (script.commands.length === 0) return 'it has no check';
  if (script.commands.every(cannotFail)) return 'its check cannot fail';
  const provesNothing = isGeneralGate(script, await testCommands(run.job.root)) && !(await hasChangedTree(run, phase));
  return provesNothing ? "its only check is the project's test command, and nothing changed" : undefined;
}

function unverifiedPhases({ job, state }: VerdictContext): Phase[] {
  return job.phases.filter(
    (phase) => state.phase(phase.name).end?.result === 'unverified' && isPhaseDone(phase, state),
  );
}

export function refusedAsUnverified(run: VerdictContext): Ending | undefined {
  const [phase] = run.settings.strict ? unverifiedPhases(run) : [];
  const why = phase && run.state.phase(phase.name).end?.why;
  return (
    phase && {
      reason: 'unverified',
      message: `--strict refuses ${phase.name}: ${why}.`,
      fix: 'Give its verify.sh a check of its own.',
    }
  );
}

export function doneEnding(run: VerdictContext): Ending {
  const [unproven, total] = [
    unverifiedPhases(run).length,
    run.job.phases.filter((phase) => !isAllOptional(phase)).length,
  ];
  if (unproven === 0) return { reason: 'done', message: `Done: ${plural(total, 'phase')}, verified.` };
  return {
    reason: 'done',
    message: `Done, with ${unproven} of ${plural(total, 'phase')} unverified.`,
    fix: 'Look at that work yourself, or add a check to its verify.sh and run again.',
  };
}

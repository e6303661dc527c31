import { endingOf, exitCodeOf } from '../../job/journal/ending.js';
import { loadJob } from '../../job/load.js';
import { resolveSettings } from '../../job/settings/settings.js';
import type { Problem } from '../../proof/gate-syntax.js';
import { checkJob, tryGates } from '../../run/check.js';
import { modeOf } from '../../run/modes.js';
import { plural } from '../../system/text.js';
import { indented, type Line, print } from '../../views/style.js';
import { runCommand } from '../../views/summary.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';
import { abortOnSignals } from '../signals.js';

const check: Handler<{ gates?: boolean }> = async ([wanted], options, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const settings = resolveSettings({ root: job.root, flags: settingsIn(options), job: job.settings });
  const findings = await checkJob(job, settings);
  const errors = findings.filter(({ level }) => level === 'error').length;
  // The job itself is sound on a machine that lacks its agent.
  const absent = modeOf(job)
    .agents(job, settings)
    .flatMap((agent) => agent.missing(job.root) ?? []);
  findings.push(...absent.map((fault): Problem => ({ level: 'warning', ...fault })));
  if (options.gates && errors === 0) {
    const signal = abortOnSignals();
    findings.push(...(await tryGates(job, settings, signal)));
    if (signal.aborted) return exitCodeOf(endingOf(signal));
  }
  for (const { level, message, fix } of findings) {
    print([
      { text: `${level}: ${message}`, tone: level === 'error' ? 'bad' : 'warn' },
      ...(fix ? [indented(fix)] : []),
    ]);
  }
  const verdict: Line =
    errors > 0
      ? { text: `${job.name} cannot run: ${plural(errors, 'error')}.`, tone: 'bad' }
      : {
          text: `${job.name} is ready, with ${plural(findings.length, 'warning')}.\nRun it with: ${runCommand(job.dir, context.shellDir)}`,
          tone: 'good',
        };
  print([verdict]);
  return errors > 0 ? 2 : 0;
};

export default check;

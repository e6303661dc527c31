import { endingOf, exitCodeOf } from '../../job/journal/ending.js';
import { traitsOf } from '../../job/kinds.js';
import { loadJob } from '../../job/load.js';
import { settingsToday } from '../../job/settings-today.js';
import type { Problem } from '../../proof/gate-syntax.js';
import { checkJob } from '../../run/check.js';
import { forecastOf } from '../../run/forecast.js';
import { modeOf } from '../../run/modes.js';
import { tryGates } from '../../run/try-gates.js';
import { plural } from '../../system/text.js';
import { runCommand } from '../../views/run-command.js';
import { indented, type Line, print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';
import { abortOnSignals } from '../signals.js';

const check: Handler<{ gates?: boolean }> = async ([wanted], options, context) => {
  const job = loadJob(await pickJob(wanted, context));
  const settings = settingsToday(job, settingsIn(options));
  const findings = await checkJob(job, settings);
  const errors = findings.filter(({ level }) => level === 'error').length;
  // A missing agent is only a warning, because the job itself is still valid.
  const absent = modeOf(job)
    .agents(job, settings)
    .flatMap((agent) => agent.missing(job.root) ?? []);
  findings.push(...absent.map((fault): Problem => ({ level: 'warning', ...fault })));
  if (options.gates && errors === 0) {
    const signal = abortOnSignals();
    findings.push(...(await tryGates(job, settings, signal, (text) => print([{ text, tone: 'dim' }]))));
    if (signal.aborted) return exitCodeOf(endingOf(signal));
  }
  for (const { level, message, fix } of findings) {
    print([
      { text: `${level}: ${message}`, tone: level === 'error' ? 'bad' : 'warn' },
      ...(fix ? [indented(fix)] : []),
    ]);
  }
  const budget = errors === 0 && traitsOf(job).hasGates && forecastOf(job, settings, {}).budget;
  const verdict: Line =
    errors > 0
      ? { text: `${job.name} cannot run: ${plural(errors, 'error')}.`, tone: 'bad' }
      : {
          text: `${job.name} is ready, with ${plural(findings.length, 'warning')}.\nRun it with: ${runCommand(job.dir, context.shellDir)}${budget ? ` --max-cost ${budget}` : ''}`,
          tone: 'good',
        };
  print([verdict]);
  return errors > 0 ? 2 : 0;
};

export default check;

import { endingOf, exitCodeOf } from '../../job/journal/ending.js';
import { traitsOf } from '../../job/kinds.js';
import { loadJob } from '../../job/load.js';
import { flagsToday, settingsToday } from '../../job/settings-today.js';
import type { Problem } from '../../proof/gate-syntax.js';
import { checkJob } from '../../run/check.js';
import { forecastOf } from '../../run/forecast.js';
import { modeOf } from '../../run/modes.js';
import { plural } from '../../system/text.js';
import { runCommand } from '../../views/run-command.js';
import { bad, dim, good, indented, print, warn } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';
import { abortOnSignals } from '../signals.js';

export const check: Handler<{ gates?: boolean }> = async ([wanted], options, context) => {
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
    const { tryGates } = await import('../../run/try-gates.js');
    const flags = flagsToday(job, settingsIn(options));
    findings.push(...(await tryGates(job, { flags, signal, onProgress: (text) => print(dim(text)) })));
    if (signal.aborted) return exitCodeOf(endingOf(signal));
  }
  for (const { level, message, fix } of findings)
    print((level === 'error' ? bad : warn)(`${level}: ${message}`), !!fix && indented(fix));
  if (errors > 0) {
    print(bad(`${job.name} cannot run: ${plural(errors, 'error')}.`));
    return 2;
  }
  const budget = traitsOf(job).hasGates && forecastOf(job, settings, {}).budget;
  print(
    good(`${job.name} is ready, with ${plural(findings.length, 'warning')}.`),
    good(`Run it with: ${runCommand(job.dir, context.shellDir)}${budget ? ` --max-cost ${budget}` : ''}`),
  );
  return 0;
};

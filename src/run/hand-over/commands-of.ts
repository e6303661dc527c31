import { readGateScript } from '../../job/gate-script.js';
import type { Job } from '../../job/job.js';
import { JobState } from '../../job/journal/state.js';
import { commandsInSettings } from '../../job/settings/commands.js';

const PREAMBLE = /^(set -euo pipefail|cd "\$\{RALPHSS_WORKDIR:-\$\(dirname "\$0"\)[./]*\}")$/;

/** Lists every command that running or verifying a job would start, grouped by where the command is defined. */
export function commandsOf(job: Job): { where: string; commands: string[] }[] {
  const settings = [job.settings.values, JobState.read(job.dir).run?.flags ?? {}].flatMap(commandsInSettings);
  return [
    ...job.phases.map(({ name, gate }) => ({
      where: `The gate of ${name}`,
      commands: readGateScript(gate).code.filter((line) => !PREAMBLE.test(line)),
    })),
    { where: "The plan's checks", commands: job.checks },
    ...job.steps.map(({ name, when, command }) => ({
      where: `The step ${name}`,
      commands: [when ?? [], command ?? []].flat(),
    })),
    ...settings.map(({ key, commands }) => ({ where: `--${key}`, commands })),
  ].filter(({ commands }) => commands.length > 0);
}

import { basename } from 'node:path';
import { loadJob } from '../../job/load.js';
import { exportJob } from '../../run/hand-over/export.js';
import { UserError } from '../../system/errors.js';
import { displayPath } from '../../system/paths.js';
import { ownCommand, shellCommand, shellQuote } from '../../system/process/shell.js';
import { print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { settingsIn } from '../setting-flags.js';

interface Options {
  github?: boolean;
  verifyOnly?: boolean;
  runsOn?: string;
  secret?: string[];
}

const exportCommand: Handler<Options> = async ([wanted], options, context) => {
  const { github, verifyOnly, runsOn, secret } = options;
  if (!github)
    throw new UserError('Say what to export the job for.', 'Give --github. For another CI, see docs/branches.md.');
  const job = loadJob(await pickJob(wanted, context));
  const { workflow, archive, secrets, hasBudget } = await exportJob(job, {
    verifyOnly,
    runsOn,
    secrets: secret,
    flags: settingsIn(options),
  });
  const paths = [workflow, archive].map((path) => displayPath(context.shellDir, path));
  const steps = [
    ...secrets.map((name) => ["Set the agent's key as a secret:", `gh secret set ${name}`]),
    [
      'Commit both files, and get them onto the default branch:',
      `git add --force ${shellCommand(paths)} && git commit -m "Add a ralphss workflow" && git push`,
    ],
    ['Send the job:', `${ownCommand(context.shellDir)} push ${shellQuote(job.name)}`],
    ...(verifyOnly
      ? []
      : [
          ['Let Actions open pull requests:', 'Settings > Actions > General > Workflow permissions'],
          ['Start it, and again to resume:', `gh workflow run ${shellQuote(basename(workflow))}`],
        ]),
  ];
  print([
    { text: `Wrote ${paths[0]}, and ralphss itself as ${paths[1]}.`, tone: 'good' },
    ...(hasBudget || verifyOnly
      ? []
      : [{ text: 'The job has no budget. Export again with --max-cost to give it one.', tone: 'warn' } as const]),
    ...steps.flatMap(([what, how], at) => [`${at + 1}. ${what}`, `     ${how}`]),
  ]);
  return undefined;
};

export default exportCommand;

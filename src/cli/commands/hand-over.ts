// How a job goes to another machine: `push`, `pull`, `export` and `ci`.

import { basename } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { loadJob } from '../../job/load.js';
import { type Overview, overviewOf } from '../../job/overview.js';
import { describeQuestion, rivalAnswers } from '../../job/questions.js';
import { stateToday } from '../../job/standing.js';
import { proposeJob, runOnCi, saveFromCi } from '../../run/hand-over/ci.js';
import { exportJob } from '../../run/hand-over/export.js';
import { commandsOf, type Pulled, pullJob } from '../../run/hand-over/pull.js';
import { pushJob } from '../../run/hand-over/push.js';
import { UserError } from '../../system/errors.js';
import { formatCommit } from '../../system/git/history.js';
import { Remote } from '../../system/git/remote.js';
import { displayPath } from '../../system/paths.js';
import { ownCommand, shellCommand, shellQuote, withOwnCommand } from '../../system/process/shell.js';
import { listSome, plural, printable } from '../../system/text.js';
import { formatTasks } from '../../views/figures.js';
import { reportOf } from '../../views/report.js';
import { runCommand } from '../../views/run-command.js';
import { bold, good, type Lines, print, warn } from '../../views/style.js';
import { headline } from '../../views/summary.js';
import type { Context, Handler } from '../context.js';
import { pickJob } from '../dialogs/pick-job.js';
import { watchRun } from '../launch/watch-run.js';
import { settingsIn } from '../setting-flags.js';

interface RemoteOptions {
  remote?: string;
  tokenStdin?: boolean;
}

async function remoteOf(options: RemoteOptions, { cwd }: Context): Promise<{ remote: Remote; token?: string }> {
  const token = options.tokenStdin ? (await readAll(process.stdin)).trim() : undefined;
  return { remote: await Remote.open(cwd, { remote: options.remote, token }), token };
}

export const push: Handler<RemoteOptions> = async ([wanted], options, context) => {
  const job = await pickJob(wanted, context);
  const { remote } = await remoteOf(options, context);
  const { ref, branch, commits, yours, ahead, files, leftOut, uncommitted } = await pushJob(remote, job);
  const warning = (heading: string, paths: string[]): Lines =>
    paths.length > 0 && warn(`${heading}: ${listSome(paths)}.`);
  print(
    good(`Sent ${job.name} to ${remote.name}:`),
    branch && `  The branch ${branch}, with ${plural(commits, 'new commit')}.`,
    `  The job, as ${ref}: its journal and ${plural(files.length, 'file')} (${listSome(files, context.verbose ? files.length : 5)}).`,
    'Checkpoints, raw logs and held-out tests stay here.',
    warning('Commits of yours went with it', yours.map(formatCommit)),
    warning('Not sent, as a likely secret or too large', leftOut),
    warning('Not sent, as they are not committed', uncommitted),
    !!ahead &&
      warn(
        `Not sent: the newer commits of ${ahead}. If the job needs them, merge ${ahead} into ${branch} and push again.`,
      ),
    `In another clone, go on with: ralphss pull ${shellQuote(job.name)}`,
  );
};

const RESULTS: Record<Pulled['result'], string> = {
  new: 'is here now.',
  updated: 'is up to date now.',
  joined: 'was worked on both here and on another machine. The work of both is kept; push to share it.',
  unchanged: 'has nothing new.',
};

export const pull: Handler<RemoteOptions> = async ([wanted], options, context) => {
  const { job, branch, result, conflicts } = await pullJob((await remoteOf(options, context)).remote, wanted);
  const { shellDir: cwd } = context;
  const state = await stateToday(job);
  const overview = overviewOf(job, state);
  const { tasks, questions } = overview;
  const commands = result === 'unchanged' ? [] : commandsOf(job);
  const report = withOwnCommand(`\`ralphss report ${shellQuote(job.name)}\` shows the work.`, cwd);
  print(
    (result === 'joined' ? warn : good)(`${job.name} ${RESULTS[result]}`),
    branch &&
      `Its work is on the branch ${branch}${tasks.open + tasks.done > 0 ? `: ${formatTasks(tasks)} tasks` : ''}.`,
    headline(overview),
    questions.map((question) => warn(`Question ${question.number}: ${describeQuestion(question)}`)),
    rivalAnswers(state).map(warn),
    conflicts.map((path) =>
      warn(
        `Two machines changed the same lines of a file. The version that is not in use is ${displayPath(cwd, path)}.`,
      ),
    ),
    commands.length > 0 && ['', 'A job is code. Nothing has been run, but running or verifying it would run these:'],
    commands.map(({ where, commands: lines }) => [
      `  ${where}:`,
      lines.map((line) => `    ${printable(line).replaceAll('\n', '\n    ')}`),
    ]),
    '',
    bold(overview.status === 'done' ? report : `Go on with: ${runCommand(job.dir, cwd)}`),
  );
};

interface ExportOptions {
  github?: boolean;
  verifyOnly?: boolean;
  runsOn?: string;
  secret?: string[];
}

const exportCommand: Handler<ExportOptions> = async ([wanted], options, context) => {
  const { github, verifyOnly, runsOn, secret } = options;
  if (!github)
    throw new UserError('Say what to export the job for.', 'Give --github. For another CI, see docs/branches.md.');
  const job = loadJob(await pickJob(wanted, context));
  const asked = { verifyOnly, runsOn, secrets: secret, flags: settingsIn(options) };
  const { workflow, archive, secrets, hasBudget } = await exportJob(job, asked);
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
  print(
    good(`Wrote ${paths[0]}, and ralphss itself as ${paths[1]}.`),
    !hasBudget && !verifyOnly && warn('The job has no budget. Export again with --max-cost to give it one.'),
    steps.map(([what, how], at) => [`${at + 1}. ${what}`, `     ${how}`]),
  );
};

export { exportCommand as export };

interface CiOptions extends RemoteOptions {
  phase?: string;
  finish?: boolean;
  save?: boolean;
}

/** With these variables, a command could change the workflow's later steps or ask for tokens. */
const PLATFORM_VARIABLES = /^(GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)|ACTIONS_.*TOKEN.*)$/;

export const ci: Handler<CiOptions> = async ([wanted], options, context) => {
  const { phase, finish, save } = options;
  if ([phase, finish, save].filter(Boolean).length > 1)
    throw new UserError('--phase, --finish and --save cannot go together.', 'Give one of them.');
  const { remote, token } = await remoteOf(options, context);
  for (const name of Object.keys(process.env)) if (PLATFORM_VARIABLES.test(name)) delete process.env[name];
  if (save) {
    const job = loadJob(await pickJob(wanted, context));
    const unsaved = await saveFromCi(remote, job);
    const rest = unsaved.length > 0 ? `, apart from ${listSome(unsaved, 20)}` : '';
    print(`The progress of ${job.name} is saved on ${remote.name}${rest}.`);
    return rest ? 3 : undefined;
  }
  const { job } = await pullJob(remote, wanted, { isWholeName: true });
  const flags = settingsIn(options);
  // A CI machine is paid for while it waits, so the default wait is short.
  const passingFlags = {
    'max-wait': flags['max-wait'] ?? '10m',
    'keep-awake': flags['keep-awake'] ?? false,
    pr: false,
    'approve-phases': false,
  };
  const exitCode = await runOnCi(job, {
    remote,
    phase,
    finish,
    say: print,
    run: (pulled, { part, otherMachines }) =>
      watchRun(pulled, { ...part, otherMachines, flags, passingFlags }, context),
  });
  const report = (overview: Overview): Promise<string> => reportOf(overview, job.root, runCommand(job.dir, job.root));
  const url = finish && (await proposeJob(remote, loadJob(job), report, token));
  if (url) print(`The pull request is ${url}`);
  return exitCode;
};

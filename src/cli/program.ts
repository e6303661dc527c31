// Only definitions live here. Each command's code is loaded when it runs, which keeps `--help` quick.

import { createRequire } from 'node:module';
import { Argument, Command, Option } from 'commander';
import type { Handler } from './context.js';
import { configureHelp } from './help.js';
import { addSettingFlags } from './setting-flags.js';

type Loader = () => Promise<{ default: Handler<never> }>;

const WHICH_AGENT = ['agent', 'agentCmd', 'agentAcp', 'baseUrl', 'model'] as const;
const AGENT_CALL = ['Agent', 'Limits'] as const;

export function buildProgram(words: readonly string[]): Command {
  // Hundreds of flags are too slow to define for commands that were not asked for.
  const withSettings: typeof addSettingFlags = (made, used) =>
    words.includes(made.name()) ? addSettingFlags(made, used) : made;
  const program = new Command('ralphss')
    .description('Plan in, verified commits out.')
    .version(createRequire(import.meta.url)('../../package.json').version)
    .option('--cwd <dir>', 'work as if started in that folder')
    .option('-v, --verbose', 'show more')
    .helpCommand(false)
    .exitOverride();

  const command = (usage: string, description: string, load: Loader): Command => {
    const made = program.command(usage).description(description);
    return made.action(async () => {
      const [{ contextOf }, { default: handler }] = await Promise.all([import('./context.js'), load()]);
      const options = made.opts();
      const here = { args: made.args, context: contextOf(program.opts()) };
      const { args, context } = options.repo
        ? await (await import('./launch/repo.js')).inClone(options.repo, here.args, here.context, made.name() === 'run')
        : here;
      // The clone stays on its default branch, so that the next job starts from there too.
      if (options.repo && options.pr) options.worktree ??= true;
      process.exitCode = (await handler(args, options as never, context)) ?? 0;
    });
  };

  program.commandsGroup('Run a plan:');
  withSettings(
    command('plan [idea...]', 'have an agent study the project and write a plan', () => import('./commands/plan.js'))
      .option('--from <file>', "make it from a loose document, or a discussion's synthesis")
      .option('--out <file>', 'where to save it (default: plans/TITLE.md)')
      .option('-y, --yes', 'ask nothing: save the plan and scaffold it'),
    [...AGENT_CALL, 'Failures', 'sandbox', 'wrap', 'keepAwake'],
  );
  const scaffold = command(
    'scaffold [file]',
    'turn a plan into a job; - reads standard input',
    () => import('./commands/scaffold.js'),
  )
    .option('--name <name>', "the job's name (default: from the file)")
    .option('--phases-at <where>', "which headings are the phases: a line number, a word, '###' or none")
    .option('--reading <file>', "your own agent's reading of the plan, in place of a call")
    .option('--disc', 'the file is a topic: make a discussion among models')
    .option('--rounds <n>', 'rounds of the discussion (default: 3)')
    .option('--speakers <list>', "the discussion's speakers (default: codex,gemini,claude)")
    .option('--blind', 'the speakers give their first answers without seeing each other')
    .option('--plan', 'the discussion ends with a plan.md too')
    .option('--dry-run', 'show how the plan is read and what it would start; call and write nothing')
    .option('--update', "update the file's job from it, and keep the progress")
    .option('-y, --yes', 'do not ask before an update')
    .option('--force', 'replace a job of the same name, with its progress')
    .option('--json', 'print the job as JSON')
    .addHelpText('after', '\nThe settings that you give here are saved in the job.');
  withSettings(scaffold, 'all');
  withSettings(
    command(
      'run [job...]',
      'run or resume a job or a plan file; several run in order',
      () => import('./commands/run.js'),
    )
      .option('--phase <name>', 'run only that phase')
      .option('--until <name>', 'stop after that phase')
      .option('--update', 'first update the job from its edited plan')
      .option('-y, --yes', "do not ask about an update, a doubtful reading or an issue's checks")
      .option('--dry-run', 'show the next prompt, the gates and the calls to expect, and call nothing')
      .option('--json', "print the journal's events, one a line")
      .option('--repo <url>', 'clone it into this folder first, and work there')
      .option('--fresh', 'forget the session that --context warm or keep would resume')
      .addOption(new Option('--only-messages').hideHelp())
      .addOption(new Option('--as-before').hideHelp())
      .option('--from-round <n>', 'redo a discussion from that round on')
      .option('--holdout <dir>', 'tests that the agent never sees, for the final proof')
      .option('--accept-edits', 'keep the edits to sealed files that were last put back'),
    'all',
  );
  withSettings(
    command('check [job]', 'validate a job without calling an agent', () => import('./commands/check.js')).option(
      '--gates',
      'also run the gates, to see that they fail before the work',
    ),
    [...AGENT_CALL, 'Proof', 'setup', 'sandbox', 'wrap'],
  );

  program.commandsGroup('Run without a plan:');
  const planless = (usage: string, description: string, load: Loader): Command =>
    command(usage, description, load)
      .option('--name <name>', "the job's name")
      .option('--repo <url>', 'clone it into this folder first, and work there')
      .option('--fresh', 'forget the session that --context warm or keep would resume')
      .option('--dry-run', 'show the prompt, the command line and the steps, and run nothing')
      .option('--json', "print the journal's events, one a line");
  withSettings(
    planless(
      'loop [prompt...]',
      'run a prompt again and again; @name is a file',
      () => import('./commands/loop.js'),
    ).option('-p, --prompt <text>', 'more text for the prompt'),
    'prompt',
  );
  withSettings(
    planless('queue [prompt...]', 'one turn for each file, tick or request', () => import('./commands/queue.js')),
    'queue',
  );
  withSettings(
    planless(
      'pipeline [file]',
      'a loop of your own agent and command steps',
      () => import('./commands/pipeline.js'),
    ).option('-f, --file <file>', 'the nodes (default: pipeline.toml)'),
    'pipeline',
  );

  program.commandsGroup('Steer a job:');
  withSettings(
    command(
      'say [message] [job]',
      'give the agent a message; if the job is not running, this starts a paid turn',
      () => import('./commands/say.js'),
    )
      .option('--job <job>', 'the job (default: the only running one)')
      .option('--list', 'show the messages that are queued, or repeated in every prompt')
      .option('--edit <n>', 'replace queued message n with this one')
      .option('--remove <n>', 'remove message n, even if the agent has seen it'),
    [...WHICH_AGENT, 'effort', 'maxCost', 'maxTokens', 'maxTime', 'timeout'],
  );
  command('answer <text> [job]', "answer the agent's question", () => import('./commands/answer.js')).option(
    '--to <n>',
    'the number of the question, if several are open',
  );
  command('skip <what> [job]', 'skip a phase, or a task by its number or text', () => import('./commands/skip.js'));
  command(
    'redo <what> [job]',
    'have a task or a phase done again, with a note',
    () => import('./commands/redo.js'),
  ).option('--note <text>', 'what to do differently');
  command('approve <phase> [job]', 'accept a phase as it is, and land it', () => import('./commands/approve.js'));
  command('undo [job]', 'take back the last task, with revert commits', () => import('./commands/undo.js'))
    .option('--phase <name>', 'take back that whole phase')
    .option('--note <text>', 'tell the next attempt why')
    .option('--dry-run', 'only show what would be done')
    .option('-y, --yes', 'do not ask');
  const steering = (order: 'pause' | 'resume' | 'stop', description: string): Command =>
    command(`${order} [job]`, description, async () => ({
      default: (await import('./commands/steer.js')).steerWith(order),
    }));
  steering('pause', 'pause after the current turn');
  steering('resume', 'go on after a pause, or cut a wait short');
  steering('stop', 'end after the current turn').option('--now', 'end the turn too');
  command('ui', 'watch and steer in the browser', () => import('./commands/ui.js'))
    .option('--port <port>', 'default: any that is free')
    .option('--no-open', 'only print the address');

  program.commandsGroup('Look at jobs:');
  command('status [job]', 'where a job stands', () => import('./commands/status.js'))
    .option('-a, --all', 'list every job')
    .option('--json', 'print it as JSON');
  command('logs [job]', 'what happened, turn by turn', () => import('./commands/logs.js'))
    .option('-f, --follow', 'keep printing until the run ends')
    .option('--json', 'print the events, one a line');
  command(
    'report [job]',
    'what needs you, and what was done, in markdown',
    () => import('./commands/report.js'),
  ).option('--json', 'print it as JSON');
  command('diff [job]', 'what the turns changed, committed or not', () => import('./commands/diff.js'))
    .option('--turn <n>', 'only that turn')
    .option('--phase <name>', 'only that phase')
    .option('--stat', 'only the files, with their counts of lines');
  withSettings(
    command(
      'verify [job]',
      "prove a finished job again on today's HEAD, with no agent",
      () => import('./commands/verify.js'),
    )
      .option('--holdout <dir>', 'tests that the agent never saw')
      .option('--json', "print the journal's events, one a line"),
    ['proof', 'setup', 'tests', 'verify', 'strict', 'gateTimeout', 'sandbox', 'wrap'],
  );
  command('clean [job]', 'remove finished jobs, and their branches once merged', () => import('./commands/clean.js'))
    .option('--dry-run', 'only list them')
    .option('--force', 'remove the named job even if it is unfinished')
    .option('-y, --yes', 'do not ask');

  program.commandsGroup('Hand a job over:');
  const remoteCommand = (usage: string, description: string, load: Loader): Command =>
    command(usage, description, load)
      .option('--remote <name>', 'default: origin')
      .option('--token-stdin', 'read a token for an https remote from standard input');
  remoteCommand('push [job]', 'send a job and its branch to a git remote', () => import('./commands/push.js'));
  remoteCommand('pull [job]', 'bring a job from a git remote; it runs nothing', () => import('./commands/pull.js'));
  withSettings(
    command('export [job]', 'write a workflow that runs a job', () => import('./commands/export.js'))
      .option('--github', 'for GitHub Actions')
      .option('--verify-only', 'only prove its pull request, with no agent and no key')
      .option('--runs-on <labels>', 'the runner (default: ubuntu-latest)')
      .option('--secret <name>', 'a secret for the agent, in place of its usual key', (name, names: string[] = []) => [
        ...names,
        name,
      ]),
    'loop',
  );
  withSettings(
    remoteCommand(
      'ci [job]',
      'pull a job, work on it beside other machines, and push it',
      () => import('./commands/ci.js'),
    )
      .option('--phase <name>', 'only that phase')
      .option('--finish', 'only prove the whole, and open the pull request')
      .option('--save', 'only push what a run that was cut short has left'),
    'loop',
  );

  program.commandsGroup('Set up:');
  command('install', 'install the skills', () => import('./commands/install.js'))
    .option('-g, --global', 'for all your projects, not just this one')
    .option('--agent [names]', 'also for these agents, or for all')
    .option('--force', 'replace a skill that you have edited');
  withSettings(
    command('doctor', 'see which agents are ready, without spending a token', () => import('./commands/doctor.js'))
      .option('--live', 'also spend one small turn of each, to see it edit, run a command and commit')
      .option('-y, --yes', 'do not ask before that')
      .option('--json', 'print it as JSON'),
    [...AGENT_CALL, 'sandbox', 'wrap'],
  );
  withSettings(
    command('config [job]', 'show each setting, and where it came from', () => import('./commands/config.js')).option(
      '--json',
      'print it as JSON',
    ),
    'all',
  );
  command(
    'completion',
    'print the completion script for a shell',
    () => import('./commands/completion.js'),
  ).addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish', 'nushell', 'powershell']));
  command(
    'demo',
    'watch a whole run with a scripted agent; needs no account',
    () => import('./commands/demo.js'),
  ).option('--disc', 'a discussion instead');
  configureHelp(program, words.includes('--all'));
  return program;
}

// Only definitions live here. Each command's code is loaded when it runs, which keeps `--help` quick.

import { createRequire } from 'node:module';
import { Argument, Command, Option } from 'commander';
import type { Handler } from './context.js';
import { configureHelp } from './help.js';
import { addSettingFlags, type UsedSettings } from './setting-flags.js';

/** Loads a file that exports a handler under the first word of `Usage`. */
type Loader<Usage extends string> = () => Promise<
  Record<Usage extends `${infer Name} ${string}` ? Name : Usage, Handler<never>>
>;
type Subcommand = Command & { withSettings(used: UsedSettings): Command };

const FILES = {
  check: () => import('./commands/check.js'),
  clean: () => import('./commands/clean.js'),
  decisions: () => import('./commands/decisions.js'),
  demo: () => import('./commands/demo.js'),
  doctor: () => import('./commands/doctor.js'),
  handOver: () => import('./commands/hand-over.js'),
  history: () => import('./commands/history.js'),
  plan: () => import('./commands/plan.js'),
  planless: () => import('./commands/planless.js'),
  run: () => import('./commands/run.js'),
  scaffold: () => import('./commands/scaffold.js'),
  setUp: () => import('./commands/set-up.js'),
  status: () => import('./commands/status.js'),
  steer: () => import('./commands/steer.js'),
  ui: () => import('./commands/ui.js'),
};

const WHICH_AGENT = ['agent', 'agentCmd', 'agentAcp', 'baseUrl', 'model'] as const;
const AGENT_CALL = ['Agent', 'Limits'] as const;

export function buildProgram(words: readonly string[]): Command {
  const program = new Command('ralphss')
    .description('Plan in, verified commits out.')
    .version(createRequire(import.meta.url)('../../package.json').version)
    .option('--cwd <dir>', 'work as if started in that folder')
    .option('-v, --verbose', 'show more')
    .helpCommand(false)
    .exitOverride();

  const command = <Usage extends string>(usage: Usage, description: string, load: Loader<Usage>): Subcommand => {
    const made = program.command(usage).description(description);
    made.action(async () => {
      const [{ contextOf }, file] = await Promise.all([import('./context.js'), load()]);
      const handler: Handler<never> = file[made.name() as keyof typeof file];
      const options = made.opts();
      const here = { args: made.args, context: contextOf(program.opts()) };
      const { args, context } = options.repo
        ? await (await import('./launch/repo.js')).inClone(options.repo, here.args, here.context, made.name() === 'run')
        : here;
      // The clone stays on its default branch, so that the next job starts from there too.
      if (options.repo && options.pr) options.worktree ??= true;
      process.exitCode = (await handler(args, options as never, context)) ?? 0;
    });
    // Hundreds of flags are too slow to define for commands that were not asked for.
    const withSettings = (used: UsedSettings): Command =>
      words.includes(made.name()) ? addSettingFlags(made, used) : made;
    return Object.assign(made, { withSettings });
  };

  program.commandsGroup('Run a plan:');
  command('plan [idea...]', 'have an agent study the project and write a plan', FILES.plan)
    .option('--from <file>', "make it from a loose document, or a discussion's synthesis")
    .option('--out <file>', 'where to save it (default: plans/TITLE.md)')
    .option('-y, --yes', 'ask nothing: save the plan and scaffold it')
    .withSettings([...AGENT_CALL, 'Failures', 'sandbox', 'wrap', 'keepAwake']);
  command('scaffold [file]', 'turn a plan into a job; - reads standard input', FILES.scaffold)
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
    .addHelpText('after', '\nThe settings that you give here are saved in the job.')
    .withSettings('all');
  command('run [job...]', 'run or resume a job or a plan file; several run in order', FILES.run)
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
    .option('--accept-edits', 'keep the edits to sealed files that were last put back')
    .withSettings('all');
  command('check [job]', 'validate a job without calling an agent', FILES.check)
    .option('--gates', 'also run the gates, to see that they fail before the work')
    .withSettings([...AGENT_CALL, 'Proof', 'setup', 'sandbox', 'wrap']);

  program.commandsGroup('Run without a plan:');
  const planless = (usage: `${'loop' | 'queue' | 'pipeline'} ${string}`, description: string): Subcommand =>
    command(usage, description, FILES.planless)
      .option('--name <name>', "the job's name")
      .option('--repo <url>', 'clone it into this folder first, and work there')
      .option('--fresh', 'forget the session that --context warm or keep would resume')
      .option('--dry-run', 'show the prompt, the command line and the steps, and run nothing')
      .option('--json', "print the journal's events, one a line");
  planless('loop [prompt...]', 'run a prompt again and again; @name is a file')
    .option('-p, --prompt <text>', 'more text for the prompt')
    .withSettings('prompt');
  planless('queue [prompt...]', 'one turn for each file, tick or request').withSettings('queue');
  planless('pipeline [file]', 'a loop of your own agent and command steps')
    .option('-f, --file <file>', 'the nodes (default: pipeline.toml)')
    .withSettings('pipeline');

  program.commandsGroup('Steer a job:');
  command(
    'say [message] [job]',
    'give the agent a message; if the job is not running, this starts a paid turn',
    FILES.steer,
  )
    .option('--job <job>', 'the job (default: the only running one)')
    .option('--list', 'show the messages that are queued, or repeated in every prompt')
    .option('--edit <n>', 'replace queued message n with this one')
    .option('--remove <n>', 'remove message n, even if the agent has seen it')
    .withSettings([...WHICH_AGENT, 'effort', 'maxCost', 'maxTokens', 'maxTime', 'timeout']);
  command('answer <text> [job]', "answer the agent's question", FILES.decisions).option(
    '--to <n>',
    'the number of the question, if several are open',
  );
  command('skip <what> [job]', 'skip a phase, or a task by its number or text', FILES.decisions);
  command('redo <what> [job]', 'have a task or a phase done again, with a note', FILES.decisions).option(
    '--note <text>',
    'what to do differently',
  );
  command('approve <phase> [job]', 'accept a phase as it is, and land it', FILES.decisions);
  command('undo [job]', 'take back the last task, with revert commits', FILES.decisions)
    .option('--phase <name>', 'take back that whole phase')
    .option('--note <text>', 'tell the next attempt why')
    .option('--dry-run', 'only show what would be done')
    .option('-y, --yes', 'do not ask');
  command('pause [job]', 'pause after the current turn', FILES.steer);
  command('resume [job]', 'go on after a pause, or cut a wait short', FILES.steer);
  command('stop [job]', 'end after the current turn', FILES.steer).option('--now', 'end the turn too');
  command('ui', 'watch and steer in the browser', FILES.ui)
    .option('--port <port>', 'default: any that is free')
    .option('--no-open', 'only print the address');

  program.commandsGroup('Look at jobs:');
  command('status [job]', 'where a job stands', FILES.status)
    .option('-a, --all', 'list every job')
    .option('--json', 'print it as JSON');
  command('logs [job]', 'what happened, turn by turn', FILES.history)
    .option('-f, --follow', 'keep printing until the run ends')
    .option('--json', 'print the events, one a line');
  command('report [job]', 'what needs you, and what was done, in markdown', FILES.history).option(
    '--json',
    'print it as JSON',
  );
  command('diff [job]', 'what the turns changed, committed or not', FILES.history)
    .option('--turn <n>', 'only that turn')
    .option('--phase <name>', 'only that phase')
    .option('--stat', 'only the files, with their counts of lines');
  command('verify [job]', "prove a finished job again on today's HEAD, with no agent", FILES.run)
    .option('--holdout <dir>', 'tests that the agent never saw')
    .option('--json', "print the journal's events, one a line")
    .withSettings(['proof', 'setup', 'tests', 'verify', 'strict', 'gateTimeout', 'sandbox', 'wrap']);
  command('clean [job]', 'remove finished jobs, and their branches once merged', FILES.clean)
    .option('--dry-run', 'only list them')
    .option('--force', 'remove the named job even if it is unfinished or not merged')
    .option('-y, --yes', 'do not ask');

  program.commandsGroup('Hand a job over:');
  const remoteCommand = (usage: `${'push' | 'pull' | 'ci'} [job]`, description: string): Subcommand =>
    command(usage, description, FILES.handOver)
      .option('--remote <name>', 'default: origin')
      .option('--token-stdin', 'read a token for an https remote from standard input');
  remoteCommand('push [job]', 'send a job and its branch to a git remote');
  remoteCommand('pull [job]', 'bring a job from a git remote; it runs nothing');
  command('export [job]', 'write a workflow that runs a job', FILES.handOver)
    .option('--github', 'for GitHub Actions')
    .option('--verify-only', 'only prove its pull request, with no agent and no key')
    .option('--runs-on <labels>', 'the runner (default: ubuntu-latest)')
    .option('--secret <name>', 'a secret for the agent, in place of its usual key', (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .withSettings('loop');
  remoteCommand('ci [job]', 'pull a job, work on it beside other machines, and push it')
    .option('--phase <name>', 'only that phase')
    .option('--finish', 'only prove the whole, and open the pull request')
    .option('--save', 'only push what a run that was cut short has left')
    .withSettings('loop');

  program.commandsGroup('Set up:');
  command('install', 'install the skills', FILES.setUp)
    .option('-g, --global', 'for all your projects, not just this one')
    .option('--agent [names]', 'also for these agents, or for all')
    .option('--force', 'replace a skill that you have edited');
  command('doctor', 'see which agents are ready, without spending a token', FILES.doctor)
    .option('--live', 'also spend one small turn of each, to see it edit, run a command and commit')
    .option('-y, --yes', 'do not ask before that')
    .option('--json', 'print it as JSON')
    .withSettings([...AGENT_CALL, 'sandbox', 'wrap']);
  command('config [job]', 'show each setting, and where it came from', FILES.setUp)
    .option('--json', 'print it as JSON')
    .withSettings('all');
  command('completion', 'print the completion script for a shell', FILES.setUp).addArgument(
    new Argument('<shell>').choices(['bash', 'zsh', 'fish', 'nushell', 'powershell']),
  );
  command('demo', 'watch a whole run with a scripted agent; needs no account', FILES.demo).option(
    '--disc',
    'a discussion instead',
  );
  configureHelp(program, words.includes('--all'));
  return program;
}

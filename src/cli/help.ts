// `--help` shows what most people need, with an example. `--help --all` shows everything.
import { type Command, Help, type Option } from 'commander';

/** The commands of the main job. */
const MAIN_COMMANDS = ['scaffold', 'run', 'status', 'report', 'answer', 'redo', 'approve', 'ui', 'demo'];

const OF_A_LOOP = 'agent agent-cmd model max-iterations max-cost max-time verify name pr dry-run';

/** The flags in a command's short help. A command that is not listed has few, and shows them all. */
const COMMON_FLAGS: Record<string, string> = {
  plan: 'from out yes agent model max-cost',
  scaffold: 'name dry-run update force yes phases-at disc speakers json agent verify protect max-cost',
  run: 'max-cost max-time agent model no-review pr every parallel phase update dry-run notify sandbox setup json',
  check: 'gates agent setup',
  loop: `${OF_A_LOOP} prompt stop-when cmd-after prd`,
  queue: `${OF_A_LOOP} watch every serve workers once`,
  pipeline: `${OF_A_LOOP} file`,
  say: 'job list edit remove max-cost',
  verify: 'holdout json proof setup tests',
  export: 'github verify-only runs-on secret agent setup max-cost',
  ci: 'phase finish save remote token-stdin agent setup max-cost',
  doctor: 'live yes json agent',
  config: 'json',
};

const EXAMPLES: Record<string, string> = {
  plan: '"add notes to the API"',
  scaffold: 'plan.md',
  run: 'plan.md --max-cost 20',
  check: '--gates',
  loop: '"fix the failing tests" --verify "npm test" -n 5',
  queue: '"work this ticket" --watch tickets --once',
  pipeline: '--file pipeline.toml',
  say: '"use tabs"',
  answer: '"Use Postgres"',
  skip: 'phase-4',
  redo: '3 --note "No new dependency"',
  undo: '--phase phase-3',
  stop: '--now',
  status: '--all',
  logs: '--follow',
  diff: '--phase phase-1',
  approve: 'phase-2',
  clean: '--dry-run',
  export: '--github --max-cost 30',
  ci: 'notes --phase phase-1',
  install: '--global',
  completion: 'zsh',
};

const START = `
A first night:
  ralphss run plan.md --max-cost 20   turn the plan into a job, and run it
  ralphss report                      in the morning, see what needs you

A job is named by its path, or by a unique part of its name. With one job, leave
the name out. \`ralphss demo\` shows a whole run, and needs no account.`;

/** Must be called after all the commands are defined. */
export function configureHelp(program: Command, showsAll: boolean): void {
  const usual = new Help();
  const isCommon = (command: Command, { long = '' }: Option): boolean =>
    long === '--help' || (COMMON_FLAGS[command.name()]?.split(' ').includes(long.slice(2)) ?? true);
  const isMain = (command: Command): boolean => MAIN_COMMANDS.includes(command.name());
  const short: Partial<Help> = {
    visibleOptions: (command) => usual.visibleOptions(command).filter((option) => isCommon(command, option)),
    visibleCommands: (command) => command.commands.filter(isMain),
  };
  for (const command of [program, ...program.commands])
    command.configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (one) => `${one.name()} ${one.usage()}`.replace(' [options]', ''),
      ...(!showsAll && short),
    });

  const others = program.commands.flatMap((command) => (isMain(command) ? [] : command.name()));
  const more = `\n${usual.boxWrap(`\`ralphss --help --all\` describes the other commands: ${others.join(', ')}.`, 80)}`;
  program.addHelpText('after', showsAll ? START : `${START}\n${more}`);
  for (const command of program.commands) {
    const name = command.name();
    const rest = !showsAll && name in COMMON_FLAGS ? `\n\n\`ralphss ${name} --help --all\` shows every flag.` : '';
    command.addHelpText('after', `\nExample:\n  ${`ralphss ${name} ${EXAMPLES[name] ?? ''}`.trim()}${rest}`);
  }
}

import { overviewOf } from '../../job/overview.js';
import { describeQuestion, rivalAnswers } from '../../job/questions.js';
import { stateToday } from '../../job/standing.js';
import { commandsOf } from '../../run/hand-over/commands-of.js';
import { type Pulled, pullJob } from '../../run/hand-over/pull.js';
import { displayPath } from '../../system/paths.js';
import { shellQuote, withOwnCommand } from '../../system/process/shell.js';
import { printable } from '../../system/text.js';
import { formatTasks } from '../../views/figures.js';
import { runCommand } from '../../views/run-command.js';
import type { Line } from '../../views/style.js';
import { print } from '../../views/style.js';
import { headline } from '../../views/summary.js';
import type { Handler } from '../context.js';
import { type RemoteOptions, remoteOf } from '../launch/remote.js';

const RESULTS: Record<Pulled['result'], string> = {
  new: 'is here now.',
  updated: 'is up to date now.',
  joined: 'was worked on both here and on another machine. The work of both is kept; push to share it.',
  unchanged: 'has nothing new.',
};

const pull: Handler<RemoteOptions> = async ([wanted], options, context) => {
  const { job, branch, result, conflicts } = await pullJob((await remoteOf(options, context)).remote, wanted);
  const { shellDir: cwd } = context;
  const state = await stateToday(job);
  const overview = overviewOf(job, state);
  const { tasks, questions } = overview;
  const commands = result === 'unchanged' ? [] : commandsOf(job);
  print([
    { text: `${job.name} ${RESULTS[result]}`, tone: result === 'joined' ? 'warn' : 'good' },
    ...(branch
      ? [`Its work is on the branch ${branch}${tasks.open + tasks.done > 0 ? `: ${formatTasks(tasks)} tasks` : ''}.`]
      : []),
    headline(overview),
    ...questions.map(
      (question): Line => ({ text: `Question ${question.number}: ${describeQuestion(question)}`, tone: 'warn' }),
    ),
    ...rivalAnswers(state).map((text): Line => ({ text, tone: 'warn' })),
    ...conflicts.map(
      (path): Line => ({
        text: `Two machines changed the same lines of a file. The version that is not in use is ${displayPath(cwd, path)}.`,
        tone: 'warn',
      }),
    ),
    ...(commands.length > 0
      ? ['', 'A job is code. Nothing has been run, but running or verifying it would run these:']
      : []),
    ...commands.flatMap(({ where, commands: lines }) => [
      `  ${where}:`,
      ...lines.map((line) => `    ${printable(line).replaceAll('\n', '\n    ')}`),
    ]),
    '',
    {
      text:
        overview.status === 'done'
          ? withOwnCommand(`\`ralphss report ${shellQuote(job.name)}\` shows the work.`, cwd)
          : `Go on with: ${runCommand(job.dir, cwd)}`,
      tone: 'bold',
    },
  ]);
  return undefined;
};

export default pull;

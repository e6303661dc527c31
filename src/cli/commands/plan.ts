import { dirname, join, resolve } from 'node:path';
import fs from 'fs-extra';
import type { JobPlace } from '../../job/job.js';
import type { WrittenSettings } from '../../job/settings/setting-table.js';
import { settingsWhere } from '../../job/settings/settings.js';
import { type Brief, plannerMode, type Reply } from '../../modes/discussion/planner.js';
import { runJob } from '../../run/run-job.js';
import { jobDirFor } from '../../scaffold/draft.js';
import { namesIssue } from '../../scaffold/github-issue.js';
import { jobName, slugOf } from '../../scaffold/name.js';
import { withScratchJob } from '../../scaffold/scratch-job.js';
import { readSource } from '../../scaffold/source.js';
import { UserError } from '../../system/errors.js';
import { isDirectory, isFile } from '../../system/files.js';
import { ancestors, displayPath } from '../../system/paths.js';
import { formatCost } from '../../views/figures.js';
import { plainView } from '../../views/plain.js';
import { bad, dim, good, print } from '../../views/style.js';
import type { Context, Handler } from '../context.js';
import { settingsIn } from '../setting-flags.js';
import { abortOnSignals } from '../signals.js';
import { run } from './run.js';
import { scaffold } from './scaffold.js';

interface Options {
  from?: string;
  out?: string;
  yes?: boolean;
}

/** The choice of agent is saved in the job too. A budget for planning is not. */
const KEPT_FOR_THE_JOB = ['agent', 'agentCmd', 'agentAcp', 'baseUrl'];
const PLANS_DIR = 'plans';
const SHOWN = ['turn-start', 'tool-call', 'notice', 'wait'];

/** Asks the planner once. Resolves to an exit code if there is no reply. */
async function consult(
  job: JobPlace,
  brief: Brief,
  flags: WrittenSettings,
  { verbose }: Context,
): Promise<Reply | number> {
  const replies: Reply[] = [];
  const view = plainView({ root: job.root, verbose });
  const over = new AbortController();
  const { exitCode, message, fix, overview } = await runJob({
    job,
    // The user is here, and needs no notice that each exchange is over.
    flags: { ...flags, notify: [] },
    mode: plannerMode(brief, (reply) => void replies.push(reply)),
    signal: abortOnSignals(over.signal),
    onEvent: (event) => (verbose || SHOWN.includes(event.type) ? view.show(event) : undefined),
  }).finally(() => over.abort());
  print(dim(`Planning so far: ${formatCost(overview.spend)}`));
  if (!replies[0]) print(bad(`No plan. ${message} ${fix ?? ''}`.trim()));
  return replies[0] ?? exitCode;
}

/** A name from the plan's title that neither a file nor a job has. */
function freeName(cwd: string, plan: string): string {
  const stem = slugOf((/^# (.*)/m.exec(plan)?.[1] ?? '').slice(0, 44)) || 'plan';
  const isTaken = (name: string): boolean =>
    [join(cwd, PLANS_DIR, `${name}.md`), jobDirFor(cwd, 'loop', jobName({}, name, name))].some((path) =>
      fs.existsSync(path),
    );
  let name = stem;
  for (let count = 2; isTaken(name); count++) name = `${stem}-${count}`;
  return name;
}

export const plan: Handler<Options> = async (given, options, context) => {
  const { cwd } = context;
  const [only = ''] = given;
  const isDocument =
    given.length === 1 && !options.from && only.length < 255 && (isFile(resolve(cwd, only)) || namesIssue(only));
  const words = isDocument ? [] : given;
  const { from = isDocument ? only : undefined, out, yes } = options;
  if (!yes && !context.interactive)
    throw new UserError('There is no terminal to ask in.', 'Add --yes to take the plan as it comes.');
  if (out && fs.existsSync(resolve(cwd, out))) throw new UserError(`${out} exists.`, 'Give --out a new file.');
  // The folder is checked now, before the plan is paid for.
  const folder = out ? dirname(resolve(cwd, out)) : join(cwd, PLANS_DIR);
  const nearest = [folder, ...ancestors(folder)].find((path) => fs.existsSync(path)) ?? cwd;
  if (!isDirectory(nearest)) throw new UserError(`${nearest} is not a folder.`, 'Give --out another path.');
  fs.accessSync(nearest, fs.constants.W_OK);
  const document = from === undefined ? undefined : (await readSource(from, cwd)).text;
  const dialog = yes ? undefined : await import('../dialogs/plan-dialog.js');
  const goal = words.join(' ').trim() || (document ? 'Carry out the document.' : await dialog?.askForGoal());
  if (!goal)
    throw new UserError(
      'There is nothing to plan.',
      'Give an idea, as in `ralphss plan "add rate limiting"`, or --from FILE.',
    );

  const final = await withScratchJob('Plan', async (scratch) => {
    let brief: Brief = { goal, document, mayAsk: !yes };
    for (;;) {
      const reply = await consult({ ...scratch, root: cwd }, brief, settingsIn(options), context);
      if (typeof reply === 'number')
        return brief.plan
          ? { plan: brief.plan, faults: ['The plan does not reflect your last comment.'], exitCode: reply }
          : reply;
      if ('queries' in reply)
        brief = { ...brief, mayAsk: false, notes: reply.notes, answers: await dialog?.answer(reply.queries) };
      else {
        const judged = dialog ? await dialog.review(reply, cwd, scratch.dir) : reply;
        if (!judged) return 1;
        if (!('comment' in judged)) return { ...judged, exitCode: 1 };
        brief = { ...brief, mayAsk: false, ...judged };
      }
    }
  });
  if (typeof final === 'number') return final;

  const name = freeName(cwd, final.plan);
  const path = out ? resolve(cwd, out) : join(folder, `${name}.md`);
  fs.outputFileSync(path, `${final.plan.trim()}\n`);
  print(good(`Wrote ${displayPath(context.shellDir, path)}`));
  if (final.faults.length > 0) {
    print(...final.faults.map((fault) => `  - ${fault}`), 'When it is right, give the file to `ralphss scaffold`.');
    return final.exitCode;
  }
  const kept = settingsWhere({ ...options }, (name) => KEPT_FOR_THE_JOB.includes(name));
  await scaffold([path], { ...kept, name }, context);
  return (await dialog?.wantsToRun()) ? ((await run([path], {}, context)) ?? 0) : 0;
};

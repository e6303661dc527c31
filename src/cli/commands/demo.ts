import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { placeOf } from '../../job/load.js';
import { draftDiscussion } from '../../scaffold/discussion-draft.js';
import { draftPlanJob } from '../../scaffold/plan-draft.js';
import { readSource } from '../../scaffold/source.js';
import { writeJob } from '../../scaffold/write.js';
import { startScratchRepository } from '../../system/git/scratch-repository.js';
import { packagePath } from '../../system/paths.js';
import { ownCommand, shellCommand } from '../../system/process/shell.js';
import { previewOf } from '../../views/draft.js';
import { bold, isTerminal, print, showParagraphs } from '../../views/style.js';
import type { Handler } from '../context.js';
import { watchRun } from '../launch/watch-run.js';

export const demo: Handler<{ disc?: boolean }> = async (_args, { disc }, context) => {
  const cwd = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'ralphss-demo-')));
  fs.copySync(packagePath('templates/demo/project'), cwd);
  await startScratchRepository(cwd);
  // The scripted agent pauses between its steps only on a terminal, where somebody is watching.
  const agent = shellCommand([process.execPath, packagePath('dist/cli/scripted-agent.js'), isTerminal() ? '350' : '0']);
  const options = { cwd, settings: { 'agent-cmd': agent }, speakers: 'cmd' };
  const file = disc ? 'topic.md' : 'plan.md';
  const draft = await (disc ? draftDiscussion : draftPlanJob)(await readSource(file, cwd), options);
  await writeJob(draft);
  await showParagraphs('ralphss demo', [
    [`A small git project, in ${cwd}`, 'The agent is scripted: no model is called. All else is real.'],
    ...previewOf(draft, false),
    disc
      ? 'One script plays all three speakers.'
      : 'The scripted agent will do half of one task, and say that it is finished.',
  ]);
  // The demo is about the review, so it has one even for a user who has turned reviews off.
  const flags = disc ? {} : { review: true };
  const exitCode = await watchRun(placeOf(draft.dir, cwd), { flags }, { ...context, cwd });
  const ralphss = ownCommand(tmpdir());
  print([
    '',
    bold('To do the same with a real agent, in your own project:'),
    `  ${ralphss} scaffold ${disc ? '--disc ' : ''}${file}`,
    `  bash .ralphss/${draft.kind}/<job>/run.sh`,
    `Or run \`${ralphss} install\` once, and type /ralphss-${draft.kind} ${file} in Claude Code.`,
  ]);
  return exitCode;
};

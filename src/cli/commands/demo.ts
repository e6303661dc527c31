import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fs from 'fs-extra';
import { placeOf } from '../../job/load.js';
import { draftDiscussion } from '../../scaffold/discussion-draft.js';
import { generate } from '../../scaffold/generate.js';
import { draftPlanJob } from '../../scaffold/plan-draft.js';
import { readSource } from '../../scaffold/source.js';
import { UserError } from '../../system/errors.js';
import { packagePath } from '../../system/paths.js';
import { capture } from '../../system/process/process.js';
import { ownCommand, shellCommand } from '../../system/process/shell.js';
import { previewOf } from '../../views/draft.js';
import { showParagraphs } from '../../views/paragraphs.js';
import { isTerminal, print } from '../../views/style.js';
import type { Handler } from '../context.js';
import { watchRun } from '../launch/watch-run.js';

const GIT_SET_UP = [
  ['init', '--quiet'],
  ['config', 'user.name', 'ralphss demo'],
  ['config', 'user.email', 'demo@example.com'],
  // The user's own signing key and hooks have no business here.
  ['config', 'commit.gpgsign', 'false'],
  ['config', 'core.hooksPath', '.git/hooks'],
  ['add', '.'],
  ['commit', '--quiet', '-m', 'Start the project'],
];

async function makeProject(): Promise<string> {
  const cwd = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'ralphss-demo-')));
  fs.copySync(packagePath('templates/demo/project'), cwd);
  for (const args of GIT_SET_UP) {
    const { exitCode, stderr, startError } = await capture({ command: 'git', args, cwd });
    if (exitCode !== 0)
      throw new UserError(`The demo needs git, which failed: ${startError ?? stderr}`, 'Install git.', 3);
  }
  return cwd;
}

const demo: Handler<{ disc?: boolean }> = async (_args, { disc }, context) => {
  const cwd = await makeProject();
  // It pauses between its steps only where somebody is watching.
  const agent = shellCommand([process.execPath, packagePath('dist/cli/scripted-agent.js'), isTerminal() ? '350' : '0']);
  const options = { cwd, settings: { 'agent-cmd': agent }, speakers: 'cmd' };
  const file = disc ? 'topic.md' : 'plan.md';
  const draft = await (disc ? draftDiscussion : draftPlanJob)(await readSource(file, cwd), options);
  await generate(draft);
  await showParagraphs('ralphss demo', [
    [
      { text: `A small git project, in ${cwd}` },
      { text: 'The agent is scripted: no model is called. All else is real.' },
    ],
    ...previewOf(draft, false),
    [
      {
        text: disc
          ? 'One script plays all three speakers.'
          : 'The scripted agent will get one task wrong, and claim success.',
      },
    ],
  ]);
  const exitCode = await watchRun(placeOf(draft.dir, cwd), {}, { ...context, cwd });
  const ralphss = ownCommand(tmpdir());
  print([
    '',
    { text: 'To do the same with a real agent, in your own project:', tone: 'bold' },
    `  ${ralphss} scaffold ${disc ? '--disc ' : ''}${file}`,
    `  bash .ralphss/${draft.kind}/<job>/run.sh`,
    `Or run \`${ralphss} install\` once, and type /ralphss-${draft.kind} ${file} in Claude Code.`,
  ]);
  return exitCode;
};

export default demo;

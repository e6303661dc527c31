// What is wrong with a job, found without calling an agent.

import { join, resolve } from 'node:path';
import fs from 'fs-extra';
import { globSync } from 'tinyglobby';
import { labelOf } from '../agents/agent.js';
import { hasPrice } from '../agents/prices.js';
import { limitsOf, stepsOf } from '../engine/loop/steps.js';
import { readParts } from '../engine/turn/prompt-parts.js';
import { readChecklist } from '../job/checklist.js';
import { linesWithIgnoredFailure, readGateScript } from '../job/gate-script.js';
import type { Job, Phase } from '../job/job.js';
import { appliesTo, traitsOf } from '../job/kinds.js';
import { DISCUSSION_FILES } from '../job/layout.js';
import { protectedBy } from '../job/seal/protect.js';
import type { Settings } from '../job/settings/setting-table.js';
import { planChecksOf } from '../modes/plan/final-check.js';
import { hasCheck } from '../modes/plan/phase-end.js';
import { readStories } from '../modes/prompt/prompt-loop.js';
import { cannotFail } from '../plan/commands/shell.js';
import { checksGate, gateOf } from '../proof/gate.js';
import { checkSyntax, type Problem } from '../proof/gate-syntax.js';
import { isDirectory, isFile, NEVER_WALKED } from '../system/files.js';
import { inDependencyOrder } from '../system/order.js';
import { ancestors, displayPath, treeTop } from '../system/paths.js';
import { modeOf } from './modes.js';

const error = (message: string, fix: string): Problem => ({ level: 'error', message, fix });
const warning = (message: string, fix?: string): Problem => ({ level: 'warning', message, fix });

/** The problems that show without running a gate. */
export async function checkJob(job: Job, settings: Settings): Promise<Problem[]> {
  inDependencyOrder(job.phases);
  const problems: Problem[] = [];
  for (const phase of job.phases) {
    problems.push(...checkPhase(job, phase, settings));
    if (hasCheck(phase)) problems.push(...(await checkSyntax(job, gateOf(phase))));
  }
  const checks = planChecksOf(job, settings);
  if (checks.length > 0) problems.push(...(await checkSyntax(job, checksGate(checks))));
  const roundInputs = job.rounds.flatMap(({ instruction }) => [instruction, join(job.dir, DISCUSSION_FILES.topic)]);
  return [
    ...problems,
    ...checkPaths(job, settings),
    ...checkPlanless(job, settings),
    ...missingFiles(job, [...new Set(roundInputs)]),
    ...(await checkLimits(job, settings)),
  ];
}

function missingFiles({ root }: Job, paths: readonly string[]): Problem[] {
  const fix = 'Put it back, or scaffold the job again.';
  return paths.filter((path) => !isFile(path)).map((path) => error(`${displayPath(root, path)} is missing.`, fix));
}

function* checkPhase(job: Job, phase: Phase, { strict }: Settings): Generator<Problem> {
  const [checklist, gate] = [phase.checklist, phase.gate].map((path) => displayPath(job.root, path));
  const missing = missingFiles(job, [phase.prompt, phase.checklist]);
  yield* missing;
  if (missing.length === 0 && readChecklist(phase.checklist).length === 0)
    yield warning(`${checklist} has no tasks.`, 'A task is a line such as `- [ ] Add the table`.');
  const script = readGateScript(phase.gate);
  for (const line of linesWithIgnoredFailure(script))
    yield warning(
      `In ${gate}, part of this line cannot fail the gate: ${line}`,
      '`set -e` ignores `a && b` and `! a`; put the line in parentheses.',
    );
  for (const line of script.commands.filter(cannotFail))
    yield warning(
      `In ${gate}, this line cannot fail: ${line}`,
      'If it is a check, make it exit with an error when the work is not done.',
    );
  if (script.commands.length > 0) return;
  const fix = `Add a command to ${gate}.`;
  if (strict) yield error(`${phase.name} has no check, so --strict refuses to run it.`, fix);
  else yield warning(`${phase.name} has no check, so it can only end unverified.`, fix);
}

/** Checks the settings that name files. */
function* checkPaths({ root }: Job, { protect, log, mcpConfig, hooksFile }: Settings): Generator<Problem> {
  const top = treeTop(root);
  const paths =
    protect.length > 0 ? globSync('**', { cwd: top, dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false }) : [];
  for (const glob of protect)
    if (!glob.startsWith('!') && !paths.some(protectedBy([glob], top, root)))
      yield warning(`--protect ${glob} matches no file.`);
  const logFault = log && (log.endsWith('/') ? 'is a folder' : whyUnwritable(resolve(root, log)));
  if (logFault) yield error(`--log ${log} ${logFault}.`, 'Name a file, such as turns.jsonl.');
  for (const [name, path] of Object.entries({ 'mcp-config': mcpConfig, 'hooks-file': hooksFile }))
    if (path && !isFile(resolve(root, path)))
      yield error(`--${name} ${path} is not a file.`, "The path is read from the project's root.");
  if (hooksFile && isFile(resolve(root, hooksFile)) && !fs.readJsonSync(resolve(root, hooksFile), { throws: false }))
    yield error(`--hooks-file ${hooksFile} is not JSON.`, 'Correct its syntax.');
}

function whyUnwritable(path: string): string | undefined {
  if (isDirectory(path)) return 'is a folder';
  const nearest = ancestors(path).find((place) => fs.existsSync(place)) ?? path;
  if (nearest !== path && !isDirectory(nearest)) return `cannot be made, since ${nearest} is a file`;
  try {
    fs.accessSync(nearest, fs.constants.W_OK);
    return undefined;
  } catch {
    return 'cannot be written to';
  }
}

function* checkPlanless(job: Job, settings: Settings): Generator<Problem> {
  for (const step of stepsOf(job, settings)) limitsOf(step);
  const isEmpty = readParts(job.prompt, job.root).trim() === '';
  const { prd, watch, every, serve } = settings;
  const { loopsToGoal, hasOwnTurn, takesTasks } = traitsOf(job);
  if (prd && appliesTo(job.kind, 'prd')) readStories(resolve(job.root, prd));
  if (loopsToGoal && hasOwnTurn && isEmpty && !prd) yield error('The prompt is empty.', 'Say what the agent is to do.');
  if (!takesTasks) return;
  if (watch.length === 0 && !every && serve === undefined)
    yield error('The queue has no trigger.', 'Give --watch DIR, --every 10m or --serve PORT.');
  if (every && isEmpty) yield error('--every has no prompt to run.', 'Say what the agent is to do.');
  if (serve && serve > 65_535) yield error(`--serve ${serve} is not a port.`, 'Give 1 to 65535, or 0 for any.');
  for (const dir of watch)
    if (!isDirectory(resolve(job.root, dir)))
      yield error(`--watch ${dir} is not a folder.`, 'Make it, or check the path.');
}

/** Checks that each agent reports enough for the job's limits to be enforced. */
async function checkLimits(job: Job, settings: Settings): Promise<Problem[]> {
  const { maxAllowance, maxCost, prices } = settings;
  const problems: Problem[] = [];
  if (maxAllowance !== undefined && (maxAllowance < 1 || maxAllowance > 100))
    problems.push(error(`--max-allowance cannot be ${maxAllowance}.`, 'Give a percentage from 1 to 100.'));
  for (const agent of modeOf(job).agents(job, settings)) {
    if (maxAllowance && !agent.reportsAllowance)
      problems.push(
        warning(`--max-allowance has no effect on ${labelOf(agent)}, which does not report its allowance.`),
      );
    if (!maxCost || (await hasPrice(agent, prices))) continue;
    const fix =
      agent.reportsTokens === false
        ? 'It reports no tokens for --max-tokens either; use --max-time or -n.'
        : 'Use --max-tokens, or give its price under [prices] in ralphss.toml.';
    problems.push(error(`--max-cost cannot be enforced: no price is known for ${labelOf(agent)}.`, fix));
  }
  return problems;
}

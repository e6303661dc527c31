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
import { planChecksOf } from '../modes/plan/final-tree.js';
import { readStories } from '../modes/prompt/prompt-loop.js';
import { cannotFail } from '../plan/commands/shell.js';
import { checksGate, gateOf } from '../proof/gate.js';
import type { Problem } from '../proof/gate-syntax.js';
import { checkSyntax } from '../proof/gate-syntax.js';
import { isDirectory, isFile, NEVER_WALKED } from '../system/files.js';
import { inDependencyOrder } from '../system/order.js';
import { ancestors, displayPath, treeTop } from '../system/paths.js';
import { modeOf } from './modes.js';

/** What is wrong with a job, found without calling an agent or running a gate. */
export async function checkJob(job: Job, settings: Settings): Promise<Problem[]> {
  inDependencyOrder(job.phases);
  const findings: Problem[] = [];
  for (const phase of job.phases) findings.push(...(await checkPhase(job, phase, settings)));
  const checks = planChecksOf(job, settings);
  if (checks.length > 0) findings.push(...(await checkSyntax(job, checksGate(checks))));
  findings.push(...checkProtect(job, settings), ...checkLog(job, settings));
  findings.push(...checkPlanless(job, settings));
  const needed = [
    ...job.rounds.map(({ instruction }) => instruction),
    ...(job.rounds.length > 0 ? [join(job.dir, DISCUSSION_FILES.topic)] : []),
  ];
  findings.push(...missingFiles(job, needed));
  for (const [name, path] of Object.entries({ 'mcp-config': settings.mcpConfig, 'hooks-file': settings.hooksFile })) {
    if (path && !isFile(resolve(job.root, path)))
      findings.push({
        level: 'error',
        message: `--${name} ${path} is not a file.`,
        fix: "The path is read from the project's root.",
      });
  }
  if (
    settings.hooksFile &&
    isFile(resolve(job.root, settings.hooksFile)) &&
    !fs.readJsonSync(resolve(job.root, settings.hooksFile), { throws: false })
  )
    findings.push({
      level: 'error',
      message: `--hooks-file ${settings.hooksFile} is not JSON.`,
      fix: 'Correct its syntax.',
    });
  const { maxAllowance } = settings;
  if (maxAllowance !== undefined && (maxAllowance < 1 || maxAllowance > 100))
    findings.push({
      level: 'error',
      message: `--max-allowance cannot be ${maxAllowance}.`,
      fix: 'Give a percentage from 1 to 100.',
    });
  for (const agent of modeOf(job).agents(job, settings)) {
    if (maxAllowance && !agent.reportsAllowance)
      findings.push({
        level: 'warning',
        message: `--max-allowance has no effect on ${labelOf(agent)}, which does not report its allowance.`,
      });
    if (!settings.maxCost || (await hasPrice(agent, settings.prices))) continue;
    const fix =
      agent.reportsTokens === false
        ? 'It reports no tokens for --max-tokens either; use --max-time or -n.'
        : 'Use --max-tokens, or give its price under [prices] in ralphss.toml.';
    findings.push({
      level: 'error',
      message: `--max-cost cannot be enforced: no price is known for ${labelOf(agent)}.`,
      fix,
    });
  }
  return findings;
}

function checkProtect({ root }: Job, { protect }: Settings): Problem[] {
  const top = treeTop(root);
  const paths =
    protect.length > 0 ? globSync('**', { cwd: top, dot: true, ignore: NEVER_WALKED, followSymbolicLinks: false }) : [];
  return protect.flatMap((glob) =>
    glob.startsWith('!') || paths.some(protectedBy([glob], top, root))
      ? []
      : { level: 'warning', message: `--protect ${glob} matches no file.` },
  );
}

function checkLog({ root }: Job, { log }: Settings): Problem[] {
  if (!log) return [];
  const path = resolve(root, log);
  const fault = (cause: string): Problem[] => [
    { level: 'error', message: `--log ${log} ${cause}.`, fix: 'Name a file, such as turns.jsonl.' },
  ];
  if (isDirectory(path) || log.endsWith('/')) return fault('is a folder');
  const nearest = ancestors(path).find((place) => fs.existsSync(place)) ?? path;
  if (nearest !== path && !isDirectory(nearest)) return fault(`cannot be made, since ${nearest} is a file`);
  try {
    fs.accessSync(nearest, fs.constants.W_OK);
    return [];
  } catch {
    return fault('cannot be written to');
  }
}

function checkPlanless(job: Job, settings: Settings): Problem[] {
  const error = (message: string, fix: string): Problem[] => [{ level: 'error', message, fix }];
  for (const step of stepsOf(job, settings)) limitsOf(step);
  const isEmpty = readParts(job.prompt, job.root).trim() === '';
  const { prd, watch, every, serve } = settings;
  const { loopsToGoal, hasOwnTurn, takesTasks } = traitsOf(job);
  if (prd && appliesTo(job.kind, 'prd')) readStories(resolve(job.root, prd));
  if (loopsToGoal && hasOwnTurn && isEmpty && !prd)
    return error('The prompt is empty.', 'Say what the agent is to do.');
  if (!takesTasks) return [];
  if (watch.length === 0 && !every && serve === undefined)
    return error('The queue has no trigger.', 'Give --watch DIR, --every 10m or --serve PORT.');
  if (every && isEmpty) return error('--every has no prompt to run.', 'Say what the agent is to do.');
  if (serve !== undefined && serve > 65_535)
    return error(`--serve ${serve} is not a port.`, 'Give 1 to 65535, or 0 for any.');
  return watch.flatMap((dir) =>
    isDirectory(resolve(job.root, dir)) ? [] : error(`--watch ${dir} is not a folder.`, 'Make it, or check the path.'),
  );
}

function missingFiles({ root }: Job, paths: readonly string[]): Problem[] {
  const fix = 'Put it back, or scaffold the job again.';
  return paths.flatMap((path) =>
    isFile(path) ? [] : { level: 'error', message: `${displayPath(root, path)} is missing.`, fix },
  );
}

async function checkPhase(job: Job, phase: Phase, { strict }: Settings): Promise<Problem[]> {
  const shown = (path: string): string => displayPath(job.root, path);
  const findings = missingFiles(job, [phase.prompt, phase.checklist]);
  if (findings.length === 0 && readChecklist(phase.checklist).length === 0) {
    findings.push({
      level: 'warning',
      message: `${shown(phase.checklist)} has no tasks.`,
      fix: 'A task is a line such as `- [ ] Add the table`.',
    });
  }
  const script = readGateScript(phase.gate);
  for (const line of linesWithIgnoredFailure(script)) {
    findings.push({
      level: 'warning',
      message: `In ${shown(phase.gate)}, part of this line cannot fail the gate: ${line}`,
      fix: '`set -e` ignores `a && b` and `! a`; put the line in parentheses.',
    });
  }
  for (const line of script.commands.filter(cannotFail)) {
    findings.push({
      level: 'warning',
      message: `In ${shown(phase.gate)}, this line cannot fail: ${line}`,
      fix: 'If it is a check, make it exit with an error when the work is not done.',
    });
  }
  if (script.commands.length > 0) return [...findings, ...(await checkSyntax(job, gateOf(phase)))];
  const message = `${phase.name} has no check, so ${strict ? '--strict refuses to run it' : 'it can only end unverified'}.`;
  return [...findings, { level: strict ? 'error' : 'warning', message, fix: `Add a command to ${shown(phase.gate)}.` }];
}

// However a plan was read, its checks pass through here before they become gates.
import { posix } from 'node:path';
import { clip } from '../../system/text.js';
import type { Check, Checks } from '../plan.js';
import { explained, HIDES_EXIT_CODE, INSTALLS, irreversibleCommandIn, objectionTo, PUBLISHES } from './objections.js';
import type { ProjectFacts } from './scripts.js';
import { stepsIn, withoutDisplay } from './shell.js';

const ABSOLUTE_MOVE = /^cd ["']?([/~][^"'&;$]*?)\/?["']? *&& */;

/** Planners write `cd /Users/me/shop/web && npm test`. A gate runs in a copy of the project, so it starts at the top. */
function fromTheTop(command: string, projectDir: string | undefined): string {
  if (!projectDir) return command;
  const [move, folder] = ABSOLUTE_MOVE.exec(command) ?? [];
  if (!move) return command.replaceAll(` ${projectDir}/`, ' ./');
  const top = `${folder}/`.startsWith(`${projectDir}/`) ? `${projectDir}/` : `/${posix.basename(projectDir)}/`;
  const at = `${folder}/`.indexOf(top);
  if (at === -1) return command;
  const inside = folder?.slice(at + top.length) ?? '';
  return `${inside && `cd ${inside.includes(' ') ? `"${inside}"` : inside} && `}${command.slice(move.length)}`;
}

/** An editor may have curled a command's quotes, or made a dash of its `--`. What is inside straight quotes is meant. */
const straightened = (command: string): string =>
  command.replace(/"[^"]*"|'[^']*'|“([^”]*)”|‘([^’]*)’|(?<= )[–—](?=[a-z]{2})/g, (found, double, single) => {
    if (double !== undefined) return `"${double}"`;
    if (single !== undefined) return `'${single}'`;
    return found.length === 1 ? '--' : found;
  });

/** Drops a trailing `| tail` or the like, and any install step before the check. */
function trimmed(command: string): string {
  const steps = stepsIn(withoutDisplay(command));
  const kept = steps.filter((step) => objectionTo(step)?.reason !== INSTALLS);
  return kept.length < steps.length && kept.some((step) => !step.startsWith('cd '))
    ? kept.join(' && ')
    : withoutDisplay(command);
}

export function screened(found: readonly Check[], project: ProjectFacts, warnings: Set<string>): Checks {
  const checks = new Map<string, Check>();
  const leftOut = new Map(found.filter(({ reason }) => reason).map((one) => [one.command, one]));
  for (const { command: written, line, isStated } of found.filter(({ reason }) => !reason)) {
    const command = fromTheTop(isStated ? straightened(written) : trimmed(straightened(written)), project.projectDir);
    const isElsewhere = !isStated && (ABSOLUTE_MOVE.test(command) || / (~|\/Users|\/home)\//.test(command));
    const objection =
      objectionTo(command, project) ??
      (isElsewhere ? { reason: "it names a folder on its author's machine" } : undefined);
    const about = `${line ? `Line ${line}: ` : ''}\`${clip(command, 100)}\``;
    // A gate runs many times, on old code too, so even a Verify: line must not publish.
    const publishes = objection?.reason === PUBLISHES && (objection.through || irreversibleCommandIn(command));
    if (objection && (!isStated || publishes)) {
      leftOut.set(command, { command, line, reason: explained(objection) });
      warnings.add(`${about} is not used as a check, because ${explained(objection)}.`);
      continue;
    }
    if (objection && objection.reason !== HIDES_EXIT_CODE)
      warnings.add(`${about} is used as a check, but may never pass: ${explained(objection)}.`);
    if (!checks.has(command)) checks.set(command, { command, line });
  }
  return { checks: [...checks.values()], leftOut: [...leftOut.values()].filter(({ command }) => !checks.has(command)) };
}

// What a gate is, and what its text tells.
import { basename } from 'node:path';
import { testCommands } from '../ecosystems/registry.js';
import type { Script } from '../engine/turn/script.js';
import { gateLine, parseGateScript, plainCommand } from '../job/gate-script.js';
import type { Phase } from '../job/job.js';
import { PLAN_CHECKS } from '../job/journal/events.js';
import { readTextIfPresent } from '../system/files.js';
import { hashOf } from '../system/text.js';

export interface Gate {
  name: string;
  /** For people: "The gate of phase-1". */
  label: string;
  script: Script;
  checklist?: string;
  /** Where it runs, relative to the job's folder. */
  folder?: string;
}

export function gateOf({ name, gate, checklist }: Phase): Gate {
  return { name, label: `The gate of ${name}`, script: { file: gate }, checklist };
}

export function checksGate(commands: readonly string[]): Gate {
  const text = ['set -euo pipefail', ...commands.map(gateLine)].join('\n');
  return { name: PLAN_CHECKS, label: "The plan's own check", script: { text } };
}

export const textOf = ({ script }: Gate): string =>
  'file' in script ? (readTextIfPresent(script.file) ?? '') : script.text;
export const commandsOf = (gate: Gate): string[] => parseGateScript(textOf(gate)).commands;
/** The same for gates that run the same. */
export const gateKey = (gate: Gate): string => hashOf(unitsOf(gate).join('\n'));

export function namesFile(gate: Gate, path: string): boolean {
  return commandsOf(gate).some((command) => command.includes(basename(path).replace(/\.rs$/, '')));
}

/** Whether it runs nothing but the project's general test command, which may pass with no work done. */
export async function isGeneral({ job }: { job: { root: string } }, gate: Gate): Promise<boolean> {
  const general = (await testCommands(job.root)).map((command) => unitsOf(checksGate([command]))[0]);
  return commandsOf(gate).length > 0 && commandsOf(gate).every((command) => general.includes(usualSpelling(command)));
}

/** Whether scaffold chose it, for a phase whose plan states no check. A check that the plan states is never excused. */
export const isProjectsOwn = (gate: Gate): boolean => /^# The plan states no check for this phase/m.test(textOf(gate));

/** A gate with a `!` wants a command to fail. */
export const wantsFailure = (gate: Gate): boolean => commandsOf(gate).some((command) => /(^|\s)! /.test(command));

/** Only for test commands. To `test` or `grep`, a `-s` or a `-v` means something else. */
export const usualSpelling = (command: string): string =>
  /^(npm|pnpm|yarn|bun|python3?|pytest|uv|poetry|go|cargo|mvn|make) [^|]*$/.test(command)
    ? plainCommand(command)
    : command;

/** The commands of a gate that can each be credited to another gate, or else the whole gate as one. */
export function unitsOf(gate: Gate): string[] {
  const { units, code } = parseGateScript(textOf(gate));
  // A script that looks at where it is, or at which phase it is in, may mean something else in another.
  const placeBound = /\$0|BASH_SOURCE|RALPHSS_(PHASE|CHECKLIST)/;
  const body = code.filter((line) => !line.includes('RALPHSS_WORKDIR'));
  const whole = `${body.some((line) => placeBound.test(line)) ? JSON.stringify(gate.script) : ''}${body.join('\n')}`;
  return (units?.map(usualSpelling) ?? [whole]).map((unit) => (gate.folder ? `${gate.folder}: ${unit}` : unit));
}

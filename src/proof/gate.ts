// Defines a gate, and reads facts from a gate's script.
import { basename } from 'node:path';
import { testCommands } from '../ecosystems/registry.js';
import type { Script } from '../engine/turn/script.js';
import { gateLine, NO_STATED_CHECK, parseGateScript, plainCommand } from '../job/gate-script.js';
import type { Phase } from '../job/job.js';
import { PLAN_CHECKS } from '../job/journal/events.js';
import { readTextIfPresent } from '../system/files.js';
import { hashOf } from '../system/text.js';

export interface Gate {
  name: string;
  /** The name shown to people, as in "The gate of phase-1". */
  label: string;
  script: Script;
  checklist?: string;
  /** The folder in which the gate runs, relative to the job's folder. */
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
/** Gates that run the same commands have the same key. */
export const gateKey = (gate: Gate): string => hashOf(unitsOf(gate).join('\n'));

export function namesFile(gate: Gate, path: string): boolean {
  return commandsOf(gate).some((command) => command.includes(basename(path).replace(/\.rs$/, '')));
}

/** Whether the gate runs only the project's general test command, which may pass with no work done. */
export async function isGeneral({ job }: { job: { root: string } }, gate: Gate): Promise<boolean> {
  const general = (await testCommands(job.root)).map((command) => unitsOf(checksGate([command]))[0]);
  return commandsOf(gate).length > 0 && commandsOf(gate).every((command) => general.includes(usualSpelling(command)));
}

/** Whether ralphss chose the gate because the plan states no check. Only such a gate may excuse old failures. */
export const isProjectsOwn = (gate: Gate): boolean => NO_STATED_CHECK.test(textOf(gate));

/** A gate with a `!` wants a command to fail. */
export const wantsFailure = (gate: Gate): boolean => commandsOf(gate).some((command) => /(^|\s)! /.test(command));

/** Normalises test commands only, because flags such as `-s` and `-v` change the meaning of `test` or `grep`. */
export const usualSpelling = (command: string): string =>
  /^(npm|pnpm|yarn|bun|python3?|pytest|uv|poetry|go|cargo|mvn|make) [^|]*$/.test(command)
    ? plainCommand(command)
    : command;

/** Splits a gate into commands whose results other gates can reuse. A gate that cannot be split is one unit. */
export function unitsOf(gate: Gate): string[] {
  const { units, code } = parseGateScript(textOf(gate));
  // A script that reads its path or its phase may behave differently in another gate, so its result is not shared.
  const placeBound = /\$0|BASH_SOURCE|RALPHSS_(PHASE|CHECKLIST)/;
  const body = code.filter((line) => !line.includes('RALPHSS_WORKDIR'));
  const whole = `${body.some((line) => placeBound.test(line)) ? JSON.stringify(gate.script) : ''}${body.join('\n')}`;
  return (units?.map(usualSpelling) ?? [whole]).map((unit) => (gate.folder ? `${gate.folder}: ${unit}` : unit));
}

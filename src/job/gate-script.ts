import { readTextIfPresent } from '../system/files.js';

/** Lines that only prepare the shell or print text, and so prove nothing. */
const PREAMBLE = /^(set [-+]\w+( \w+)?|cd [^&|;]*|(echo|printf)\b[^&|;<>`(]*|true|:|exit 0)$/;

const STRICT_MODE = 'set -euo pipefail';
/** Bash 3.2, which macOS ships, goes on after a failing `[[ ]]` or `(( ))` in spite of `set -e`. */
const STOP_IF_FAILED = 'case $? in 0) ;; *) exit 1 ;; esac # for bash 3.2';
/** The part of the `verify.sh` template that acts only when a person starts the gate, so it is no part of the check. */
const WHEN_RUN_BY_HAND = `if [ -z "\${RALPHSS_WORKDIR:-}" ] && top=$(git -C "$OLDPWD" rev-parse --show-toplevel 2>/dev/null) &&
  git worktree list --porcelain 2>/dev/null | grep -xF "worktree $top" >/dev/null; then
  cd "$top/$(git rev-parse --show-prefix)"
fi`;
/** The comment in a gate that ralphss chose. Only such a gate may excuse the tests that failed before the job. */
export const NO_STATED_CHECK: RegExp = /^# The plan states no check for this phase.*\n?/m;
const NOT_SELF_CONTAINED =
  /^(\(|\w+=\S*|.*[\\{|&])$|^(cd|pushd|export|source|\.|set|trap|exit|exec|if|for|while|until|case|!)( |$)|^[^(].*(&&|\|\||;)|<<|\$/;

export interface GateScript {
  /** The script's lines, without comments and blank lines. */
  code: string[];
  /** The lines that can fail. None means that the phase has no check. */
  commands: string[];
  /**
   * The commands, if each is independent and all must pass. Only then can a command's result be reused for another
   * gate.
   */
  units?: string[];
}

export function parseGateScript(text: string): GateScript {
  const code = text
    .replaceAll('\r\n', '\n')
    .replace(WHEN_RUN_BY_HAND, '')
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#') && line !== STOP_IF_FAILED);
  const body = code.filter((line) => line !== STRICT_MODE && !line.startsWith('cd "${RALPHSS_WORKDIR'));
  // A line with a byte that is not UTF-8 is no longer itself as text, so only the file can run it.
  const isPlainList =
    code.includes(STRICT_MODE) &&
    !code.join().includes('\ufffd') &&
    !body.some((line) => NOT_SELF_CONTAINED.test(line));
  return { code, commands: body.filter((line) => !PREAMBLE.test(line)), units: isPlainList ? body : undefined };
}

/** One command as it stands in a gate, where its failure must end the gate. */
export function gateLine(command: string): string {
  const line = enclosed(command);
  return /^(\[\[|\(\()/.test(command) ? `${line}\n${STOP_IF_FAILED}` : line;
}

/** `set -e` ignores a failure inside `a && b` or after `!`, and a `cd` would carry on into the next line. */
function enclosed(command: string): string {
  if (/\n|(^|\s)#|\\$/.test(command)) return `(\n${command}\n\n)`.replace(/(?<!\\)\n\n\)$/, '\n)');
  if (/^(test |\[).*(&&|\|\|)/.test(command)) return `# shellcheck disable=SC2235\n( ${command} )`;
  return /&&|\|\||;|^(!|cd\b|exit\b|exec\b)/.test(command) ? `( ${command} )` : command;
}

export function readGateScript(path: string): GateScript {
  return parseGateScript(readTextIfPresent(path) ?? '');
}

/** One spelling for the usual ways to type a project's test command. */
export const plainCommand = (command: string): string =>
  command
    .replace(/ (-[sqv]|--silent|--quiet|--verbose|--|2>&1)(?= |$)/g, '')
    .replace(/^python3? -m pytest$/, 'pytest')
    .replace(/^(npm|pnpm|yarn) run test$/, '$1 test');

/** Lines whose failure `set -e` lets pass. The last line is safe, since its status is the script's. */
export function linesWithIgnoredFailure({ code }: GateScript): string[] {
  return code
    .slice(0, -1)
    .filter(
      (line, index) => /^(! |(?!if |while |elif |until )[^("']+ && )[^|]*$/.test(line) && code[index - 1] !== '(',
    );
}

/**
 * Whether a gate names the project's path. Such a gate tests the code in `top`, even when it is started in a worktree.
 */
export function findsProjectByPath(text: string, top: string): boolean {
  return (
    text.includes(`${top}/`) ||
    text.includes(`cd ${top}`) ||
    /^\s*cd (?!.*RALPHSS_WORKDIR).*(\$0|BASH_SOURCE)/m.test(text)
  );
}

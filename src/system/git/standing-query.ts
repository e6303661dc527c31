import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Git } from './git.js';

/** No record of git's `-z` output is empty, so two NULs in a row end an answer. */
const SCRIPT = String.raw`while read -r _; do git "$@" </dev/null 2>/dev/null; printf '\0\0%03d' "$?"; done`;
const ENDING = /\0\0(\d{3})$/;

/** A git command that is run between every two turns. A small shell starts it in a fraction of the time that Node takes. */
export class StandingQuery {
  private shell: ChildProcessWithoutNullStreams | undefined;
  private chunks: Buffer[] = [];
  private answer: ((output: string | undefined) => void) | undefined;

  constructor(
    private readonly git: Git,
    readonly args: readonly string[],
  ) {}

  /** One at a time. */
  async ask(): Promise<string> {
    this.shell ??= this.open();
    this.shell.stdin.write('\n');
    const output = await new Promise<string | undefined>((resolve) => {
      this.answer = resolve;
    });
    // Asked in the usual way, a failure comes with git's words.
    return output ?? this.git.ask(this.args);
  }

  close(): void {
    this.shell?.stdin.end();
    this.shell = undefined;
  }

  private open(): ChildProcessWithoutNullStreams {
    const shell = this.git.start(['-c', SCRIPT, 'sh', ...this.args], 'sh');
    let tail = '';
    shell.stdout.on('data', (chunk: Buffer) => {
      this.chunks.push(chunk);
      tail = (tail + chunk.subarray(-5).toString('latin1')).slice(-5);
      const exitCode = ENDING.exec(tail)?.[1];
      if (!exitCode) return;
      const output = Buffer.concat(this.chunks.splice(0)).subarray(0, -5).toString();
      this.answer?.(exitCode === '000' ? output : undefined);
    });
    const end = (): void => {
      if (this.shell !== shell) return;
      [this.shell, this.chunks] = [undefined, []];
      this.answer?.(undefined);
    };
    return shell.on('error', end).on('close', end);
  }
}

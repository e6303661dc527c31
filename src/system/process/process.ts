import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { startTimer } from '../clock.js';
import { ProcessFamily } from './process-family.js';
import { identify, type ProcessId, processTable } from './process-table.js';

/** Every child process gets this id in its environment, so that a child that outlives a crash can be found. */
export const OWN_MARK: string = randomUUID();

const FULL_PIPE_BYTES = 2 ** 13;
const INTERRUPT_MS = 2000;
const DRAIN_MS = 250;
const TRACE_EVERY_MS = 2000;

/** Returns the arguments to put before a command, such as a sandbox. The command must be able to write `ownPaths`. */
export type Launcher = (ownPaths: readonly string[]) => Promise<{ prefix: string[]; cleanUp?(): void }>;

export interface ProcessOptions {
  launcher?: Launcher;
  ownPaths?: readonly string[];
  command: string;
  args: readonly string[];
  cwd: string;
  /** Added to the environment of ralphss. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Written to stdin, which is then closed. With neither `input` nor `onStdin`, the program has no stdin. */
  input?: string;
  /** Replaces `input` for a program that keeps reading stdin while it answers. */
  onStdin?(stdin: Writable): void;
  signal?: AbortSignal;
  /** The program first gets SIGINT and a moment to print its totals, before the usual SIGTERM. */
  isInterruptedFirst?: boolean;
  timeoutMs?: number;
  onOutput?(chunk: Buffer, stream: 'stdout' | 'stderr'): void;
  onSpawn?(child: ProcessId): void;
}

export interface ProcessResult {
  /** Missing when a signal ended the process, or when the process never started. */
  exitCode?: number;
  signal?: string;
  startError?: string;
  timedOut: boolean;
}

const liveFamilies = new Set<ProcessFamily>();
let spawned = 0;

function killLiveFamilies(): void {
  for (const family of liveFamilies) family.kill();
}

/** Runs a program to its end without buffering its output, and then ends any descendants that are left. */
export async function runProcess({ launcher, ownPaths = [], ...options }: ProcessOptions): Promise<ProcessResult> {
  if (!launcher) return supervise(options);
  const { prefix, cleanUp } = await launcher(ownPaths);
  const [command = '', ...args] = [...prefix, options.command, ...options.args];
  return supervise({ ...options, command, args }).finally(cleanUp);
}

async function supervise(options: ProcessOptions): Promise<ProcessResult> {
  const { signal, input } = options;
  if (signal?.aborted) return { signal: 'SIGTERM', timedOut: false };
  const mark = `${OWN_MARK}/${++spawned}/`;
  const family = new ProcessFamily({ mark, strangers: processTable.census() });
  const child = execa(options.command, options.args, {
    cwd: options.cwd,
    // The mark is appended, so that an outer ralphss still recognises these processes as its descendants.
    env: { ...options.env, RALPHSS_LINEAGE: `${process.env.RALPHSS_LINEAGE ?? ''}${mark}` },
    stdin: input === undefined && !options.onStdin ? 'ignore' : 'pipe',
    detached: process.platform !== 'win32',
    buffer: false,
    reject: false,
  });
  if (child.pid === undefined) return { startError: (await child).originalMessage ?? 'unknown', timedOut: false };

  const exited = once(child, 'exit');
  const id = identify(child.pid);
  family.addLeader(id);
  if (liveFamilies.add(family).size === 1) process.on('exit', killLiveFamilies);
  // A program may exit without reading its input.
  const stdin = child.stdin?.on('error', () => {});
  if (stdin && options.onStdin) options.onStdin(stdin);
  else stdin?.end(input);
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) => {
      options.onOutput?.(chunk, stream);
      // Used buffers are freed only when the JS heap is collected. This throwaway string triggers collections during a
      // flood of output that nothing parses. Without the string, about 40 MB pile up.
      if (chunk.length >= FULL_PIPE_BYTES) chunk.toString('latin1');
    });
  }

  let ending: Promise<number> | undefined;
  let timedOut = false;
  const end = (): void => {
    const isRunning = child.exitCode === null && child.signalCode === null;
    ending ??= isRunning && options.isInterruptedFirst ? interrupt() : family.end();
  };
  const interrupt = async (): Promise<number> => {
    // Descendants are recorded now, because they cannot be traced once their parent has exited.
    family.members();
    child.kill('SIGINT');
    await Promise.race([exited, sleep(INTERRUPT_MS, undefined, { ref: false })]);
    return family.end();
  };
  const deadline = startTimer(options.timeoutMs, () => {
    timedOut = true;
    end();
  });
  const tracing = setInterval(() => family.members(), TRACE_EVERY_MS);
  signal?.addEventListener('abort', end);
  try {
    options.onSpawn?.(id);
    await exited;
  } finally {
    clearTimeout(deadline);
    clearInterval(tracing);
    signal?.removeEventListener('abort', end);
    end();
    await ending;
    if (liveFamilies.delete(family) && liveFamilies.size === 0) process.off('exit', killLiveFamilies);
  }

  // A descendant that could not be traced may still hold the pipes open.
  const drain = setTimeout(() => {
    for (const stream of child.stdio) stream?.destroy();
  }, DRAIN_MS);
  await child;
  clearTimeout(drain);
  return { exitCode: child.exitCode ?? undefined, signal: child.signalCode ?? undefined, timedOut };
}

export interface Captured extends ProcessResult {
  stdout: string;
  stderr: string;
}

/** Runs a program whose output is small enough to keep. */
export async function capture(options: Omit<ProcessOptions, 'onOutput'>): Promise<Captured> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const result = await runProcess({ ...options, onOutput: (chunk, stream) => chunks[stream].push(chunk) });
  return {
    ...result,
    stdout: Buffer.concat(chunks.stdout).toString(),
    stderr: Buffer.concat(chunks.stderr).toString(),
  };
}

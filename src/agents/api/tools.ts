import { join, relative, resolve, sep } from 'node:path';
import { type ToolSet, tool } from 'ai';
import fs from 'fs-extra';
import { z } from 'zod';
import { ancestors, isInside } from '../../system/paths.js';
import { runProcess } from '../../system/process/process.js';
import { Tail } from '../../system/process/streams.js';
import { clip } from '../../system/text.js';
import type { AgentCall } from '../agent.js';
import { KEY_VARIABLES } from './keys.js';

const LONGEST_OUTPUT = 30_000;
const LINES_PER_READ = 1000;
const LARGEST_FILE_BYTES = 2 ** 23;
const COMMAND_TIMEOUT_MS = 10 * 60_000;

/** Resolves `path` through any links, and throws unless it is in the project, the job or the reference folder. */
function confined({ cwd, jobDir, referenceDir = cwd }: AgentCall, path: string): string {
  const wanted = resolve(cwd, path);
  const existing =
    [wanted, ...ancestors(wanted)].find((part) => fs.lstatSync(part, { throwIfNoEntry: false })) ?? wanted;
  const real = join(fs.realpathSync(existing), relative(existing, wanted));
  const home = [jobDir, cwd, referenceDir].find((dir) => real === dir || isInside(dir, real));
  if (!home) throw new Error(`${path} is outside the project.`);
  // Git's hooks and config name programs, which would run outside any sandbox.
  if (relative(home, real).toLowerCase().split(sep).includes('.git')) throw new Error(`${path} is git's own.`);
  return real;
}

function textAt(path: string): string {
  const stat = fs.statSync(path);
  if (stat.isDirectory()) return fs.readdirSync(path).join('\n');
  if (!stat.isFile() || stat.size > LARGEST_FILE_BYTES) throw new Error('That is not a text file of under 8 MB.');
  return fs.readFileSync(path, 'utf8');
}

async function command(call: AgentCall, [program = '', ...args]: string[]): Promise<string> {
  const tail = new Tail(LONGEST_OUTPUT);
  const { exitCode, startError, timedOut } = await runProcess({
    command: program,
    args,
    cwd: call.cwd,
    env: { ...call.env, ...Object.fromEntries(KEY_VARIABLES.map((name) => [name, undefined])) },
    launcher: call.launcher,
    signal: call.signal,
    timeoutMs: COMMAND_TIMEOUT_MS,
    onSpawn: call.onSpawn,
    onOutput(chunk) {
      tail.push(chunk);
      call.onActivity(true);
    },
  });
  return `${tail.text()}\n[${timedOut ? 'timed out' : (startError ?? `exit code ${exitCode}`)}]`;
}

export function codingTools(call: AgentCall): ToolSet {
  const reading = {
    read: tool({
      description: `Read up to ${LINES_PER_READ} lines of a file, starting at line "from"; or list a folder.`,
      inputSchema: z.object({ path: z.string(), from: z.number().optional() }),
      execute({ path, from = 1 }) {
        const lines = textAt(confined(call, path))
          .split('\n')
          .slice(Math.max(0, from - 1));
        const rest = lines.length > LINES_PER_READ ? `\n[more from line ${from + LINES_PER_READ}]` : '';
        return clip(lines.slice(0, LINES_PER_READ).join('\n'), 4 * LONGEST_OUTPUT) + rest;
      },
    }),
    search: tool({
      description: 'Find the lines that match an extended regular expression, in the project or under a path.',
      inputSchema: z.object({ pattern: z.string(), path: z.string().optional() }),
      execute: ({ pattern, path = '.' }) =>
        command(call, [
          'git',
          'grep',
          '--no-index',
          '--exclude-standard',
          '-nIE',
          '-e',
          pattern,
          '--',
          relative(call.cwd, confined(call, path)) || '.',
        ]),
    }),
  };
  if (call.access === 'read-only') return reading;
  return {
    ...reading,
    write: tool({
      description: 'Create or replace a file.',
      inputSchema: z.object({ path: z.string(), content: z.string() }),
      execute({ path, content }) {
        const real = confined(call, path);
        fs.outputFileSync(real, content);
        return 'Written.';
      },
    }),
    edit: tool({
      description: 'Replace the text "before", which must be in the file exactly once, with "after".',
      inputSchema: z.object({ path: z.string(), before: z.string().min(1), after: z.string() }),
      execute({ path, before, after }) {
        const real = confined(call, path);
        const parts = textAt(real).split(before);
        if (parts.length !== 2) throw new Error(`That text is there ${parts.length - 1} times, not once.`);
        if (parts.some((part) => part.includes('\ufffd'))) throw new Error('That file is not UTF-8; use the shell.');
        fs.writeFileSync(real, parts.join(after));
        return 'Edited.';
      },
    }),
    shell: tool({
      description: 'Run a bash command in the project, for ten minutes at most. Nothing that it starts outlives it.',
      inputSchema: z.object({ command: z.string() }),
      execute: (input) => command(call, ['bash', '-c', input.command]),
    }),
  };
}

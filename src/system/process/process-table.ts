import { execaSync } from 'execa';
import fs from 'fs-extra';

/** The system reuses pids, so a process is identified by its pid together with its start time. */
export interface ProcessId {
  pid: number;
  started: string;
}

export interface ProcessEntry extends ProcessId {
  parent: number;
  group: number;
  /** The process's group controls the terminal. */
  isForeground?: boolean;
}

/** Reads the live processes. Zombies count as gone. */
export interface ProcessTable {
  /** Returns every pid on systems where that is cheap, and an empty set elsewhere. */
  census(): ReadonlySet<number>;
  list(except?: ReadonlySet<number>): ProcessEntry[];
  find(pid: number): ProcessEntry | undefined;
  /** Returns the `pids` whose environment contains `mark`. */
  marked(pids: readonly number[], mark: string): number[];
}

function readProc(pid: number, file: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

const procTable: ProcessTable = {
  census: () => new Set(fs.readdirSync('/proc').map(Number).filter(Boolean)),
  list: (except) => [...procTable.census()].flatMap((pid) => (except?.has(pid) ? [] : (procTable.find(pid) ?? []))),
  find(pid) {
    const stat = readProc(pid, 'stat');
    // The name, in brackets, may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [state, parent, group] = fields;
    const started = fields[19];
    if (!started || state === 'Z' || state === 'X') return undefined;
    return { pid, parent: Number(parent), group: Number(group), started, isForeground: fields[5] === group };
  },
  marked: (pids, mark) => pids.filter((pid) => readProc(pid, 'environ').includes(mark)),
};

function ps(args: string[]): string[] {
  const { stdout } = execaSync('ps', args, { reject: false, env: { LC_ALL: 'C', TZ: 'UTC' } });
  return (stdout ?? '').split('\n');
}

function psEntries(selection: string[]): ProcessEntry[] {
  return ps([...selection, '-o', 'pid=,ppid=,pgid=,stat=,lstart=']).flatMap((line) => {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    if (!state || state.startsWith('Z')) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started: started.join(' '),
      isForeground: state.includes('+'),
    };
  });
}

/** Reads processes with `ps`, for macOS and other systems without /proc. */
export const psTable: ProcessTable = {
  census: () => new Set(),
  list: () => psEntries(['-A']),
  find: (pid) => psEntries(['-p', String(pid)])[0],
  marked(pids, mark) {
    const wanted = new Set(pids);
    return ps([process.platform === 'darwin' ? '-axEww' : 'axeww', '-o', 'pid=,command='])
      .filter((line) => line.includes(mark))
      .map((line) => Number.parseInt(line, 10))
      .filter((pid) => wanted.has(pid));
  },
};

/** Windows can only say whether a pid is in use. */
const pidOnlyTable: ProcessTable = {
  census: () => new Set(),
  list: () => [],
  find(pid) {
    try {
      process.kill(pid, 0);
      return { pid, parent: 0, group: 0, started: '' };
    } catch {
      return undefined;
    }
  },
  marked: () => [],
};

export const processTable: ProcessTable =
  process.platform === 'linux' ? procTable : process.platform === 'win32' ? pidOnlyTable : psTable;

export function identify(pid: number): ProcessId {
  return { pid, started: processTable.find(pid)?.started ?? '' };
}

export function isAlive({ pid, started }: ProcessId): boolean {
  return processTable.find(pid)?.started === started;
}

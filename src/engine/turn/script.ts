import fs from 'fs-extra';
import type { GateEnd } from '../../job/journal/events.js';
import { holdJobFiles } from '../../job/seal/job-files.js';
import { decode } from '../../system/encoding.js';
import { unlessMissing } from '../../system/files.js';
import { packagePath } from '../../system/paths.js';
import { type ProcessOptions, runProcess } from '../../system/process/process.js';
import { Tail } from '../../system/process/streams.js';
import { clip, formatDuration, lastLines, printable } from '../../system/text.js';
import type { StepContext } from '../context.js';
import { accountFor } from '../evidence/account.js';
import { noteExposed } from '../evidence/commits/exposure.js';
import type { FinishedStep } from '../evidence/guard/step.js';
import { historyOf } from '../evidence/own-branch.js';
import { launcherFor } from './confine.js';

export type Script = { file: string } | { text: string };

// `test -f x` and `grep -q` fail in silence, which would leave the agent guessing.
const NAME_THE_FAILURE = `trap 'ralphss_code=$?; case $- in *e*) [ "$BASH_COMMAND" = ". \\"\\$0\\"" ] || echo "failed with exit code $ralphss_code: $BASH_COMMAND" >&2;; esac' ERR`;

// Bash 3 can exit with 0 from a script that died, so under bash 3 a wrapper checks how the script ended.
const WATCH_OLD_BASH = 'case $BASH_VERSION in 3.*) exec "$BASH" "$1" "$0" "$2";; esac; shift 2';

function bashArguments(script: Script): string[] {
  const watched = (text: string, name: string): string[] => [
    `${WATCH_OLD_BASH}; ${text}`,
    name,
    packagePath('probes/old-bash.sh'),
    text,
  ];
  if ('text' in script) return watched(`${NAME_THE_FAILURE}\n${script.text}`, 'bash');
  const bytes = unlessMissing(() => fs.readFileSync(script.file)) ?? Buffer.alloc(0);
  // Bash itself can read neither CRLF, a byte order mark nor UTF-16.
  const isPlain = !bytes.includes('\r') && !bytes.includes(0) && !bytes.toString().startsWith('\uFEFF');
  const text = isPlain ? '. "$0"' : decode(bytes);
  // Decoding would replace bytes that are not UTF-8, and so change what the gate searches for.
  const body = text.includes('\ufffd')
    ? `eval "$(LC_ALL=C tr -d '\\r' < "$0")"`
    : text.replace(/\$\{BASH_SOURCE(\[0\])?\}|\$BASH_SOURCE\b/g, '$${0}');
  return watched(`${NAME_THE_FAILURE}; ${body}`, script.file);
}

export type ScriptResult = Pick<GateEnd, 'passed' | 'exitCode' | 'timedOut' | 'tail'>;

/** Runs a check with no stdin, and keeps the end of its output. */
export async function runScript(
  script: Script,
  options: Omit<ProcessOptions, 'command' | 'args'>,
): Promise<ScriptResult> {
  const tail = new Tail(2 ** 15);
  const { exitCode, timedOut, startError } = await runProcess({
    ...options,
    command: 'bash',
    args: ['-c', ...bashArguments(script)],
    onOutput(chunk, stream) {
      tail.push(chunk);
      options.onOutput?.(chunk, stream);
    },
  });
  const lines = lastLines(printable(startError ?? tail.text()), 80).split('\n');
  const passed = exitCode === 0 && !timedOut && !options.signal?.aborted;
  return { passed, exitCode, timedOut, tail: lines.map((line) => clip(line, 400)).join('\n') };
}

export interface ScriptRequest
  extends Pick<FinishedStep, 'label' | 'owner'>,
    Pick<ProcessOptions, 'launcher' | 'timeoutMs' | 'onOutput'> {
  script: Script;
}

type Watched<Result> = Pick<FinishedStep, 'before' | 'after' | 'history'> & { result: Result };

/** Runs a script between two checkpoints, confined and under the gate's time limit unless the request says otherwise. */
export function runInWorkspace(
  run: StepContext,
  { script, label, owner, ...options }: ScriptRequest,
): Promise<Watched<ScriptResult>> {
  return watchingWorkspace(run, { label, owner }, () =>
    runScript(script, {
      cwd: run.workspace.dir,
      launcher: launcherFor(run),
      signal: run.signal,
      timeoutMs: run.settings.gateTimeout,
      onSpawn: (child) => run.lock.recordChild(child),
      env: { ...run.workspace.variables, ...run.environment({}) },
      ...options,
    }),
  );
}

/** Runs work that may write to the workspace, and then puts back whatever the work destroyed. */
export async function watchingWorkspace<Result>(
  run: StepContext,
  { label, owner }: Pick<FinishedStep, 'label' | 'owner'>,
  work: () => Promise<Result>,
): Promise<Watched<Result>> {
  const { workspace, recorder } = run;
  const before = await workspace.current();
  const restoreJob = holdJobFiles(run.job);
  return workspace.during(owner, async () => {
    const result = await work();
    recorder.restoreJournal();
    const hasDeletedJob = restoreJob();
    if (hasDeletedJob)
      recorder.report('A check or a hook deleted the job. It is restored, without its earlier raw logs.');
    return workspace.alone(async () => {
      const found = await workspace.checkpoint(owner);
      const history = await historyOf(workspace, before, found);
      const step = { label, owner, before, after: found, history, hasDeletedJob };
      const { after } = await accountFor(run, step);
      await noteExposed(run, step);
      return { result, before, after, history };
    });
  });
}

export function describeFailure(
  { timedOut, exitCode }: Pick<ScriptResult, 'timedOut' | 'exitCode'>,
  timeoutMs: number,
): string {
  return timedOut ? `timed out after ${formatDuration(timeoutMs)}` : `failed with exit code ${exitCode ?? 'none'}`;
}

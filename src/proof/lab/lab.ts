// The lab runs any command on any commit, never in the user's checkout. It caches the results, and records each run.

import { join } from 'node:path';
import fs from 'fs-extra';
import pLimit, { type LimitFunction } from 'p-limit';
import type { StepContext } from '../../engine/context.js';
import type { Workspace } from '../../engine/evidence/workspace.js';
import { watchingWorkspace } from '../../engine/turn/script.js';
import type { GateEnd } from '../../job/journal/events.js';
import { experimentLog, gateLog } from '../../job/layout.js';
import { labDirOf, throwAwayDirOf } from '../../job/private-dir.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { idOf } from '../../system/git/branches.js';
import type { Repository } from '../../system/git/repository.js';
import { hashOf } from '../../system/text.js';
import { type Gate, gateKey, unitsOf } from '../gate.js';
import { LabCheckout, type LabContent, type Preparation } from './lab-checkout.js';
import type { Project } from './projects.js';
import { runCommands } from './run-commands.js';
import { type TestRun, testRunOf } from './test-run.js';

interface Occasion {
  /** A gate that has a `project` is that project's test command, which the lab may split into its steps. */
  gate: Gate & { project?: Project };
  /** Makes the run the gate's official result. */
  purpose?: GateEnd['purpose'];
  /** Describes a run that is only an experiment, as in "without the work". */
  what?: string;
  /** Where the output goes of a run that is not recorded at all. */
  privateLog?: string;
}

export interface LabRequest extends LabContent, Occasion {
  /** A failure that decides a verdict is run twice. The second attempt is cached separately. */
  isRepeat?: boolean;
  /** Runs the gate even if its result is cached. */
  isFresh?: boolean;
  /** A folder to copy over the checkout. The run is not cached, and the copied files are removed afterwards. */
  extraFiles?: string;
}

export class Lab {
  /** Test commands that failed before the work. Their steps run one by one, so that one failure hides no other. */
  readonly splitSuites = new Set<string>();
  preparation: Preparation = { commands: [], generation: 0 };
  /** Commands wait for each other, since they would fight over ports and databases, unless the user allows more. */
  readonly inTurn: LimitFunction;
  private readonly cache = new Map<string, { result: TestRun; isFromNothing: boolean }>();
  private readonly projectsByTree = new Map<string, Project[]>();
  private readonly trees = new Map<string, string>();
  /** Has a checkout for each command that may run at one time. */
  private opening: Promise<LabCheckout[]> | undefined;
  /** The commit whose code the last command ran. */
  private lastCommit: string | undefined;
  private logCount = 0;

  constructor(
    private readonly usersCheckout: Pick<Workspace, 'repository' | 'dir' | 'top'>,
    { overlapGates, parallel }: Pick<Settings, 'overlapGates' | 'parallel'>,
  ) {
    this.inTurn = pLimit(overlapGates ? Math.max(1, parallel) : 1);
  }

  /** The top of the user's checkout. */
  get original(): string {
    return this.usersCheckout.top;
  }

  /**
   * Call this before the first turn, so that the lab copies the packages before an agent can edit them. Resolves to the
   * checkout in which a command runs when no other is running.
   */
  async open(context: StepContext): Promise<LabCheckout> {
    return (await this.checkouts(context))[0] as LabCheckout;
  }

  /** An unfinished job keeps its package copies, because an agent may edit the originals before the next run. */
  async close(job: { dir: string }, isSettled: boolean): Promise<void> {
    const checkouts = (await this.opening?.catch(() => undefined)) ?? [];
    await fs.remove(throwAwayDirOf(job));
    if (isSettled || checkouts[0]?.copies.isEmpty) await fs.remove(labDirOf(job));
    else await checkouts[0]?.copies.close();
  }

  projectsAt(context: StepContext, commit: string): Promise<Project[]> {
    return this.inCheckout(context, async (checkout) => {
      const tree = await this.treeOf(context, commit);
      if (!this.projectsByTree.has(tree)) {
        await checkout.load(context, { commit }, this.preparation.installed);
        this.projectsByTree.set(tree, checkout.projects);
      }
      return this.projectsByTree.get(tree) ?? [];
    });
  }

  run(context: StepContext, request: LabRequest): Promise<TestRun> {
    const { gate, commit, overlay = [], isRepeat = false, isFresh, isFromNothing, extraFiles } = request;
    return this.inCheckout(context, async (checkout) => {
      const { preparation } = this;
      const tree = await this.treeOf(context, commit);
      const files = hashOf(JSON.stringify([tree, [...overlay], preparation, context.settings.setup]));
      const slot = `${files} ${isRepeat} ${this.isSplit(gate)}`;
      const known = isFresh || extraFiles ? undefined : this.cached(slot, request);
      if (known) return recordReuse(context, request, known);

      const result = await this.recorded(context, request, async (log) => {
        if (checkout.ready !== files || isRepeat || isFresh || (isFromNothing && !checkout.isFromNothing)) {
          await checkout.load(context, request, preparation.installed);
          if (!request.overlay?.size) this.projectsByTree.set(tree, checkout.projects);
          const failure = await checkout.prepare(context, preparation, log);
          if (failure) return failure;
        }
        if (extraFiles) fs.copySync(extraFiles, checkout.dir, { filter: (path) => !/[\\/]\.git$/.test(path) });
        const run = await runCommands(context, gate, checkout, { log, steps: this.stepsOf(gate, checkout.projects) });
        const rewritten = await checkout.rewritten();
        checkout.ready = rewritten.length === 0 ? files : undefined;
        return { ...run, rewritten };
      });
      this.lastCommit = commit;
      const keys = [gateKey(gate), ...(result.isGreen ? unitsOf(gate).map((unit) => `passed ${unit}`) : [])];
      if (extraFiles) await checkout.load(context, { commit, isFromNothing: true }, preparation.installed);
      else for (const key of keys) this.cache.set(`${slot} ${key}`, { result, isFromNothing: checkout.isFromNothing });
      return result;
    });
  }

  /** Runs a request a second time, to see whether its failure is steady. */
  repeat(context: StepContext, { what, ...request }: LabRequest): Promise<TestRun> {
    return this.run(context, { ...request, isRepeat: true, what: what ? `${what}, once more` : 'once more' });
  }

  /** Runs a gate where the agent works, with whatever is uncommitted there. */
  runInWorkTree(context: StepContext, occasion: Occasion): Promise<TestRun> {
    const { gate } = occasion;
    const place = { top: context.workspace.top, dir: context.workspace.dir, original: this.original };
    const execute = async (log: string): Promise<TestRun> => {
      const steps = this.isSplit(gate) ? gate.project?.steps : undefined;
      const work = (): Promise<TestRun> => runCommands(context, gate, place, { log, steps });
      return (await watchingWorkspace(context, { label: gate.label, owner: 'by-product' }, work)).result;
    };
    return this.inTurn(() => this.recorded(context, occasion, execute));
  }

  /** Whether the last command ran that commit's code, and so left any database in the state that the code expects. */
  async hasEndedOn(context: StepContext, commit: string | undefined): Promise<boolean> {
    return (await this.treeOf(context, commit)) === (await this.treeOf(context, this.lastCommit));
  }

  /** Whether that commit's packages can be installed on this machine. */
  canInstall(context: StepContext, commit: string | undefined): Promise<boolean> {
    return this.inCheckout(context, async (checkout) => {
      await checkout.load(context, { commit }, this.preparation.installed);
      // No experiment has used this generation, so every package is installed again.
      return !(await checkout.install(context, Date.now(), experimentLog(this.logCount, 'install')));
    });
  }

  private checkouts({ job, state, recorder }: StepContext): Promise<LabCheckout[]> {
    this.opening ??= (async () => {
      fs.ensureDirSync(labDirOf(job), 0o700);
      const { repository, dir } = this.usersCheckout;
      const checkouts = Array.from(
        { length: this.inTurn.concurrency },
        (_, at) => new LabCheckout(join(fs.realpathSync(labDirOf(job)), `${at}`), repository as Repository, dir),
      );
      const slow = setTimeout(() => recorder.notice('info', 'Copying your packages for the proof…'), 1000);
      const [first, ...others] = checkouts as [LabCheckout, ...LabCheckout[]];
      await first
        .open()
        .then(() => Promise.all(others.map((checkout) => checkout.open(first))))
        .finally(() => clearTimeout(slow));
      const generation = Number(first.copies.declared.generation ?? 0);
      this.preparation = { commands: state.proofs.labCommands, generation };
      return checkouts;
    })();
    return this.opening;
  }

  private inCheckout<Result>(context: StepContext, use: (checkout: LabCheckout) => Promise<Result>): Promise<Result> {
    return this.inTurn(async () => {
      const checkout = (await this.checkouts(context)).find(({ isBusy }) => !isBusy) as LabCheckout;
      checkout.isBusy = true;
      return use(checkout).finally(() => {
        checkout.isBusy = false;
      });
    });
  }

  private isSplit(gate: Occasion['gate']): boolean {
    return !!gate.project && this.splitSuites.has(gateKey(gate));
  }

  /** The steps come from the files that are checked out, since the work may have changed the test script. */
  private stepsOf(gate: Occasion['gate'], projects: readonly Project[]): string[] | undefined {
    const isSame = ({ folder, test }: Project): boolean =>
      folder === gate.project?.folder && test === gate.project.test;
    return this.isSplit(gate) ? projects.find(isSame)?.steps : undefined;
  }

  private async treeOf({ workspace }: StepContext, commit = ''): Promise<string> {
    if (commit && !this.trees.has(commit))
      this.trees.set(commit, (await idOf(workspace.repository as Repository, `${commit}^{tree}`)) ?? commit);
    return this.trees.get(commit) ?? '';
  }

  /** A gate need not run if each of its commands has already passed on those files, even as part of other gates. */
  private cached(slot: string, { gate, isFromNothing }: LabRequest): TestRun | undefined {
    const lookUp = (key: string): TestRun | undefined => {
      const known = this.cache.get(`${slot} ${key}`);
      return known?.isFromNothing || !isFromNothing ? known?.result : undefined;
    };
    const whole = lookUp(gateKey(gate));
    const parts = [...new Set(unitsOf(gate).map((unit) => lookUp(`passed ${unit}`)))];
    if (whole || !parts[0] || parts.includes(undefined)) return whole;
    const steps = parts.flatMap((part) => part?.steps ?? []);
    return { ...testRunOf(steps, parts[0].log), rewritten: parts[0].rewritten };
  }

  private async recorded(
    { state, recorder, signal, clock }: StepContext,
    { gate: { name: gate, label }, what, purpose, privateLog }: Occasion,
    execute: (log: string) => Promise<TestRun>,
  ): Promise<TestRun> {
    if (purpose) recorder.emit({ type: 'gate-start', gate, purpose });
    // The journal counts an experiment when it ends, so experiments that overlap are counted here.
    if (what) this.logCount = Math.max(this.logCount, state.experimentCount) + 1;
    const log = privateLog ?? (purpose ? gateLog(state.gateCount, gate) : experimentLog(this.logCount, gate));
    const began = clock.now();
    const result = await execute(log);
    // A command that was interrupted has shown nothing, so the whole proof is given up.
    if (signal.aborted) throw new Error('The proof was interrupted.');
    const { isGreen: passed, counts } = result;
    const durationMs = clock.now() - began;
    if (purpose) recorder.emit({ type: 'gate-end', gate, purpose, durationMs, ...endOf(result) });
    if (what) recorder.emit({ type: 'experiment', gate, label, what, passed, durationMs, counts, log });
    return result;
  }
}

function endOf(result: TestRun): Omit<GateEnd, 'gate' | 'purpose' | 'durationMs'> {
  const { isGreen: passed, exitCode, timedOut, log, tail, counts } = result;
  return { passed, exitCode, timedOut, log, tail, counts };
}

/** Records a cached result if the journal would otherwise show an outdated result for the gate. */
function recordReuse({ state, recorder }: StepContext, { gate, purpose }: Occasion, result: TestRun): TestRun {
  const last = state.gates.get(gate.name);
  const isOutdated = !(last?.passed && result.isGreen) && (last?.log !== result.log || result.timedOut);
  if (purpose && purpose !== 'baseline' && isOutdated)
    recorder.emit({ type: 'gate-end', gate: gate.name, purpose, durationMs: 0, reused: true, ...endOf(result) });
  return result;
}

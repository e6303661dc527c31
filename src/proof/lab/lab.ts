// The lab runs any command on any commit, one at a time and never in the user's checkout. It caches the results.

import { posix } from 'node:path';
import fs from 'fs-extra';
import pLimit from 'p-limit';
import { packageCaches } from '../../agents/clis/package-caches.js';
import type { Workspace } from '../../engine/evidence/workspace.js';
import type { Reporter } from '../../job/journal/recorder.js';
import type { JobState } from '../../job/journal/state.js';
import { experimentLog } from '../../job/layout.js';
import { labDirOf, throwAwayDirOf } from '../../job/private-dir.js';
import type { Settings } from '../../job/settings/setting-table.js';
import { idOf } from '../../system/git/branches.js';
import type { Repository } from '../../system/git/repository.js';
import { posixRelative } from '../../system/paths.js';
import { clip, hashOf, oneLine } from '../../system/text.js';
import { checksGate, type Gate, gateKey } from '../gate.js';
import { RunCache } from './cache.js';
import { LabCheckout, type LabContent } from './lab-checkout.js';
import type { Project } from './projects.js';
import { type Occasion, recorded, recordReuse } from './record.js';
import { type CommandContext, runCommands } from './run-commands.js';
import type { TestRun } from './test-run.js';

export interface LabContext extends CommandContext {
  settings: CommandContext['settings'] & Pick<Settings, 'setup'>;
  workspace: Workspace;
  state: JobState;
  recorder: Reporter;
}

export interface LabRequest extends LabContent {
  gate: Gate;
  occasion: Occasion;
  /** A failure that decides a verdict is run twice. Each attempt is cached separately. */
  attempt?: 1 | 2;
  /** Runs the gate even if its result is cached. */
  isFresh?: boolean;
  /** Runs the steps of a project's test command one by one. */
  isSplit?: boolean;
  /** A folder to copy over the checkout. The run is not cached, and the copied files are removed afterwards. */
  extraFiles?: string;
}

/** The extra steps that the lab needs to make the project work in a fresh checkout. */
export interface Preparation {
  /** Commands that run before each gate, such as the build that writes `dist/`. */
  commands: string[];
  /** Increases each time that the packages had to be installed again. */
  generation: number;
}

export class Lab {
  /** Test commands that failed before the work. Their steps run one by one, so that one failure hides no other. */
  readonly splitSuites = new Set<string>();
  preparation: Preparation = { commands: [], generation: 0 };
  /** Two commands at once would fight over ports and databases. */
  readonly oneAtATime = pLimit(1);
  private readonly cache = new RunCache();
  private readonly projectsByTree = new Map<string, Project[]>();
  private readonly trees = new Map<string, string | undefined>();
  private opening: Promise<LabCheckout> | undefined;
  /** Identifies the files in the checkout, as long as the next command can use them without a new preparation. */
  private ready: string | undefined;
  /** The commit whose code the last command ran. */
  private lastCommit: string | undefined;

  constructor(private readonly usersCheckout: Pick<Workspace, 'repository' | 'dir' | 'top'>) {}

  /** The top of the user's checkout. */
  get original(): string {
    return this.usersCheckout.top;
  }

  /** Call this before the first turn, so that the lab copies the packages before an agent can edit them. */
  open({ job, state, recorder }: LabContext): Promise<LabCheckout> {
    this.opening ??= (async () => {
      fs.ensureDirSync(labDirOf(job), 0o700);
      const { repository, dir } = this.usersCheckout;
      const checkout = new LabCheckout(fs.realpathSync(labDirOf(job)), repository as Repository, dir);
      const slow = setTimeout(() => recorder.notice('info', 'Copying your packages for the proof…'), 1000);
      await checkout.open().finally(() => clearTimeout(slow));
      this.preparation = {
        commands: state.proofs.labCommands,
        generation: Number(checkout.copies.declared.generation ?? 0),
      };
      return checkout;
    })();
    return this.opening;
  }

  /** An unfinished job keeps its package copies, because an agent may edit the originals before the next run. */
  async close(job: { dir: string }, isSettled: boolean): Promise<void> {
    const checkout = await this.opening?.catch(() => undefined);
    await fs.remove(throwAwayDirOf(job));
    if (isSettled || checkout?.copies.isEmpty) await fs.remove(labDirOf(job));
    else await checkout?.copies.close();
  }

  projectsAt(context: LabContext, commit: string | undefined): Promise<Project[]> {
    return this.oneAtATime(async () => {
      const tree = await this.treeOf(context, { commit });
      if (!this.projectsByTree.has(tree)) await this.load(context, { commit }, tree);
      return this.projectsByTree.get(tree) ?? [];
    });
  }

  run(context: LabContext, request: LabRequest): Promise<TestRun> {
    const { gate, occasion, attempt = 1, isSplit, isFresh, extraFiles } = request;
    return this.oneAtATime(async () => {
      const checkout = await this.open(context);
      const tree = await this.treeOf(context, request);
      const files = hashOf(JSON.stringify([tree, this.preparation, context.settings.setup]));
      const slot = JSON.stringify([files, attempt, isSplit]);
      const known = isFresh || extraFiles ? undefined : this.cache.find(slot, gate, request.isFromNothing);
      if (known) return recordReuse(context, gate, occasion, known);

      const result = await recorded(context, gate, occasion, async (log) => {
        const isReady =
          this.ready === files && attempt === 1 && !isFresh && (checkout.isFromNothing || !request.isFromNothing);
        const obstructed = isReady ? undefined : await this.prepare(context, request, tree, log);
        if (obstructed) return obstructed;
        if (extraFiles) fs.copySync(extraFiles, checkout.dir, { filter: (path) => !/[\\/]\.git$/.test(path) });
        const steps = isSplit ? this.projectOf(checkout, gate)?.steps : undefined;
        const run = await runCommands(context, gate, { ...this.placeOf(checkout), log }, steps);
        const rewritten = await checkout.rewritten();
        this.ready = rewritten.length === 0 && !extraFiles ? files : undefined;
        return { ...run, rewritten };
      });
      this.lastCommit = request.commit;
      if (extraFiles) await this.load(context, { commit: request.commit, isFromNothing: true });
      else this.cache.add(slot, gate, result, checkout.isFromNothing);
      return result;
    });
  }

  /** Whether the last command ran that commit's code, and so left any database in the state that the code expects. */
  async hasEndedOn(context: LabContext, commit: string | undefined): Promise<boolean> {
    return (await this.treeOf(context, { commit })) === (await this.treeOf(context, { commit: this.lastCommit }));
  }

  /** Whether that commit's packages can be installed on this machine. */
  canInstall(context: LabContext, commit: string | undefined): Promise<boolean> {
    return this.oneAtATime(async () => {
      const log = experimentLog(context.state.experimentCount + 1, 'install');
      const checkout = await this.load(context, { commit });
      // No experiment has used this generation, so every package is installed again.
      return !(await this.install(context, checkout, Date.now(), log));
    });
  }

  private projectOf(checkout: LabCheckout, gate: Gate): Project | undefined {
    return checkout.projects.find(
      (project) => project.test && gateKey(gateIn(checkout, project, project.test)) === gateKey(gate),
    );
  }

  private placeOf({ top, dir }: LabCheckout): { top: string; dir: string; original: string } {
    return { top, dir, original: this.original };
  }

  private async treeOf({ workspace }: LabContext, { commit, overlay }: LabContent): Promise<string> {
    if (commit && !this.trees.has(commit))
      this.trees.set(commit, (await idOf(workspace.repository as Repository, `${commit}^{tree}`)) ?? commit);
    return hashOf(JSON.stringify([commit && this.trees.get(commit), [...(overlay ?? [])]]));
  }

  private async load(context: LabContext, content: LabContent, tree?: string): Promise<LabCheckout> {
    const checkout = await this.open(context);
    this.ready = undefined;
    await checkout.load(context.workspace.repository as Repository, content);
    if (tree) this.projectsByTree.set(tree, checkout.projects);
    return checkout;
  }

  /** Checks out and prepares the files. Resolves to the result of the step that failed, if a step failed. */
  private async prepare(
    context: LabContext,
    content: LabContent,
    tree: string,
    log: string,
  ): Promise<TestRun | undefined> {
    const checkout = await this.load(context, content, tree);
    const { commands, generation } = this.preparation;
    const unlessEmpty = (list: readonly string[], step?: Step): Promise<TestRun | undefined> | undefined =>
      list.length > 0 ? this.failureOf(context, checkout, { gate: checksGate(list), log, step }) : undefined;
    // A failed build is the fault of the code, like a failed gate, so it is not reported as an obstacle.
    return (
      (await this.install(context, checkout, generation, log)) ??
      (await unlessEmpty(context.settings.setup, 'setup')) ??
      unlessEmpty(commands)
    );
  }

  private async install(
    context: LabContext,
    checkout: LabCheckout,
    generation: number,
    log: string,
  ): Promise<TestRun | undefined> {
    let failure: TestRun | undefined;
    await checkout.updatePackages(generation, async (project) => {
      const gate = gateIn(checkout, project, project.packages?.install ?? '');
      failure = await this.failureOf(context, checkout, { gate, log, step: 'install' });
      return !failure;
    });
    return failure;
  }

  private async failureOf(
    context: LabContext,
    checkout: LabCheckout,
    { gate, log, step }: { gate: Gate; log: string; step?: Step },
  ): Promise<TestRun | undefined> {
    const ownPaths = context.settings.sandbox ? packageCaches(process.env) : [];
    const run = await runCommands(context, gate, { ...this.placeOf(checkout), log, ownPaths });
    const why = `\`${run.steps[0]?.command}\` fails: ${clip(oneLine(firstComplaint(run.tail)), 300)}`;
    return run.exitCode === 0 ? undefined : { ...run, tests: undefined, errors: [], obstacle: step && { step, why } };
  }
}

type Step = NonNullable<TestRun['obstacle']>['step'];

/** Installers print the error first and their usage text last, so the end of the output is no help. */
function firstComplaint(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim() !== '' && !line.startsWith('failed with exit code'));
  const errorAt = lines.findIndex((line) => /error/i.test(line));
  const start = Math.max(0, errorAt);
  return lines.slice(start, start + 4).join('\n');
}

/** Wraps a project's command as a gate, for a job whose folder is `dir`. */
export function gateIn({ top, dir }: { top: string; dir: string }, { folder }: Project, command: string): Gate {
  const path = posixRelative(dir, posix.join(top, folder));
  return { ...checksGate([command]), ...(path !== '.' && { folder: path }) };
}

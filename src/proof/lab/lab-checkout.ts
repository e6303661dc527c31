// A checkout of the lab holds one commit at a time, with the packages and settings that the project needs.

import { basename, join, relative } from 'node:path';
import fs from 'fs-extra';
import { packageCaches } from '../../agents/clis/package-caches.js';
import type { StepContext } from '../../engine/context.js';
import { headOf } from '../../system/git/branches.js';
import { Git } from '../../system/git/git.js';
import type { Repository } from '../../system/git/repository.js';
import { type CheckoutContent, checkOutCommit } from '../../system/git/separate-checkout.js';
import { listChanged } from '../../system/git/status.js';
import { ignorePatternFor } from '../../system/paths.js';
import { clip, hashOf, oneLine } from '../../system/text.js';
import { checksGate, type Gate } from '../gate.js';
import { type Declared, PackageCopies } from './package-copies.js';
import { type Project, projectsIn } from './projects.js';
import { runCommands } from './run-commands.js';
import { type TestRun, testRunOf } from './test-run.js';

export interface LabContent extends Pick<CheckoutContent, 'commit' | 'overlay'> {
  /** Deletes build output left by other commits. */
  isFromNothing?: boolean;
}

/** The extra steps that the lab needs to make the project work in a fresh checkout. */
export interface Preparation {
  /** Commands that run before each gate, such as the build that writes `dist/`. */
  commands: string[];
  /** Increases each time that the packages had to be installed again. */
  generation: number;
  /** Package folders that an agent has made, whose projects the lab must install too. */
  installed?: readonly string[];
}

const keyOf = ({ folder, name }: Project): string => `${folder} ${name}`;
const declaredBy = (projects: readonly Project[]): Declared =>
  Object.fromEntries(projects.flatMap((one) => (one.packages ? [[keyOf(one), hashOf(one.packages.declared)]] : [])));

export class LabCheckout {
  readonly top: string;
  /** The job's folder in the checkout. */
  readonly dir: string;
  /** The top of the user's checkout. */
  readonly original: string;
  readonly copies: PackageCopies;
  /** The projects found in the files that are checked out now. */
  projects: Project[] = [];
  /** Whether all build output in the checkout came from the files that are checked out now. */
  isFromNothing = false;
  /** Identifies the files in the checkout, as long as the next command can use them without a new preparation. */
  ready: string | undefined;
  isBusy = false;

  constructor(
    private readonly home: string,
    private readonly usersRepository: Repository,
    projectDir: string,
  ) {
    this.original = usersRepository.top;
    // Some tools go by the name of the project's folder.
    this.top = join(home, 'checkout', basename(this.original));
    this.dir = join(this.top, relative(this.original, projectDir));
    this.copies = new PackageCopies(home, { from: this.original, to: this.top });
  }

  /** Copies the user's packages and settings, unless an earlier run has. Further checkouts copy those of the `first`. */
  async open(first?: LabCheckout): Promise<void> {
    if (!first && (await this.copies.reopen())) return;
    await fs.emptyDir(this.home);
    await checkOutCommit(this.usersRepository, this.top, { commit: await headOf(this.usersRepository) });
    if (first) return this.copies.copyFrom(first.copies);
    await this.copies.copy(async (packages) => declaredBy(await projectsIn(this.top, this.dir, packages)));
  }

  /** Checks out a commit of the context's work tree, which also supplies the commits of submodules. */
  async load({ workspace }: StepContext, content: LabContent, installed: readonly string[] = []): Promise<void> {
    const builds = (content.isFromNothing ? [] : this.projects).flatMap(({ folder, keptBuilds = [] }) =>
      keptBuilds.map((pattern) => (pattern.startsWith('/') && folder !== '.' ? `/${folder}${pattern}` : pattern)),
    );
    const keep = [...this.copies.packages.map(ignorePatternFor), ...builds];
    this.ready = undefined;
    await checkOutCommit(workspace.repository as Repository, this.top, { ...content, keep });
    fs.ensureDirSync(this.dir);
    this.isFromNothing = builds.length === 0;
    this.copies.copySettings();
    this.projects = await projectsIn(this.top, this.dir, [...this.copies.packages, ...installed]);
  }

  /** Prepares the files that are checked out. Resolves to the result of the step that failed, if a step failed. */
  async prepare(
    context: StepContext,
    { commands, generation }: Preparation,
    log: string,
  ): Promise<TestRun | undefined> {
    const { setup } = context.settings;
    let failure = await this.install(context, generation, log);
    if (setup.length > 0) failure ??= await this.failureOf(context, checksGate(setup), log, 'setup');
    // A failed build is the fault of the code, like a failed gate, so it is not reported as an obstacle.
    if (commands.length > 0) failure ??= await this.failureOf(context, checksGate(commands), log);
    return failure;
  }

  /** Installs packages whose manifests changed. A new `generation` installs all packages again regardless. */
  async install(context: StepContext, generation: number, log: string): Promise<TestRun | undefined> {
    const had = this.copies.declared;
    const wanted: Declared = { ...declaredBy(this.projects), ...(generation > 0 && { generation: `${generation}` }) };
    let failure: TestRun | undefined;
    await this.copies.switchTo(wanted, async () => {
      // The top of a monorepo is installed first, since the inner packages depend on it.
      for (const project of this.projects.toSorted((a, b) => a.folder.length - b.folder.length)) {
        const isDue = had.generation !== wanted.generation || had[keyOf(project)] !== wanted[keyOf(project)];
        if (isDue && project.packages)
          failure ??= await this.failureOf(context, project.gateFor(project.packages.install), log, 'install');
      }
      return !failure;
    });
    return failure;
  }

  /** Lists the tracked files that a command has changed since they were checked out. */
  rewritten(): Promise<string[]> {
    return listChanged(new Git(this.top), '--ignore-submodules');
  }

  private async failureOf(
    context: StepContext,
    gate: Gate,
    log: string,
    step?: 'install' | 'setup',
  ): Promise<TestRun | undefined> {
    const ownPaths = context.settings.sandbox ? packageCaches(process.env) : [];
    const { exitCode, steps, tail } = await runCommands(context, gate, this, { log, ownPaths });
    if (exitCode === 0) return undefined;
    const why = `\`${steps[0]?.command}\` fails: ${clip(oneLine(firstComplaint(tail)), 300)}`;
    const withoutTests = steps.map((one) => ({ ...one, report: undefined }));
    return { ...testRunOf(withoutTests, log), obstacle: step && { step, why } };
  }
}

/** Installers print the error first and their usage text last, so the end of the output is no help. */
function firstComplaint(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim() !== '' && !line.startsWith('failed with exit code'));
  const errorAt = lines.findIndex((line) => /error/i.test(line));
  const start = Math.max(0, errorAt);
  return lines.slice(start, start + 4).join('\n');
}

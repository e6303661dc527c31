// The lab's checkout holds one commit at a time, with the packages and settings that the project needs.

import { basename, join, relative } from 'node:path';
import fs from 'fs-extra';
import { headOf } from '../../system/git/branches.js';
import { Git } from '../../system/git/git.js';
import type { Repository } from '../../system/git/repository.js';
import { type CheckoutContent, checkOutCommit } from '../../system/git/separate-checkout.js';
import { listChanged } from '../../system/git/status.js';
import { ignorePatternFor } from '../../system/paths.js';
import { hashOf } from '../../system/text.js';
import { type Declared, PackageCopies } from './package-copies.js';
import { type Project, projectsIn } from './projects.js';

export interface LabContent extends Pick<CheckoutContent, 'commit' | 'overlay'> {
  /** Deletes build output left by other commits. */
  isFromNothing?: boolean;
}

const declaredBy = (projects: readonly Project[]): Declared =>
  Object.fromEntries(
    projects.flatMap(({ folder, name, packages }) =>
      packages ? [[`${folder} ${name}`, hashOf(packages.declared)]] : [],
    ),
  );

export class LabCheckout {
  readonly top: string;
  /** The job's folder in the checkout. */
  readonly dir: string;
  readonly copies: PackageCopies;
  /** The projects found in the files that are checked out now. */
  projects: Project[] = [];
  /** Whether all build output in the checkout came from the files that are checked out now. */
  isFromNothing = false;
  /** Package folders that an agent has made, whose projects the lab must install too. */
  moreInstalled: readonly string[] = [];

  constructor(
    private readonly home: string,
    private readonly usersRepository: Repository,
    projectDir: string,
  ) {
    // Some tools go by the name of the project's folder.
    this.top = join(home, 'checkout', basename(usersRepository.top));
    this.dir = join(this.top, relative(usersRepository.top, projectDir));
    this.copies = new PackageCopies(home, { from: usersRepository.top, to: this.top });
  }

  /** Copies the user's packages and settings, unless an earlier run has. */
  async open(): Promise<void> {
    if (await this.copies.reopen()) return;
    await fs.emptyDir(this.home);
    await checkOutCommit(this.usersRepository, this.top, { commit: await headOf(this.usersRepository) });
    await this.copies.copy(async (packages) => declaredBy(await projectsIn(this.top, this.dir, packages)));
  }

  /** Checks out a commit of the work tree `source`, which also supplies the commits of submodules. */
  async load(source: Repository, { commit, overlay, isFromNothing }: LabContent): Promise<void> {
    const builds = isFromNothing
      ? []
      : this.projects.flatMap(({ folder, keptBuilds = [] }) =>
          keptBuilds.map((pattern) => (pattern.startsWith('/') && folder !== '.' ? `/${folder}${pattern}` : pattern)),
        );
    const packages = this.copies.packages.map(ignorePatternFor);
    await checkOutCommit(source, this.top, { commit, overlay, keep: [...packages, ...builds] });
    fs.ensureDirSync(this.dir);
    this.isFromNothing = builds.length === 0;
    this.copies.copySettings();
    this.projects = await projectsIn(this.top, this.dir, [...this.copies.packages, ...this.moreInstalled]);
  }

  /** Installs packages whose manifests changed. A new `generation` installs all packages again regardless. */
  async updatePackages(generation: number, install: (project: Project) => Promise<boolean>): Promise<void> {
    const had = this.copies.declared;
    const wanted: Declared = {
      ...declaredBy(this.projects),
      ...(generation > 0 && { generation: String(generation) }),
    };
    const isDue = ({ folder, name, packages }: Project): boolean =>
      !!packages && (had.generation !== wanted.generation || had[`${folder} ${name}`] !== wanted[`${folder} ${name}`]);
    await this.copies.switchTo(wanted, async () => {
      // The top of a monorepo is installed first, since the inner packages depend on it.
      for (const project of this.projects.filter(isDue).sort((a, b) => a.folder.length - b.folder.length))
        if (!(await install(project))) return false;
      return true;
    });
  }

  /** Lists the tracked files that a command has changed since they were checked out. */
  rewritten(): Promise<string[]> {
    return listChanged(new Git(this.top), '--ignore-submodules');
  }
}

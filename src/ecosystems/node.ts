import { delimiter, join, posix } from 'node:path';
import { detect } from 'package-manager-detector/detect';
import { isDirectory, isFile } from '../system/files.js';
import { ancestors, foldersInTree, treeTop } from '../system/paths.js';
import type { Ecosystem, ProjectFiles, Toolchain } from './ecosystem.js';
import { listen } from './node/listen.js';
import { graftManifest, parseManifest, scriptOf } from './node/manifest.js';
import { type Manager, packagesOf, workspaceFolders } from './node/packages.js';
import { stepsOf, testOnly } from './node/test-script.js';

/** Runs a script in each workspace package that has it. Yarn 1 stops at a package that lacks it, so it uses npm. */
const IN_EVERY_PACKAGE: Record<Manager, (script: string) => string> = {
  npm: (script) => `npm run ${script} --workspaces --if-present`,
  pnpm: (script) => `pnpm --recursive --no-bail run ${script}`,
  yarn: (script) => `npm run ${script} --workspaces --if-present`,
  berry: (script) => `yarn workspaces foreach --all ${script === 'build' ? '--topological-dev ' : ''}run ${script}`,
  bun: (script) => `bun run --filter '*' ${script}`,
  deno: (script) => `deno task --recursive ${script}`,
};

async function recognise(files: ProjectFiles): Promise<Toolchain | undefined> {
  const { dir, has, read } = files;
  if (!has('package.json')) return undefined;
  // A package of a monorepo has its lock file further up.
  const { name = 'npm', agent } = (await detect({ cwd: dir, stopDir: treeTop(dir) })) ?? {};
  const isAbove = (file: string): boolean => ancestors(dir).some((folder) => isFile(join(folder, file)));
  const isBerry = name === 'yarn' && (agent === 'yarn@berry' || isAbove('.yarnrc.yml'));
  const manager = isBerry ? 'berry' : name in IN_EVERY_PACKAGE ? (name as Manager) : 'npm';
  const manifest = parseManifest(read('package.json'));
  const members = workspaceFolders(dir);

  const runScript = (script: string): string | undefined => scriptOf(manifest, script) && `${name} run ${script}`;
  const recursive = (script: string): string | undefined =>
    members.some((folder) => scriptOf(parseManifest(read(join(folder, 'package.json'))), script))
      ? IN_EVERY_PACKAGE[manager](script)
      : undefined;
  // `bun test` and `deno test` start their own runners, and ignore the script.
  const test = runScript('test') && (name === 'bun' || name === 'deno' ? runScript('test') : `${name} test`);
  // Under Plug'n'Play, a program finds its packages only when Yarn starts it.
  const steps = isBerry && isAbove('.pnp.cjs') ? undefined : stepsOf(manifest, { hasPreAndPost: !isBerry });
  const outputs = ['dist', 'build', 'out', '.next'];
  if (/^(\*\*)?\/?lib\/?\r?$/m.test(read('.gitignore'))) outputs.push('lib');
  const isBuilt = ['.', ...members].some((folder) => outputs.some((output) => has(join(folder, output))));
  return {
    name,
    isScript: true,
    build: runScript('build'),
    lint: runScript('lint'),
    test: test ?? recursive('test'),
    steps: steps && steps.length > 1 ? steps.map((words) => words.join(' ')) : undefined,
    mayHideSteps: !steps && !!(scriptOf(manifest, 'test')?.includes('&&') || scriptOf(manifest, 'posttest')),
    testOnly: (paths) => steps && testOnly(steps, paths),
    prepare: isBuilt ? (runScript('build') ?? recursive('build')) : undefined,
    packages: packagesOf(files, manager, members),
  };
}

export const node: Ecosystem = {
  recognise,
  listen,
  manifestPaths: /(^|\/)package\.json$/,
  testPaths:
    /(^|\/)__(tests|mocks|snapshots)__\/|([._-](tests?|specs?|cy)(-d)?|(^|\/)tests?([_.-][^/]*)?)\.[cm]?[jt]sx?(\.snap)?$/,
  setUpPaths:
    /(^|\/)(\.mocharc\.\w+|\.(c8|nyc|tap)rc(\.\w+)?|setupTests\.\w+|(jest|vitest|ava|playwright|karma|cypress)([.-][\w-]+)?[.-](config|conf|setup|workspace)\.\w+)$/,
  graftFor: (path, words) => (posix.basename(path) === 'package.json' ? graftManifest(words) : undefined),
  isPackageFolder: (_top, path) => /(^|\/)(node_modules|\.yarn(\/(cache|unplugged))?)\/?$/.test(path),
  // Yarn's Plug'n'Play keeps in single files what other package managers keep in node_modules.
  localSettings: /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.pnp\.(c?js|loader\.mjs|data\.json)|\.yarn\/install-state\.gz)$/,
  activate(dir, env) {
    const programs = foldersInTree(dir).map((folder) => join(folder, 'node_modules', '.bin'));
    env.PATH = [...programs.filter(isDirectory), env.PATH].join(delimiter);
    // pnpm treats a copied node_modules as stale, and would install again before it runs a script.
    env.pnpm_config_verify_deps_before_run = 'false';
    // If ralphss was itself started by a node:test file, `node --test` would inherit this and run nothing.
    delete env.NODE_TEST_CONTEXT;
  },
};

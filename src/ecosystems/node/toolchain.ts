import { join } from 'node:path';
import { detect } from 'package-manager-detector/detect';
import { isFile } from '../../system/files.js';
import { ancestors, treeTop } from '../../system/paths.js';
import type { ProjectFiles, Toolchain } from '../ecosystem.js';
import { parseManifest, scriptOf } from './manifest.js';
import { type Manager, packagesOf, workspaceFolders } from './packages.js';
import { stepsOf } from './steps.js';
import { testOnly } from './test-only.js';

/**
 * Runs a script in each workspace package that has it. Yarn 1 stops at a package without the script, so it uses npm.
 */
const IN_EVERY_PACKAGE: Record<Manager, (script: string) => string> = {
  npm: (script) => `npm run ${script} --workspaces --if-present`,
  pnpm: (script) => `pnpm --recursive --no-bail run ${script}`,
  yarn: (script) => `npm run ${script} --workspaces --if-present`,
  berry: (script) => `yarn workspaces foreach --all ${script === 'build' ? '--topological-dev ' : ''}run ${script}`,
  bun: (script) => `bun run --filter '*' ${script}`,
  deno: (script) => `deno task --recursive ${script}`,
};

export async function recognise(files: ProjectFiles): Promise<Toolchain | undefined> {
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
  const outputs = [
    'dist',
    'build',
    'out',
    '.next',
    ...(/^(\*\*)?\/?lib\/?\r?$/m.test(read('.gitignore')) ? ['lib'] : []),
  ];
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

import { join } from 'node:path';
import fs from 'fs-extra';
import { detect } from 'package-manager-detector/detect';
import { decode } from './encoding.js';
import { isFile, listDir, unlessMissing } from './files.js';
import { ancestors, isInside, treeTop } from './paths.js';

/** How a project is built and checked, as far as its files tell. */
export interface Toolchain {
  name: string;
  build?: string;
  test?: string;
  lint?: string;
}

interface ProjectFiles {
  has(name: string | RegExp): boolean;
  read(name: string): string;
  /** That of a JavaScript project. */
  packageManager: string;
}

type Detector = (files: ProjectFiles) => Toolchain | false;

const javascript: Detector = ({ has, read, packageManager: name }) => {
  if (!has('package.json')) return false;
  const { scripts = {} } = parseManifest(read('package.json'));
  const script = (key: string): string | undefined => (scripts?.[key] ? `${name} run ${key}` : undefined);
  // `npm init` writes a test script that can only fail, and `bun test` ignores the script.
  const hasTests = Boolean(scripts?.test) && !String(scripts?.test).includes('no test specified');
  return {
    name,
    build: script('build'),
    lint: script('lint'),
    ...(hasTests && {
      test: name === 'bun' || name === 'deno' ? `${name} run test` : `${name} test`,
    }),
  };
};

export function parseManifest(text: string): { scripts?: Record<string, unknown> | null; [key: string]: unknown } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

const python: Detector = ({ has, read }) => {
  const manifests = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', 'pytest.ini', 'tox.ini'];
  if (!manifests.some(has)) return false;
  const config = [...manifests, 'requirements-dev.txt'].map(read).join('\n');
  const launcher = has('uv.lock') ? 'uv run ' : has('poetry.lock') ? 'poetry run ' : '';
  const usesPytest = config.includes('pytest') || has('conftest.py') || has('pytest.ini');
  const testDir = ['tests', 'test'].find(has);
  const unittest = testDir && `${launcher}python3 -m unittest discover -s ${testDir}`;
  return {
    name: 'Python',
    test: usesPytest ? `${launcher}pytest` : unittest,
    lint: config.includes('ruff') || has('ruff.toml') ? `${launcher}ruff check .` : undefined,
  };
};

const make: Detector = ({ has, read }) => {
  const file = ['GNUmakefile', 'Makefile', 'makefile'].find(has);
  if (!file) return false;
  const rule = (target: string): string | undefined =>
    new RegExp(`^${target} *:(?!=).*(\\n\\t.*)*`, 'm').exec(read(file))?.[0];
  const test = ['test', 'check'].find(rule);
  return {
    name: 'Make',
    build: rule('build') ? 'make build' : 'make',
    lint: rule('lint') && 'make lint',
    ...(test && { test: `make ${test}` }),
  };
};

const maven: Detector = ({ has }) => {
  const mvn = has('mvnw') ? './mvnw' : 'mvn';
  return has('pom.xml') && { name: 'Maven', build: `${mvn} compile`, test: `${mvn} test` };
};

const gradle: Detector = ({ has }) => {
  const tool = has('gradlew') ? './gradlew' : 'gradle';
  return (
    has(/^(build|settings)\.gradle(\.kts)?$/) && { name: 'Gradle', build: `${tool} assemble`, test: `${tool} test` }
  );
};

const DETECTORS: Detector[] = [
  javascript,
  ({ has }) => has('Cargo.toml') && { name: 'Cargo', build: 'cargo build', test: 'cargo test', lint: 'cargo clippy' },
  ({ has }) => has('go.mod') && { name: 'Go', build: 'go build ./...', test: 'go test ./...', lint: 'go vet ./...' },
  python,
  maven,
  gradle,
  ({ has }) => has(/\.(slnx?|csproj|fsproj)$/) && { name: '.NET', build: 'dotnet build', test: 'dotnet test' },
  make,
];

export async function detectToolchains(root: string): Promise<Toolchain[]> {
  const names = listDir(root);
  // A package of a monorepo has its lock file further up.
  const manager = names.includes('package.json') ? await detect({ cwd: root, stopDir: treeTop(root) }) : null;
  const files: ProjectFiles = {
    has: (name) => names.some((entry) => (typeof name === 'string' ? entry === name : name.test(entry))),
    read: (name) => unlessMissing(() => decode(fs.readFileSync(join(root, name)))) ?? '',
    packageManager: manager?.name ?? 'npm',
  };
  return DETECTORS.flatMap((detect) => detect(files) || []);
}

/** The project's general test commands, likeliest first. */
export async function testCommands(root: string): Promise<string[]> {
  return (await detectToolchains(root)).flatMap(({ test }) => test ?? []);
}

const USUAL_VIRTUALENVS = ['.venv', 'venv', 'env'];

/** The nearest one in the same work tree. That of another tree would import that tree's code. */
export function findVirtualenv(dir: string): string | undefined {
  const top = treeTop(dir);
  return ancestors(dir)
    .filter((folder) => isInside(top, folder))
    .flatMap((folder) => [...USUAL_VIRTUALENVS, ...listDir(folder)].map((name) => join(folder, name)))
    .find((candidate) => isFile(join(candidate, 'pyvenv.cfg')));
}

import { basename, delimiter, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { quote, join as shellWords } from 'shlex';
import { parse as parseToml } from 'smol-toml';
import { globSync } from 'tinyglobby';
import { isDirectory, isFile, listDir, NEVER_WALKED, unlessMissing } from '../system/files.js';
import { foldersInTree, isInside, packagePath, posixRelative, treeTop } from '../system/paths.js';
import type { Ecosystem, Probe, ProjectFiles, Toolchain } from './ecosystem.js';
import { sectionGraft } from './graft.js';
import { listenForEvents } from './results/reports.js';
import { LEAVE_SHIMS, shim } from './shim.js';

const MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt', 'pytest.ini', 'tox.ini', 'Pipfile'];
const USUAL_VIRTUALENVS = ['.venv', 'venv', 'env'];
const PYTEST_SECTION = /(?:^\[tool[.:]pytest.*\]\r?\n(?:(?!\[).*(?:\r?\n|$))*)+/m;
const TEST_MODULE = /(^|\/)(test[^/]*|[^/]*_tests?)\.py$/;
/** `test_suite` is how older projects hand their tests to unittest. */
const ONLY_FOR_PYTEST = /^((async )?def test(?!_suite\b)\w*\(|(import|from) pytest\b)/m;

export const python: Ecosystem = {
  recognise(files) {
    if (![...MANIFESTS, 'manage.py', 'pytest.toml'].some(files.has)) return undefined;
    const config = [...MANIFESTS, ...requirementFiles(files)].map(files.read).join('\n');
    const launcher = files.has('uv.lock') ? 'uv run ' : files.has('poetry.lock') ? 'poetry run ' : '';
    const { command, select } = runnerOf(files, config) ?? {};
    return {
      name: 'Python',
      test: command && launcher + command,
      testOnly(paths) {
        const modules = paths.filter((path) => TEST_MODULE.test(path));
        return select && modules.length > 0
          ? `${launcher}${command} ${shellWords(modules.flatMap(select))}`
          : undefined;
      },
      lint: /\bruff\b/.test(config) || files.has(/^\.?ruff\.toml$/) ? `${launcher}ruff check .` : undefined,
      packages: packagesOf(files),
    };
  },
  manifestPaths: /(^|\/)(pyproject\.toml|requirements[^/]*\.(txt|in)|Pipfile|setup\.(py|cfg))$/,
  testPaths: /(^|\/)(test_[^/]*|[^/]*_tests?|tests?)\.py$/,
  setUpPaths: /(^|\/)((conftest|noxfile|runtests|sitecustomize)\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml))$/,
  graftFor: (path) => (/(^|\/)(pyproject\.toml|setup\.cfg)$/.test(path) ? sectionGraft(PYTEST_SECTION) : undefined),
  isPackageFolder: (top, path) => isFile(join(top, path, 'pyvenv.cfg')),
  localSettings: /(^|\/)(\.python-version|poetry\.toml|uv\.toml|local_settings\.py)$/,

  activate(dir, env) {
    const isUsersChoice = env.VIRTUAL_ENV && !isInside(treeTop(dir), env.VIRTUAL_ENV);
    const virtualenv = isUsersChoice ? undefined : env.VIRTUAL_ENV || findVirtualenv(dir);
    if (virtualenv) {
      env.VIRTUAL_ENV = virtualenv;
      env.PATH = pathList(join(virtualenv, 'bin'), env.PATH);
    } else if (['pyproject.toml', 'setup.py'].some((name) => isFile(join(dir, name)))) {
      // An environment that is kept elsewhere may have the project installed from another checkout.
      const source = join(dir, 'src');
      const holdsPackages = isDirectory(source) && !isFile(join(source, '__init__.py'));
      env.PYTHONPATH = pathList(env.PYTHONPATH, holdsPackages ? source : undefined, dir);
    }
    // With no environment at all, `uv run` has to make one, and makes it inside the checkout.
    if (env.UV_PROJECT_ENVIRONMENT || env.VIRTUAL_ENV) env.UV_NO_SYNC = '1';
  },

  listen(probe) {
    const { env, scratch } = probe;
    // Python writes a compiled copy beside the reporter, which must not end up in the installed package.
    const folder = join(scratch, 'python');
    fs.copySync(packagePath('probes/sitecustomize.py'), join(folder, 'sitecustomize.py'));
    env.PYTHONPATH = pathList(folder, env.PYTHONPATH);
    if (setsPythonPath(probe)) {
      const restore = `export PYTHONPATH=${quote(folder)}\${PYTHONPATH:+:$PYTHONPATH}`;
      for (const program of ['python', 'python3', 'pytest', 'coverage', 'uv', 'poetry'])
        shim(probe, program, `${LEAVE_SHIMS}\n${restore}\nexec "$real" "$@"`);
    }
    return listenForEvents(probe, 'RALPHSS_PYTHON_EVENTS');
  },
};

const pathList = (...entries: (string | undefined)[]): string => entries.filter(Boolean).join(delimiter);

/** The nearest virtualenv in the same work tree. A virtualenv of another tree would import that tree's code. */
export function findVirtualenv(dir: string): string | undefined {
  return foldersInTree(dir)
    .flatMap((folder) => [...USUAL_VIRTUALENVS, ...listDir(folder)].map((name) => join(folder, name)))
    .find((candidate) => isFile(join(candidate, 'pyvenv.cfg')));
}

/**
 * A command such as `PYTHONPATH=src pytest` drops the reporter from the path. Shims restore it, but only for such
 * commands, because build tools cache the path of the Python that they find.
 */
function setsPythonPath({ dir, script }: Probe): boolean {
  const wrappers = ['Makefile', 'justfile', 'package.json', ...(script.match(/[\w./-]{1,200}\.sh\b/g) ?? [])];
  const texts = wrappers.map((path) => unlessMissing(() => fs.readFileSync(resolve(dir, path), 'utf8')));
  return [script, ...texts].some((text) => text?.includes('PYTHONPATH'));
}

function requirementFiles({ dir }: ProjectFiles): string[] {
  const nested = listDir(join(dir, 'requirements')).map((name) => `requirements/${name}`);
  return [...listDir(dir), ...nested].filter((path) => /requirements.*\.txt$/.test(path));
}

interface Runner {
  command: string;
  /** The arguments that make the command run the tests of one file. */
  select?(path: string): string[];
}

function runnerOf({ dir, has, read }: ProjectFiles, config: string): Runner | undefined {
  const folder = ['tests', 'test'].find(has);
  const hasPytestFile = has(/^(conftest\.py|\.?pytest\.(ini|toml))$/) || has(`${folder}/conftest.py`);
  if (hasPytestFile || /^[^#\n]*(?<![\w-])pytest/m.test(config)) return { command: 'pytest', select: (path) => [path] };

  const dotted = (path: string): string[] => [path.replace(/\.py$/, '').replaceAll('/', '.')];
  const script = ['runtests.py', 'tests/runtests.py'].find(has);
  if (script) return { command: `python3 ${script}` };
  if (has('manage.py')) return { command: 'python3 manage.py test', select: dotted };
  const recipes = read('tox.ini') + read('Makefile');
  const settings = /(?:--settings[= ]|DJANGO_SETTINGS_MODULE *= *)([\w.]+)/.exec(recipes)?.[1];
  if (settings || (/django/i.test(config) && has('tests/settings.py')))
    return { command: `python3 -m django test --settings=${settings ?? 'tests.settings'}`, select: dotted };

  if (!folder && !has(/^test.*\.py$/)) return undefined;
  // unittest would pass over such tests with no word.
  const modules = globSync(folder ? `${folder}/**/test*.py` : 'test*.py', { cwd: dir, ignore: NEVER_WALKED });
  if (modules.some((path) => ONLY_FOR_PYTEST.test(read(path))))
    return { command: 'python3 -m pytest', select: (path) => [path] };
  // The tests of a package may import each other by relative names, which needs the top folder.
  const start = folder ? ` -s ${folder}${has(`${folder}/__init__.py`) ? ' -t .' : ''}` : '';
  // A filter, unlike a file name, leaves the ids as they are in the whole suite.
  return { command: `python3 -m unittest discover${start}`, select: (path) => ['-k', `*${basename(path, '.py')}.*`] };
}

function packagesOf(files: ProjectFiles): Toolchain['packages'] {
  const { dir, has, read } = files;
  const found = findVirtualenv(dir);
  if (!found) return undefined;
  const virtualenv = quote(posixRelative(dir, found));
  const requirements = requirementFiles(files);
  const others = ['uv.lock', 'poetry.lock', ...requirements].map(read);
  const setUp = (read('setup.py') + read('setup.cfg')).replace(/^\s*(version|description) *=.*/gm, '');
  const declared = JSON.stringify([dependenciesIn(read('pyproject.toml')), setUp, ...others]);
  // An exact sync would remove the extras that the user installed, and often the test runner with them.
  if (has('uv.lock'))
    return { declared, install: `UV_PROJECT_ENVIRONMENT="$PWD"/${virtualenv} uv sync --locked --inexact` };
  if (has('poetry.lock')) return { declared, install: `VIRTUAL_ENV="$PWD"/${virtualenv} poetry install` };

  const lists = requirements.filter((path) =>
    /^((dev|tests?)[-_])?requirements([-_/](base|dev|tests?))?\.txt$/.test(path),
  );
  const isPackage = has('setup.py') || /^\[(project|build-system)\]/m.test(read('pyproject.toml'));
  const wanted = lists.length > 0 ? lists.map((path) => `-r ${path}`).join(' ') : isPackage && '-e .';
  const interpreter = `${virtualenv}/bin/python`;
  // A virtualenv that uv made has no pip.
  const pip = isFile(join(found, 'bin/pip'))
    ? `${interpreter} -m pip install`
    : `uv pip install --python ${interpreter}`;
  return wanted ? { declared, install: `${pip} ${wanted}` } : undefined;
}

function dependenciesIn(pyproject: string): unknown {
  const pick = (table: unknown): unknown[] =>
    Object.entries(table ?? {}).flatMap(([key, value]) => {
      if (/dependenc|^(requires|sources?$|index$)/.test(key)) return [[key, value]];
      return typeof value === 'object' ? pick(value) : [];
    });
  try {
    return pick(parseToml(pyproject));
  } catch {
    return pyproject;
  }
}

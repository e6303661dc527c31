import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import which from 'which';
import { python } from '../../src/ecosystems/python.ts';
import { activate } from '../../src/ecosystems/registry.ts';
import { sample } from '../support/probe.ts';

// The Python that has Django also has pytest 9 and xdist.
const PATH = `${dirname(realpathSync(which.sync('django-admin')))}:${process.env.PATH}`;
const project = (files, env = {}) => sample(files, { PATH, VIRTUAL_ENV: '', UV_OFFLINE: '1', ...env });

const PYTEST = `import pytest
@pytest.mark.parametrize("text", ["a - b", "a - c"])
def test_p(text): assert text == "a - b"
@pytest.mark.skip
def test_skip(): pass
@pytest.fixture
def leak():
    yield
    raise OSError
def test_teardown(leak): pass
`;
const PYTEST_RESULTS = {
  'tests/test_a.py::test_p[a - b]': 'passed',
  'tests/test_a.py::test_p[a - c]': 'failed',
  'tests/test_a.py::test_skip': 'skipped',
  'tests/test_a.py::test_teardown': 'failed',
};
const suite = (...lines) =>
  `import os, subprocess, sys, unittest\nclass T(unittest.TestCase):\n    ${lines.join('\n    ')}\n`;
const PASSING = suite('def test_ok(self): pass');
const TABLE = suite(
  'def test_rows(self):',
  '    for n in (1, 2):',
  '        with self.subTest(f"row {n}"): self.assertEqual(n, 1)',
);
const UNITTEST = 'python3 -m unittest discover -s tests';
const VENV = 'python3 -m venv --without-pip --system-site-packages .venv';

describe('pytest', () => {
  test.each([
    'pytest -qq -rs',
    'python -m pytest -n 2',
    'cd tests && pytest --junitxml=own.xml; test -s own.xml && exit 1',
    'make test',
    `${VENV} && uv run --no-sync python -m pytest`,
  ])('reports every test under %s', (command) => {
    const { run } = project({
      'tests/test_a.py': PYTEST,
      'pyproject.toml': '[project]\nname = "a"\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n',
      Makefile: 'test:\n\tPYTHONPATH=src pytest\n',
    });
    const { statuses, errors, exitCode, report } = run(command);
    expect({ statuses, errors }).toEqual({ statuses: PYTEST_RESULTS, errors: [] });
    expect(report.tests[0].file).toBe('tests/test_a.py');
    expect(exitCode).not.toBe(0);
  });

  test.each(['pytest -q', 'pytest -n 2'])('gives each subtest its own result under %s', (command) => {
    const fixture = 'def test_rows(subtests):\n    for n in (1, 2):\n        with subtests.test(): assert n == 1\n';
    expect(project({ 'test_a.py': TABLE, 'test_b.py': fixture }).run(command).statuses).toEqual({
      'test_a.py::T::test_rows [row 1]': 'passed',
      'test_a.py::T::test_rows [row 2]': 'failed',
      'test_b.py::test_rows (<subtest>)': 'passed',
      'test_b.py::test_rows (<subtest>) #2': 'failed',
    });
  });
});

describe('unittest and Django', () => {
  test('reports each status and subtest', () => {
    const more = suite(
      'def test_ok(self): pass',
      'def test_bad(self): 1 / 0',
      'def test_skip(self): self.skipTest("")',
    );
    const { statuses, report } = project({ 'tests/test_a.py': TABLE, 'tests/test_b.py': more }).run(UNITTEST);
    expect(statuses).toEqual({
      'test_a.T.test_rows [row 1]': 'passed',
      'test_a.T.test_rows [row 2]': 'failed',
      'test_b.T.test_ok': 'passed',
      'test_b.T.test_bad': 'failed',
      'test_b.T.test_skip': 'skipped',
    });
    expect(new Set(report.tests.map(({ file }) => file))).toEqual(new Set(['tests/test_a.py', 'tests/test_b.py']));
  });

  test.each(['', ' --parallel 2'])('runs a Django app with the settings that tox.ini names%s', async (flags) => {
    const { run, toolchain } = project({
      'tox.ini': '[testenv]\ncommands = python -m django test --settings=tests.settings\n',
      'tests/__init__.py': '',
      'tests/settings.py': "SECRET_KEY = 'x'\n",
      'tests/test_a.py':
        'from django.test import SimpleTestCase\nclass T(SimpleTestCase):\n    def test_ok(self): pass\n',
      'tests/test_b.py': PASSING,
    });
    const { statuses, errors } = run((await toolchain()).test + flags);
    expect(statuses).toEqual({ 'tests.test_a.T.test_ok': 'passed', 'tests.test_b.T.test_ok': 'passed' });
    expect(errors).toEqual([]);
  });
});

describe('any runner', () => {
  const EXITS = suite('def test_exit(self): os._exit(0)');
  const SET_UP_FAILS = suite('@classmethod', 'def setUpClass(cls): 1 / 0', 'def test_ok(self): pass');
  test.each([
    ['pytest', { 'tests/test_a.py': 'import missing' }, ['tests/test_a.py does not load']],
    ['pytest', { 'conftest.py': 'import missing' }, ['conftest.py does not load']],
    ['pytest', { 'tests/test_a.py': EXITS }, ['pytest ended before its tests did']],
    [
      'pytest',
      { 'test_a.py': 'import pytest\ndef test_a(): pytest.exit("", 0)' },
      ['pytest ended before its tests did'],
    ],
    ['pytest -k nothing', { 'tests/test_a.py': PASSING }, []],
    [UNITTEST, { 'tests/test_a.py': 'import missing' }, ['test_a does not load']],
    [UNITTEST, { 'tests/test_a.py': EXITS }, ['unittest ended before its tests did']],
    [UNITTEST, { 'tests/test_a.py': 'import os\nos._exit(0)' }, ['unittest ended before its tests did']],
    [UNITTEST, { 'tests/test_a.py': SET_UP_FAILS }, ['setUpClass (test_a.T) failed']],
    ['python3 -m unittest test_a', { 'test_a.py': '(' }, ['test_a.py does not load (SyntaxError)']],
    [UNITTEST, { 'tests/test_a.py': '' }, []],
  ])('%s runs no test of %j', (command, files, errors) => {
    expect(project(files).run(command).report).toEqual({ tests: [], errors });
  });

  test.each(['pytest tests', UNITTEST])('%s leaves out the runners that a test starts', (command) => {
    const starts = suite(
      'def test_outer(self):',
      '    subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)',
      '    unittest.main("inner", argv=["inner"], exit=False)',
    );
    const { report } = project({ 'tests/test_a.py': starts, 'inner.py': PASSING }, { PYTHONPATH: '.' }).run(command);
    expect(report).toMatchObject({ tests: [{ id: expect.stringMatching(/outer$/), status: 'passed' }], errors: [] });
  });

  test.each(['pytest -q', 'python3 -m unittest'])('%s prints the same, and trusts no stale .pyc file', (command) => {
    const files = { 'a.py': 'N = 1', 'test_a.py': suite('def test_n(self): import a; assert a.N == 1') };
    const { run, write } = project(files);
    const plain = run(`touch -t 202001010000 *.py; unset PYTHON{PATH,DONTWRITEBYTECODE}; ${command}`);
    const timeless = ({ output }) => output.replace(/[\d.]+s/, '');
    expect(timeless(run(command))).toBe(timeless(plain));
    write({ 'a.py': 'N = 2' });
    expect(Object.values(run(`touch -t 202001010000 *.py; ${command}`).statuses)).toEqual(['failed']);
    write({ 'test_a.py': files['test_a.py'].replace('== 1', '== 2') });
    expect(Object.values(run(`touch -t 202001010000 *.py; ${command}`).statuses)).toEqual(['passed']);
  });

  test("a program that runs no test gives no report, and keeps the project's sitecustomize", () => {
    const { run } = project({ 'lib/sitecustomize.py': 'NAME = "own"' }, { PYTHONPATH: 'lib' });
    const script = 'python3 -c "import unittest, sitecustomize; print(sitecustomize.NAME)"';
    expect(run(script)).toMatchObject({ output: 'own\n', report: undefined });
  });
});

describe('the toolchain', () => {
  test.each([
    [{ 'requirements/dev.txt': 'pytest', 'setup.py': '' }, 'pytest'],
    [{ 'pyproject.toml': '[tool.pytest]', 'uv.lock': '' }, 'uv run pytest'],
    [{ 'pyproject.toml': '', 'poetry.lock': '', 'tests/conftest.py': '' }, 'poetry run pytest'],
    [{ 'pyproject.toml': '# flake8-pytest-style', 'tests/test_a.py': '' }, UNITTEST],
    [{ 'setup.py': '', 'tests/test_a.py': PASSING, 'tests/test_b.py': 'def test_b(): pass' }, 'python3 -m pytest'],
    [{ 'setup.py': '', 'tests/test_a.py': 'class TestMixin:\n    pass\ndef test_suite(): pass' }, UNITTEST],
    [{ 'manage.py': '' }, 'python3 manage.py test'],
    [{ 'setup.py': '', 'tests/runtests.py': '' }, 'python3 tests/runtests.py'],
    [{ 'setup.py': '' }, undefined],
  ])('of %j tests with %s', async (files, command) => {
    expect((await project(files).toolchain())?.test).toBe(command);
  });

  test.each([
    [{ 'pytest.ini': '' }, 'tests/test_a.py::T::test_ok'],
    [{ 'setup.cfg': '' }, 'test_a.T.test_ok'],
    [{ 'setup.cfg': '', 'tests/__init__.py': '' }, 'tests.test_a.T.test_ok'],
  ])('of %j runs one file', async (files, id) => {
    const { run, toolchain } = project({ ...files, 'tests/test_a.py': PASSING, 'tests/test_b.py': PASSING });
    const { testOnly } = await toolchain();
    expect(run(testOnly(['tests/test_a.py', 'tests/data.json'])).statuses).toEqual({ [id]: 'passed' });
    expect(testOnly(['tests/data.json'])).toBeUndefined();
  });

  test.each(['uv', 'poetry'])(
    'installs with %s only into its own virtualenv, and from a fresh lock file',
    async (tool) => {
      const manifest = (version, oldest) =>
        `[project]\nname = "a"\nversion = "${version}"\ndependencies = []\nrequires-python = ">=${oldest}"\n[tool.poetry]\npackage-mode = false\n[tool.uv]\npackage = false\n[tool.pytest]\n`;
      const { run, write, toolchain } = project({ 'pyproject.toml': manifest(1, '3.9') });
      expect((await toolchain()).packages).toBeUndefined();
      run(VENV);
      run(`${tool} lock`);
      const { install, declared } = (await toolchain()).packages;
      expect(run(install)).toMatchObject({ exitCode: 0 });
      write({ 'pyproject.toml': manifest(2, '3.9') });
      expect((await toolchain()).packages.declared).toBe(declared);
      write({ 'pyproject.toml': manifest(1, '3.10') });
      expect((await toolchain()).packages.declared).not.toBe(declared);
      expect(run(install).exitCode).not.toBe(0);
    },
  );

  test("activates the checkout's virtualenv, or puts its code before that of the user's own", () => {
    const { dir } = project({ 'pyproject.toml': '', '.venv/pyvenv.cfg': '', 'src/a/__init__.py': '' });
    const [own, outside] = [{ PATH: '/bin' }, { PATH: '/bin', VIRTUAL_ENV: '/elsewhere' }];
    for (const env of [own, outside]) activate(dir, env);
    expect(own).toMatchObject({ VIRTUAL_ENV: join(dir, '.venv'), UV_NO_SYNC: '1' });
    expect(own.PATH).toContain(`${dir}/.venv/bin:`);
    expect(outside).toMatchObject({ VIRTUAL_ENV: '/elsewhere', PYTHONPATH: `${dir}/src:${dir}` });
  });

  test('grafts only the pytest section', () => {
    const file = (name, flags) => `[project]\nname = "${name}"\n[tool.pytest.ini_options]\naddopts = "${flags}"\n`;
    expect(python.graftFor('pyproject.toml', new Set())(file('a', '-q'), file('b', '-x'))).toBe(file('a', '-x'));
  });
});

import { describe, expect, test } from 'vitest';
import which from 'which';
import { sample } from '../support/probe.ts';

const project = (files) => sample({ 'go.mod': 'module m\ngo 1.21\n', ...files }, { GOPROXY: 'off' });
const source = (imports, body) =>
  `package a\n${['testing', ...imports].map((name) => `import "${name}"\n`).join('')}${body}\n`;
const OK = 'func TestOk(t *testing.T) { t.Log("quiet") }';
const FILES = {
  'a/a_test.go': source(
    ['fmt'],
    `func TestDouble(t *testing.T) {
      t.Log("before")
      t.Run("small", func(t *testing.T) { fmt.Println("printed") })
      t.Run("legacy", func(t *testing.T) { t.Run("deep", func(t *testing.T) { t.Error("two\\nlines") }) })
    }
    func TestSkip(t *testing.T) { t.Skip("later") }`,
  ),
  'b/b_test.go': source([], OK),
  'c/c.go': 'package c\nfunc C() {}\n',
  Makefile: 'test:\n\tgo test $(GOFLAGS) ./...\n',
};

describe('go test', () => {
  test.each(['make test', 'go test -json ./... >/dev/null', 'go -C a test . ../b', 'go test -cover ./...'])(
    'reports each row of a table under %s',
    (command) => {
      const { statuses, errors } = project(FILES).run(command);
      expect(errors).toEqual([]);
      expect(statuses).toEqual({
        'm/a TestDouble/small': 'passed',
        'm/a TestDouble/legacy/deep': 'failed',
        'm/a TestSkip': 'skipped',
        'm/b TestOk': 'passed',
      });
    },
  );

  test.each([
    'test ./...',
    'test -v ./...',
    'test -C b -run Ok',
    'test -C a',
    'test ./missing',
    'test -list . ./b',
    'list ./...',
  ])('go %s prints what it would, with the same exit code', (args) => {
    const { run } = project(FILES);
    const seen = ({ output, exitCode }) => [exitCode, output.replace(/[\d.]+s|\(cached\)/g, '')];
    expect(seen(run(`go ${args}`))).toEqual(seen(run(`${which.sync('go')} ${args}`)));
  });

  test('names each package that does not get through its tests', () => {
    const { statuses, errors } = project({
      'broken/a_test.go': source([], `${OK}\nvar n int = ""`),
      'exits/a_test.go': source(['os'], `${OK}\nfunc TestMain(m *testing.M) { os.Exit(0) }`),
      'leaks/a_test.go': source(['os'], `${OK}\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(1) }`),
      'panics/a_test.go': source([], `${OK}\nfunc init() { panic(1) }`),
      'quits/a_test.go': source(['os'], 'func TestQuit(t *testing.T) { os.Exit(0) }'),
    }).run('go test ./...');
    expect(statuses).toEqual({ 'm/leaks TestOk': 'passed', 'm/quits TestQuit': 'failed' });
    expect(errors).toEqual([
      'm/broken does not compile',
      'm/exits ended before its tests did',
      'm/leaks failed outside its tests',
      'm/panics ended before its tests did',
      'm/quits ended before its tests did',
    ]);
  });

  test('replays no cached pass, and leaves out a runner that a test starts', () => {
    const script = 'go test ../b; exit $(cat ../code)';
    const body = `func TestRun(t *testing.T) { if exec.Command("sh", "-c", "${script}").Run() != nil { t.Fail() } }`;
    const { run, write } = project({ ...FILES, 'e2e/a_test.go': source(['os/exec'], body), code: '0' });
    expect(run('go test ./e2e').statuses).toEqual({ 'm/e2e TestRun': 'passed' });
    write({ code: '1' });
    expect(run('go test ./e2e').statuses).toEqual({ 'm/e2e TestRun': 'failed' });
  });

  test('tells no test from no runner', () => {
    const { run } = project(FILES);
    expect(run('go test -run Nothing ./b ./c').report).toEqual({ tests: [], errors: [] });
    expect(run('go vet ./b').report).toBeUndefined();
    expect(run('echo typo >>go.mod; go test ./...').errors).toEqual(['go test could not load any package']);
  });
});

describe('the toolchain', () => {
  test('runs the packages of the given files', async () => {
    const { test: all, testOnly } = await project(FILES).toolchain();
    expect(all).toBe('go test ./...');
    expect(testOnly(['x_test.go', 'a/a_test.go', 'a/testdata/in/x_test.go'])).toBe('go test . ./a');
    expect(testOnly(['README.md'])).toBeUndefined();
  });

  test('tests every module of a workspace', async () => {
    const { run, toolchain } = sample({
      'go.work': 'go 1.21\n\nuse ./a\nuse (\n\t./b // the second\n)\n',
      ...Object.fromEntries(['a', 'b'].map((name) => [`${name}/go.mod`, `module ${name}\ngo 1.21\n`])),
      ...Object.fromEntries(['a', 'b'].map((name) => [`${name}/a_test.go`, source([], OK)])),
    });
    expect(run((await toolchain()).test).statuses).toEqual({ 'a TestOk': 'passed', 'b TestOk': 'passed' });
  });

  test('fails to install what go.sum does not list', async () => {
    const { run, write, toolchain } = project(FILES);
    const { install } = (await toolchain()).packages;
    expect(run(install).exitCode).toBe(0);
    write({
      'go.mod': 'module m\ngo 1.21\nrequire example.com/x v1.0.0\n',
      'c/c.go': 'package c\nimport _ "example.com/x"',
    });
    expect(run(install)).toMatchObject({ exitCode: 1, output: expect.stringContaining('missing go.sum entry') });
  });
});

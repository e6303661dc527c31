import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runScript } from '../../src/engine/turn/script.ts';
import { sample } from '../support/probe.ts';

// A newer bash is made to call itself 3.2, and a trap that ends with `exit 0` gives it the old one's wrong exit code.
// With a real bash 3.2 first on PATH, as on macOS, the other traps show that fault too.
async function run(form, body) {
  const text = `${body}\n`;
  const { dir } = sample({ 'old.sh': 'BASH_VERSION=3.2.57', plain: text, crlf: text.replaceAll('\n', '\r\n') });
  const script = form === 'text' ? { text } : { file: join(dir, form) };
  return runScript(script, { cwd: dir, env: { ...process.env, BASH_ENV: join(dir, 'old.sh') } });
}

describe.each(['plain', 'crlf', 'text'])('a gate as %s under bash 3.2', (form) => {
  describe.each(['rm -f x', 'code=$?; exit $code', 'exit 0'])('with the EXIT trap `%s`', (trap) => {
    test.each(['echo $unset', 'if then', 'exec 2>&1; exec >log; echo $unset', '(exit 0); (exec true); echo $unset'])(
      'is red when it dies of `%s`',
      async (line) => {
        expect((await run(form, `set -euo pipefail\ntrap '${trap}' EXIT\n${line}\ntrue`)).passed).toBe(false);
      },
    );
  });

  test.each([
    ['echo $#', 0, '0\ncleaned'],
    ['exit 0\nfalse', 0, 'cleaned'],
    ['done_() { true && exit; }\ndone_\nfalse', 0, 'cleaned'],
    ['false || exec echo replaced\nfalse', 0, 'replaced'],
    ['exec 3>log\necho kept >&3\ncat log', 0, 'kept\ncleaned'],
    ['case exit in\nexec) false ;;\nexit) echo matched ;;\nesac', 0, 'matched\ncleaned'],
    ['(exit 7) || exit', 7, 'cleaned'],
    ['exec 2>&1\ntest -f missing', 1, 'failed with exit code 1: test -f missing\ncleaned'],
  ])('ends as it should after %j', async (lines, exitCode, tail) => {
    const result = await run(form, `set -euo pipefail\ntrap 'echo cleaned' EXIT\n${lines}`);
    expect(result).toMatchObject({ exitCode, tail });
  });

  test('keeps the exit code of a last command that fails without set -e', async () => {
    expect((await run(form, 'sh -c "exit 4"')).exitCode).toBe(4);
  });
});

import { expect, test } from 'vitest';
import { make } from '../../src/ecosystems/make.ts';
import { sample } from '../support/probe.ts';

const PARTS = 'unit:\n\tfalse\ne2e:\n\ttrue\n';

test.each([
  ['test:\n\ttrue\ncheck:\n\ttrue\n', 'make test', undefined],
  ['check: all\r\n\ttrue\r\n', 'make check', undefined],
  ['all test:\n\ttrue\n', 'make test', undefined],
  ['test := 1\ntest: FLAGS += -g\n.PHONY: test\nunit-test:\n\ttrue\n', undefined, undefined],
  [`test: unit \\\n\te2e ## Runs all\n\n${PARTS}`, 'make test', ['make unit', 'make e2e']],
  [`test: unit e2e\n\n# Last of all\n\t./more\n${PARTS}`, 'make test', undefined],
  [`test: unit e2e ; ./more\n${PARTS}`, 'make test', undefined],
  [`test: unit $(MORE)\n${PARTS}`, 'make test', undefined],
])('finds the test command and steps of %j', async (Makefile, command, steps) => {
  const toolchain = await sample({ Makefile }).toolchain();
  expect([toolchain?.test, toolchain?.steps]).toEqual([command, steps]);
});

test('lays new test rules over the old build rules', () => {
  const old = 'app:\n\t@echo old app\ntest: app\n\t@echo old test\n';
  const next =
    'app:\n\t@echo new app\ntest: app test-more\n\t@echo new \\\n  test\n\n\t@echo end\ntest-more:\n\t@echo more\n';
  const graft = make.graftFor('Makefile', new Set(['make', 'test']));
  expect(sample({ Makefile: graft(old, next) }).run('make test').output).toBe('old app\nmore\nnew test\nend\n');
  expect(graft(old, old.replace('old app', 'new app'))).toBe(old);
  expect(make.graftFor('Makefile', new Set(['npm', 'test']))).toBeUndefined();
});

import { expect, test } from 'vitest';
import { parseAgentStatus, saysPhrase } from '../../dist/engine/turn/agent-status.js';
import { withoutStatusBlock } from '../../dist/engine/turn/status-block.js';
import { failingPart } from '../../dist/proof/failing-part.js';

const block = (exit, more = '') =>
  `---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: ${exit}\n${more}---RALPH_STATUS---`;
const fenced = `\`\`\`\n${block(true)}\n\`\`\``;

test.for([
  `${block(false)}\nThe file that I made:\n${fenced}`,
  `I am not done. Here is what I will print at the end.\n${fenced}`,
  `Two tasks remain. I added this fixture:\n${fenced}`,
  'The end looks like\n\n    EXIT_SIGNAL: true\n\nbut not yet.',
  '`EXIT_SIGNAL: true`\nis not for now.',
  '- ```\n  EXIT_SIGNAL: true\n  ```\nMore to do.',
  '```\n```text\nEXIT_SIGNAL: true\n```\nMore to do.',
])('a quoted signal is none: %j', (message) => {
  expect(parseAgentStatus(message).exit).not.toBe(true);
});

test.for([
  `All done, no failures. Status:\n${fenced}`,
  `It will now start.\n${fenced}`,
  block(true).replace(/^/gm, '    '),
])('a real signal counts: %j', (message) => {
  expect(parseAgentStatus(message).exit).toBe(true);
});

test.for([
  'The prompt has "print DONE at the end".',
  'I ran `echo DONE`',
  '- > DONE',
  'So:\n\n    DONE\n\nLater.',
  '"DONE"',
])('a quoted phrase is not said: %j', (message) => {
  expect(saysPhrase(message, 'DONE')).toBe(false);
});

test('a note counts only in the status block', () => {
  const message = `NOTE: for the user\n${block(true, 'NOTE: use make\nNOTE: none\n')}`;
  expect(parseAgentStatus(message).notes).toEqual(['use make']);
  expect(withoutStatusBlock(message).trim()).toBe('NOTE: for the user');
});

test.for([
  ['ok 7 - throws an Error: nicely', 'not ok 300 - adds\n  expected: 3'],
  ['tests/a.py::test_x PASSED [ 3%]', '____ test_adds ____\nE   expected: 3'],
  ['--- PASS: TestX (0.00s)', '--- FAIL: TestAdds (0.00s)\n    a_test.go:9: expected: 3'],
  ['# Error: logged by a test that passes\nok 7 - logs', 'not ok 300 - adds\n  expected: 3'],
  ['not ok 7 - later # TODO', 'not ok 300 - answers ok\n  expected: 3'],
  ['a.c:1:2: warning: unused', 'b.c:3:4: error: expected 3'],
  ['compiling a module', 'src/a.ts(3,1): error TS2322: expected: 3'],
])('the failing part of a long output is shown, with its end: %s', ([noise, failure]) => {
  const part = failingPart(`${`${noise}\n`.repeat(300)}${failure}\n${`${noise}\n`.repeat(900)}1 failed\n`);
  expect(part).toContain(failure);
  expect(part).toMatch(/\[\.\.\.\].*1 failed$/s);
  expect(part.split('\n').length).toBeLessThan(130);
});

import { join } from 'node:path';
import fs from 'fs-extra';
import { expect, onTestFinished, test, vi } from 'vitest';
import { saysPhrase } from '../../dist/engine/turn/agent-status.js';
import { partsOf, readParts } from '../../dist/engine/turn/prompt-parts.js';
import { scratchDir } from '../support/project.ts';

function read(...words) {
  const cwd = scratchDir();
  const files = {
    here: '---\nkept: yes\n---\nlocal',
    'lib/here.md': 'shadowed',
    'lib/tdd.md': '---\naliases: [red-green, twin]\n---\n\ntest first',
    'lib/fix': 'bare',
    'lib/fix.md': '---\naliases: twin\n---\nshadowed',
    'lib/sub/deep.md': 'deep',
  };
  for (const [name, text] of Object.entries(files)) fs.outputFileSync(join(cwd, name), text);
  vi.stubEnv('JUGGLE_PROMPTS', join(cwd, 'lib'));
  onTestFinished(vi.unstubAllEnvs);
  return readParts(partsOf(words, cwd), cwd);
}

test.for([
  [['@here'], '---\nkept: yes\n---\nlocal'],
  [['lib/fix'], 'bare'],
  [['@tdd', '@fix', 'here'], 'test first\n\nbare\n\nhere'],
  [['@red-green'], 'test first'],
])('%j', ([words, text]) => expect(read(...words)).toBe(text));

test.for([
  ['@sub/deep.md', { fix: expect.stringContaining('not looked up') }],
  ['@deep', { message: expect.stringContaining('no prompt named') }],
  ['@tdx', { fix: 'Did you mean @tdd?' }],
  ['@twin', { message: expect.stringMatching(/fix\.md and .*tdd\.md/) }],
])('%s is an error', ([word, error]) => expect(() => read(word)).toThrow(expect.objectContaining(error)));

test.for([
  ['All fixed.\n`DONE`', true],
  ['No tests fail. DONE', true],
  ['I will say DONE when it is', false],
  ['Not DONE', false],
  ['You asked for "DONE" here', false],
  ['ABANDONED', false],
])('whether %j says DONE', ([text, says]) => expect(saysPhrase(text, 'DONE')).toBe(says));

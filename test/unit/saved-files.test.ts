import { expect, test } from 'vitest';
import { parsePlan } from '../../dist/plan/parse.js';
import { jobName } from '../../dist/scaffold/name.js';
import { decode, decodeText } from '../../dist/system/encoding.js';

const CLEAN =
  '# Café\n\n## Phase 1: Schema\n\n- [x] Add the täble\n  - with an index\n- [ ] Fill it\n\nVerify: `make test`\n\n## Phase 2: API\n\n- [ ] Route\n';
const headings = (replacement) => CLEAN.replace(/^## (.*)$/gm, replacement);

const read = (content) =>
  parsePlan(decodeText(Buffer.from(content), 'plan.md')).phases.map(({ title, tasks, checks }) => ({
    title: title.toLowerCase(),
    tasks: tasks.map(({ text, done, details }) => [text, done, details.includes('with an index')]),
    checks: checks.map(({ command }) => command),
  }));

test.for(
  Object.entries({
    CRLF: CLEAN.replaceAll('\n', '\r\n'),
    'a BOM': `\ufeff${CLEAN}`,
    'UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
    'UTF-16, big-endian': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
    'no final newline': CLEAN.trimEnd(),
    'no blank lines': CLEAN.replaceAll('\n\n', '\n'),
    'star bullets': CLEAN.replaceAll('- ', '* '),
    'plus bullets': CLEAN.replaceAll('- ', '+ '),
    'numbered bullets': CLEAN.replaceAll('- [', '1. ['),
    tabs: CLEAN.replaceAll('- [', '-\t[').replace('  -', '\t-'),
    'indented boxes': CLEAN.replace(/^( *-)/gm, '\t$1'),
    'no-break spaces': CLEAN.replace(/(?<=#|-|Phase) /g, '\u00a0'),
    '[X]': CLEAN.replace('[x]', '[X]'),
    'bold headings': headings('## **$1**'),
    'bold lines as headings': headings('**$1**'),
    'capital headings': headings((line) => line.toUpperCase()),
    'emoji headings': headings('## 🚀 $1'),
    'underlined headings': headings('$1\n-------'),
    'no space after the hashes': headings('##$1'),
    'colour codes': CLEAN.replace('- [ ] Fill it', '\x1b[32m$&\x1b[0m'),
    'a leading rule': `---\n${CLEAN}`,
    'rules all through': `---\n\n${CLEAN.replace('## Phase 2', '---\n\n## Phase 2')}`,
  }),
)('%s reads like the clean file', ([, content]) => {
  expect(read(CLEAN)).toHaveLength(2);
  expect(read(content)).toEqual(read(CLEAN));
});

test.for([
  ['Windows-1252', Buffer.from('- [ ] a\n- [ ] \x93Save\x94\n', 'latin1'), /plan.md, line 2: this is not valid UTF-8/],
  ['one stray byte', Buffer.concat([Buffer.from('é\n“a”\n'), Buffer.from([0xe9])]), /line 3/],
  ['UTF-16 with no BOM', Buffer.from(CLEAN, 'utf16le'), /line 1: .*no byte order mark/],
])('a plan in %s is refused by line', ([, bytes, message]) => {
  expect(() => decodeText(bytes, 'plan.md')).toThrow(message);
});

test('valid UTF-8 stays as it is, and a stray byte in a file that is only glanced at spoils only itself', () => {
  expect(decodeText(Buffer.from('“Save” \ufffd'), 'plan.md')).toBe('“Save” \ufffd');
  expect(decode(Buffer.concat([Buffer.from('“é” '), Buffer.from([0xe9, 0])]))).toBe('“é” \ufffd\0');
});

test.for([
  ['/x/API Refactor.md', 'T', 'api-refactor'],
  ['/x/plan.md', 'Implementation Plan: Über 계획!', 'über-계획'],
  ['/x/re\u0301sume\u0301.md', 'T', 'résumé'],
  ['/x/specs/dark-mode/tasks.md', 'Implementation Plan', 'dark-mode'],
  ['/x/2026-01-02-cache.md', 'T', 'cache'],
  [undefined, '../..', 'job'],
])('%s titled %s is named %s', ([path, title, slug]) => expect(jobName({ path }, title).slice(11)).toBe(slug));

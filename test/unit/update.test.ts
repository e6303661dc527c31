import { expect, test } from 'vitest';
import { mergeChecklist } from '../../dist/scaffold/update/merge-checklist.js';
import { comparingWords } from '../../dist/scaffold/update/wording.js';

test.for([
  [
    'a number that is not numbering',
    '- [ ] 1.5 second timeout',
    '- [ ] 2.5 second timeout',
    '- [x] 1.5 second timeout',
    '- [ ] 2.5 second timeout\n- [x] 1.5 second timeout',
  ],
  ['a name', '- [ ] Add user_id', '- [ ] Add userId', '- [ ] Add user_id', '- [ ] Add userId'],
  ['only its numbering', '- [ ] 1.1 Add it', '- [ ] 1.2 Add it', '- [x] 1.1 Add it', '- [x] 1.1 Add it'],
  [
    'its order',
    '- [ ] A\n- [ ] B\n  more',
    '- [ ] B\n  more\n- [ ] A',
    '- [ ] A\n- [ ] B\n  more',
    '- [ ] B\n  more\n- [ ] A',
  ],
  ['its details', '- [ ] A\n  French', '- [ ] A\n  German', '- [x] A\n  French', '- [x] A\n  German'],
])('an update of a task that changes %s', ([, old, next, current, expected]) => {
  expect(mergeChecklist({ old, next, current }, 'phase-1', new Map()).text).toBe(expected);
});

test.for([
  ['Add teh notes tabel', 'Add the notes table'],
  ['Recieve mail', 'Receive mail'],
  ['Add the notes table', 'Add a NOTES table!'],
  ['Create file1', 'Please create file1.'],
])('"%s" keeps its tick and its skip as "%s"', ([before, after]) => {
  const merge = (mark) =>
    mergeChecklist(
      { old: `- [ ] ${before}`, next: `- [ ] ${after}`, current: `- [${mark}] ${before}` },
      'phase-1',
      new Map(),
    );
  for (const mark of 'x>')
    expect(merge(mark)).toEqual({
      text: `- [${mark}] ${before}`,
      changes: [],
      edits: [],
      hasNewWords: false,
      rewordings: [expect.stringContaining('It stays')],
    });
  expect(merge(' ').text).toBe(`- [ ] ${after}`);
});

test.for([
  ['Create a', 'Create b'],
  ['Create a.txt', 'Create b.txt'],
  ['Add an import', 'Add an export'],
  ['Add the notes table', 'Add the users table'],
  ['Limit each upload from a guest to 5 MB', 'Limit each upload from a guest to 50 MB'],
])('"%s" is other work than "%s"', ([before, after]) => {
  const { text } = mergeChecklist(
    { old: `- [ ] ${before}`, next: `- [ ] ${after}`, current: `- [x] ${before}` },
    'phase-1',
    new Map(),
  );
  expect(text).toBe(`- [ ] ${after}\n- [x] ${before}`);
});

test("a typo fix in a done task's details adds no task", () => {
  const versions = {
    old: '- [ ] A\n  with an idnex',
    next: '- [ ] A\n  with an index',
    current: '- [x] A\n  with an idnex',
  };
  expect(mergeChecklist(versions, 'phase-1', new Map())).toMatchObject({
    text: versions.current,
    changes: [],
    hasNewWords: false,
  });
});

test.for([
  ['Return x plus 1', 'Return x minus 1'],
  ['It throws on a number', 'It never throws on a number'],
  ['Make each call to the store sync', 'Make each call to the store async'],
  ['Add the notes table to the schema', 'Add a notes table to our schema'],
])('"%s" keeps its tick and its skip as "%s", in the new words', ([from, to]) => {
  for (const mark of 'x>')
    expect(
      mergeChecklist(
        { old: `- [ ] ${from}`, next: `- [ ] ${to}`, current: `- [${mark}] ${from}` },
        'phase-1',
        new Map(),
      ),
    ).toMatchObject({ text: `- [${mark}] ${to}`, edits: [{ from, to }], hasNewWords: mark === 'x' });
});

test('a rewording is quoted where it differs', () => {
  const list = (word) => `- [x] ${'Many words '.repeat(20)}and then it ${word}`;
  const versions = { old: list('throws'), next: list('returns'), current: list('throws') };
  expect(mergeChecklist(versions, 'phase-1', new Map()).rewordings[0]).toMatch(/it throws" as "….*it returns"/);
});

test('one more letter in an acronym is no typo', () => {
  const list = (word) => `- [x] Send the notes over ${word}`;
  const versions = { old: list('HTTP'), next: list('HTTPS'), current: list('HTTP') };
  expect(mergeChecklist(versions, 'phase-1', new Map()).hasNewWords).toBe(true);
});

test.for([
  ['Add the `note` table', 'Add the `notes` table'],
  ['Join them with "," here', 'Join them with ";" here'],
  ['Join them with `,` here', 'Join them with `;` here'],
  ['Print "ok" at the end', 'Print "Ok" at the end'],
  ['Join fields with "," and rows with ";"', 'Join fields with ";" and rows with ","'],
  ['Log the date of each call', 'Log the data of each call'],
  ['Answer\n  - 401: no token', 'Answer\n  - 403: no token'],
  ['Answer\n  ```\n  state = open\n  ```', 'Answer\n  ```\n  state = opens\n  ```'],
])('%j and %j are other words', ([from, to]) => {
  const versions = { old: `- [ ] ${from}`, next: `- [ ] ${to}`, current: `- [x] ${from}` };
  expect(mergeChecklist(versions, 'phase-1', new Map())).toMatchObject({ text: `- [x] ${to}`, hasNewWords: true });
});

test.for([
  ['their details', (name) => `Add tests\n  - of ${name}`],
  ['the task above', () => 'Add tests'],
])('tasks with one title are told apart by %s', ([, tests]) => {
  const pair = (name, mark = ' ') => `- [${mark}] Create ${name}.txt\n- [${mark}] ${tests(name)}\n`;
  const [old, current] = [pair('a') + pair('b'), pair('a', 'x') + pair('b')];
  expect(mergeChecklist({ old, next: pair('z') + old, current }, 'phase-1', new Map()).text).toBe(pair('z') + current);
});

test.for([
  ['Keep it small.', 'Keep it small.\n\n## Verification\n- `npm test`'],
  ["Don't seperate the user's notes", "Don't separate the user's notes"],
  ['Call save with "ok"', 'Call `save` with "ok".'],
])('%j and %j require the same', ([from, to]) => {
  expect(comparingWords(['npm test'])(from, to)).toBe(false);
});

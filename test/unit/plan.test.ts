import { describe, expect, test } from 'vitest';
import { parsePlan } from '../../dist/plan/parse.js';
import { needsPerson } from '../../dist/plan/person.js';

/** Title, tasks and gates of each phase, as one line each. */
const shape = ({ phases }) =>
  phases.map(({ title, tasks, checks }) => {
    const items = tasks.map((task) => `${task.done ? '✓' : ''}${task.optional ? '?' : ''}${task.text}`);
    return [title, items.join(', '), ...checks.map(({ command }) => command)].join(' | ');
  });
const fence = (code, language = 'bash') => `\`\`\`${language}\n${code}\n\`\`\`\n`;

describe('a plain plan is read exactly', () => {
  test.for([
    [
      'a flat list',
      '# TODO\n\nWhy.\n\n* [x] one\n+ [ ] two (optional)\n1. [ ] three\n',
      ['TODO | ✓one, ?two (optional), three'],
    ],
    ['a list in one section', '# P\n## Tasks\n- [ ] a\n- [ ] b\n', ['P | a, b']],
    ['boxes with no dash', '[ ] a\n[x] b\n[] c\n', ['plan | a, ✓b, c']],
    ['a dash with no space', '# P\n-add one\n-add two\n', ['P | add one, add two']],
    ['no space before emphasis', '- [ ]**a** b\n- [ ]*c*\n', ['plan | **a** b, *c*']],
    ['wide and tight boxes', '- [  ] a\n-[ ] b\n- [ x] c\n-d\n', ['plan | a, b, ✓c, d']],
    [
      'a command that a task only mentions',
      '- [ ] Drop the step that would run `make test`\n',
      ['plan | Drop the step that would run `make test`'],
    ],
    ['bullets alone', '- a\n- b ✅\n- ~~c~~\n', ['plan | a, ✓b ✅, ✓~~c~~']],
    [
      'underscores',
      '## Phase 1: Fix __init__\n- [ ] Edit __init__ and __main__\n',
      ['Fix __init__ | Edit __init__ and __main__'],
    ],
    [
      'OpenSpec',
      '## 1. Build\n- [ ] 1.1 Add `tool serve`\n## 2. Verification\n- [ ] 2.1 Run `tool validate x`\n',
      ['Build | 1.1 Add `tool serve`', 'Verification | 2.1 Run `tool validate x` | tool validate x'],
    ],
    ['any word that counts up', '## Evening 1: A\nThe goal.\n- [ ] a\n## Evening 2 — B\n- [ ] b\n', ['A | a', 'B | b']],
    ['Korean', '## 1단계: 모델\n- [ ] 필드\n## 2단계: 화면\n- [ ] 그리기\n', ['모델 | 필드', '화면 | 그리기']],
    ['Chinese', '## 阶段一：模型\n- [ ] 建表\n## 阶段二：接口\n- [ ] 路由\n', ['模型 | 建表', '接口 | 路由']],
    ['Japanese', '## フェーズ１：準備\n- [ ] 設定\n## フェーズ２：実装\n- [ ] 画面\n', ['準備 | 設定', '実装 | 画面']],
    ['lines for headings', 'Phase 1: A\n- [ ] a\n\nPhase 2: B\n- [ ] b\n', ['A | a', 'B | b']],
    ['a phase that is only a check', '## Phase 1: A\nAdd it.\n\nVerify: `./go`\n', ['A | A | ./go']],
    [
      'an optional phase',
      '## Phase 1: A\n- [ ] a\n## Phase 2: B (optional)\n- [ ] b\n',
      ['A | a', 'B (optional) | ?b'],
    ],
    [
      '"(optional)" only at either end',
      '- [ ] Add a name (optional) field\n- [ ] Optional: dark mode\n',
      ['plan | Add a name (optional) field, ?Optional: dark mode'],
    ],
    [
      'boxes in comments and nested fences',
      `## Phase 1: A\n- [ ] real\n\n${fence(`## Phase 9: Q\n${fence('x')}- [ ] quoted`, 'markdown').replace(/^/gm, '  ')}\n<!--\n- [ ] hidden\n-->\n`,
      ['A | real'],
    ],
    [
      'a file to verify',
      '## Phase 1: A\n- [ ] a\n  - Verify: `out/summary.json`\n  - Verify: `./check.sh`\n',
      ['A | a | ./check.sh'],
    ],
  ])('%s', ([, text, expected]) => {
    const plan = parsePlan(text);
    expect([plan.reading, plan.warnings, shape(plan)]).toEqual(['exact', [], expected]);
  });

  test('its closing section has the checks of the whole plan, and boxes for a person', () => {
    const plan = parsePlan(
      '## Phase 1: A\n- [ ] a\n\nVerify: `./a`\n## Verification\n- `npm run lint`\n- [ ] Feels quick\n',
    );
    expect(plan).toMatchObject({
      reading: 'exact',
      checks: [{ command: 'npm run lint', line: 6 }],
      manualChecks: ['Feels quick'],
    });
    expect(shape(plan)).toEqual(['A | a | ./a']);
  });
});

describe("a planner's template is read exactly", () => {
  test.for([
    [
      'superpowers',
      `# P\n> Use superpowers:executing-plans.\n### Task 1: Parser\n- [ ] **Step 1: Write the failing test**\n- [ ] **Step 2: Run it**\n\nRun: \`pytest a.py\`\nExpected: FAIL\n\n- [ ] **Step 3: Run all**\n\n${fence('pytest -q 2>&1 | tail -5')}Expected: PASS\n\n- [ ] **Step 4: Commit**\n\n${fence('git commit -m x')}### Task 2: Docs\n- [x] **Step 1: Write them**\n`,
      ['Parser | Parser | pytest -q', 'Docs | ✓Docs'],
    ],
    [
      'ralphex',
      '# P\n## Validation Commands\n- `./ci`\n### Task 1: A\n- [x] one\n### Task 2: B\n- [ ] run `go test ./b` - must pass\n## Post-Completion\n- run `make test-live`\n',
      ['A | ✓one | ./ci', 'B | run `go test ./b` - must pass | go test ./b'],
    ],
    [
      'spec-kit',
      '# T\n## Phase 1: Setup\n- [X] T001 [P] Init\n### Verification\n- [ ] T002 Run make lint and fix\n## Phase 2: Core\n- [ ] T003 Model\n## Parallel Opportunities\n### Phase 1: Setup\n- a\n### Phase 2: Core\n- b\n',
      ['Setup | ✓T001 [P] Init, T002 Run make lint and fix | make lint', 'Core | T003 Model'],
    ],
    [
      'Kiro',
      '- [x] 1. Set up\n  - _Requirements: 1.1_\n- [ ] 2. Core\n- [-] 2.1 Model\n- [ ]* 2.2 Tests\n- [ ] 3. Store\n  - Add it\n  - [ ]* 3.1 Test it\n## Notes\nSome.\n',
      ['Set up | ✓Set up', 'Core | 2.1 Model, ?2.2 Tests', 'Store | Store, ?3.1 Test it'],
    ],
  ])('%s', ([format, text, expected]) => {
    const plan = parsePlan(text);
    expect([plan.format, plan.reading, shape(plan)]).toEqual([format, 'exact', expected]);
  });
});

describe('any other text is read roughly, and its odd line is named', () => {
  const PHASE = '## Phase 1: A\n- [ ] a\n';

  test.for([
    ...['Rejected', 'Recovery', 'Summary endpoint', 'Optional fields', 'Notes'].flatMap((title) => [
      [`a box under "${title}"`, `${PHASE}## ${title}\n- [ ] zebra\n`, 3],
      [`prose under "${title}"`, `${PHASE}## ${title}\nAdd zebra.\n`, 3],
    ]),
    ['a box before the phases', `- [ ] zebra\n${PHASE}`, 1],
    ['a subsection', `${PHASE}### Dropped\n- [ ] zebra\n`, 3],
    ['a paragraph among boxes', `${PHASE}\nNot these:\n\n- [ ] zebra\n`, 4],
    ['a line straight under a box', `${PHASE}Not these:\n- [ ] zebra\n`, 2],
    ['a bullet among boxes', `${PHASE}- zebra\n`, 3],
    ['a box that is struck out', `${PHASE}- [ ] ~~zebra~~\n`, 3],
    ['an open box under a ticked one', '- [x] a\n  - [ ] zebra\n', 1],
    ['a remark on a phase', `${PHASE}## Phase 2: B (out of scope)\n- [ ] zebra\n`, 3],
    ['a mark on a phase', `${PHASE}## ✅ Phase 2: B\n- [ ] zebra\n`, 3],
    ['a phase with no box', `${PHASE}## Phase 2: B\n- zebra\n- more\n`, 3],
    ['a table', `${PHASE}\n| Task |\n|---|\n| zebra |\n`, 4],
    ['topics', '## Done\n- [ ] a\n## Later\n- [ ] zebra\n', 1],
    ['work in the opening, and one section of boxes', '# Shop\nAdd zebra.\n## Rejected\n- [ ] a\n', 3],
    ['a label with more than its value', `${PHASE}\nExpect: zebra works too\n`, 4],
    ['a bullet with a status', '- a\n- zebra - done\n', 2],
    ['prose alone', 'Add zebra.\n', 1],
    ['an unknown command', `${PHASE}### Verification\n${fence('zebra launch')}`, 4],
    ['a dependency that is no phase', `${PHASE}\nDepends on: zebra\n`, 4],
  ])('%s', ([, text, line]) => {
    const { reading, doubts, warnings, context, phases } = parsePlan(text);
    expect([reading, doubts[0].line]).toEqual(['rough', line]);
    expect(warnings).toEqual(expect.arrayContaining([expect.stringContaining('rough'), doubts[0].message]));
    expect(JSON.stringify([context, phases])).toContain('zebra');
  });

  test('a box outside every phase gets no turn', () => {
    const plan = parsePlan(`${PHASE}## Rejected\n- [ ] Remove the API\n`);
    expect([shape(plan), plan.manualChecks]).toEqual([['A | a'], ['Remove the API']]);
  });

  test('rival series are named, and --phases-at settles it', () => {
    const text =
      '# P\n## Work\n### Task 1: A\n- [ ] a\n### Task 2: B\n- [ ] b\n## Later\n### Stage 1: X\n- [ ] x\n### Stage 2: Y\n- [ ] y\n';
    const read = (phasesAt) => shape(parsePlan(text, { phasesAt }));
    expect(parsePlan(text).warnings[1]).toMatch(/Two series.*--phases-at 8\./);
    expect(parsePlan(text, { phasesAt: '8' }).reading).toBe('by-hand');
    for (const phasesAt of ['3', 'task']) expect(read(phasesAt)).toEqual(['A | a', 'B | b']);
    expect(read('##')).toEqual(['Work | a, b', 'Later | x, y']);
    expect(read('none')).toEqual(['P | a, b, x, y']);
    expect(() => read('Wave')).toThrow(/matches no headings/);
  });
});

describe('dependencies', () => {
  const plan = (...lines) => lines.map((line, index) => `## Phase ${index + 1}: P\n${line}\n- [ ] a\n`).join('\n');
  const links = (...lines) =>
    parsePlan(plan(...lines)).phases.map(({ dependsOn }) => dependsOn.join().replaceAll('phase-', ''));

  test('are the phase before, unless the plan says otherwise', () => {
    expect(
      links(
        '',
        'Depends on: none',
        '**Dependencies:** zod>=4',
        '- Depends on: Phase 1, Phase 3',
        'Depends on: Phases 1-2 and 4 (the API)',
      ),
    ).toEqual(['', '', '2', '1,3', '1,2,4']);
    expect(links('Depends on: Phase 2', '')).toEqual(['2', '']);
  });

  test('a cycle and an unknown phase are named', () => {
    expect(() => links('Depends on: Phase 2', 'Depends on: Phase 1')).toThrow(
      /cycle: "Phase 1: P" \(line 1\) → "Phase 2: P"/,
    );
    expect(() => links('Depends on: Phase 7')).toThrow(/depends on "7"/);
    expect(() => parsePlan('{"stories":[{"id":"A","title":"a","dependsOn":["Z"]}]}')).toThrow(/A depends on "Z"/);
  });
});

test.for([
  ['---\nname: x\nagent: [a\n---\n- [ ] a', /line [34]: the front matter is not valid YAML/],
  ['---\nname: x\n- [ ] a', /line 1: the front matter is never closed/],
  ['{\n  "stories": [\n    {"id": 1,},\n  ]\n}', /line 3: not valid JSON/],
  ['{\n  "stories": [\n    oops\n  ]\n}', /line 3: not valid JSON/],
  ['{"stories": [\n{"id": 1}]}', /line 2: a task needs a "title"/],
  [Array.from({ length: 60 }, (_, depth) => `${'  '.repeat(depth)}- x`).join('\n'), /line 49: .*nest too deeply/],
])('broken input %# names its place', ([text, message]) => expect(() => parsePlan(text)).toThrow(message));

test.for([
  ['Create a Stripe account and put its key in .env', true],
  ['T004 Sign up for Sentry', true],
  ['Get sign-off from legal', true],
  ['Approve the final design', true],
  ['**(human)** Record the intro video', true],
  ['Create an account page', false],
  ['Create a User account model', false],
  ['Sign up with Google on the login page', false],
  ['Request approval flow for admins', false],
  ['Print sizes in human readable units', false],
])('whether only a person can do %j', ([task, expected]) => expect(needsPerson(task)).toBe(expected));

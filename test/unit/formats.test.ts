import { describe, expect, test } from 'vitest';
import { parsePlan } from '../../dist/plan/parse.js';

const lines = (...parts) => `${parts.join('\n')}\n`;
const json = (value) => JSON.stringify(value, null, 2);
const jsonl = (...issues) => lines(...issues.map((issue) => JSON.stringify({ issue_type: 'task', ...issue })));
const link = (type, id) => ({ type, depends_on_id: id });
const commands = ({ checks }) => checks.map(({ command }) => command);

/** Title, tasks and gates of each phase, as one line each. */
const shape = (plan) =>
  plan.phases.map((phase) => {
    const tasks = phase.tasks.map((task) => `${task.done ? '✓' : ''}${task.optional ? '?' : ''}${task.text}`);
    return [phase.title, tasks.join(', '), ...commands(phase)].join(' | ');
  });

function read(format, text, options) {
  const plan = parsePlan(text, options);
  expect(plan.format).toBe(format);
  for (const { message } of plan.doubts) expect(plan.warnings).toContain(message);
  return plan;
}

describe('Task Master', () => {
  const subtasks = [
    { id: 1, title: 'Rank', status: 'pending', dependencies: [2] },
    { id: 2, title: 'Index', status: 'done', dependencies: [] },
    { id: 3, title: 'Fuzzy', status: 'cancelled', testStrategy: 'Run `make test-fuzzy`.' },
  ];
  const tasks = [
    { id: 1, title: 'Search', status: 'pending', dependencies: [2], testStrategy: 'Run `npm test`.', subtasks },
    { id: 2, title: 'Import', status: 'done', updatedAt: '2026-01-01' },
  ];

  test('follows dependencies and status', () => {
    const plan = read('Task Master', json({ master: { tasks } }));
    expect(shape(plan)).toEqual(['Import | ✓2: Import', 'Search | ✓1.2: Index, 1.1: Rank, ?1.3: Fuzzy | npm test']);
    expect(plan.sections[0]).toEqual({ line: 4, title: 'Search', role: 'phase', phase: 'phase-2' });
    expect(plan.doubts).toEqual([]);
  });

  test('names a tag that it leaves out', () => {
    const text = json({ master: { tasks }, web: { tasks: [{ id: 1, title: 'Page', status: 'pending' }] } });
    expect(parsePlan(text).doubts).toMatchObject([{ phasesAt: 'web' }]);
    expect(parsePlan(text).sections.at(-1)).toMatchObject({ title: 'Tag web', role: 'left-out' });
    expect(shape(parsePlan(text, { phasesAt: 'web' }))).toEqual(['Page | 1: Page']);
    expect(() => parsePlan(text, { phasesAt: 'app' })).toThrow(/names no tag/);
  });

  test('doubts a strange status, field or dependency, and keeps the field', () => {
    const task = { id: 1, title: 'A', status: 'maybe', dependencies: [9], steps: ['Paint it'] };
    const plan = read('Task Master', json({ tasks: [task] }));
    expect(plan.doubts.map(({ line }) => line)).toEqual([6, 7, 10]);
    expect(plan.phases[0].tasks[0].details).toContain('Paint it');
  });
});

describe('Beads', () => {
  test('makes phases of epics, and context of tombstones', () => {
    const plan = read(
      'Beads',
      jsonl(
        { id: 'a', title: 'Fines', issue_type: 'epic' },
        { id: 'a.1', title: 'Charge', acceptance_criteria: '`npm test` passes', dependencies: [link('blocks', 'b')] },
        { id: 'a.2', title: 'Shame', status: 'tombstone' },
        { id: 'b', title: 'Dates', status: 'deferred', dependencies: [link('related', 'a'), link('blocks', 'a.2')] },
      ),
    );
    expect(shape(plan)).toEqual(['Dates | ?b: Dates', 'Fines | a.1: Charge | npm test']);
    expect(plan.omissions).toEqual([{ lines: [3, 3], text: 'Shame', why: 'deleted' }]);
    expect(plan.doubts).toEqual([]);
  });

  test('takes a check from the design, but not from a note on what was run', () => {
    const issue = { id: 'a', title: 'A', design: '## Verification\n- `npm test`', notes: 'I tried `npm run lint`.' };
    expect(shape(read('Beads', jsonl(issue)))).toEqual(['A | a: A | npm test']);
  });

  test('makes phases of the epics in an epic, which keep its links and its checks', () => {
    const epic = (id, more) => ({ id, title: id.toUpperCase(), issue_type: 'epic', ...more });
    const plan = read(
      'Beads',
      jsonl(
        { id: 'z', title: 'Z', dependencies: [link('blocks', 'a')] },
        epic('a', {
          description: 'Why',
          acceptance_criteria: '`npm test` passes',
          dependencies: [link('blocks', 'b')],
        }),
        epic('a.1'),
        { id: 'a.1.1', title: 'One', dependencies: [link('blocks', 'a')] },
        epic('a.2'),
        { id: 'a.2.1', title: 'Two' },
        { id: 'b', title: 'B' },
      ),
    );
    expect(shape(plan)).toEqual(['B | b: B', 'A.1 | a.1.1: One', 'A.2 | a.2.1: Two', 'Z | z: Z']);
    expect(plan.phases.map(({ dependsOn }) => dependsOn.join())).toEqual(['', 'phase-1', 'phase-1', 'phase-2,phase-3']);
    expect(plan).toMatchObject({ context: 'A\n\nWhy\n\nacceptance_criteria: `npm test` passes', doubts: [] });
    expect(commands(plan)).toEqual(['npm test']);
  });

  test('comes as an array too, and in a fence', () => {
    const text = lines('```json', json([{ id: 'a', title: 'A', issue_type: 'bug' }]), '```');
    expect(read('Beads', text, { name: 'list.json' }).phases).toMatchObject([{ title: 'A', line: 3 }]);
  });

  test('doubts epics that wait for each other', () => {
    const text = jsonl(
      { id: 'a', title: 'A', issue_type: 'epic' },
      { id: 'a.1', title: 'A1', dependencies: [link('blocks', 'b.1')] },
      { id: 'a.2', title: 'A2' },
      { id: 'b', title: 'B', issue_type: 'epic' },
      { id: 'b.1', title: 'B1' },
      { id: 'b.2', title: 'B2', dependencies: [link('blocks', 'a.2')] },
    );
    expect(read('Beads', text).warnings).toEqual([expect.stringMatching(/^Line 1: .*wait for each other/)]);
  });
});

describe('ralphy', () => {
  test('a parallel group waits for the one before it', () => {
    const task = (title, group) => `  - {title: ${title}, parallel_group: ${group}}`;
    const plan = read('ralphy', lines('tasks:', task('C', 2), task('A', 1), task('B', 1)), { name: 'tasks.yaml' });
    expect(plan.phases.map(({ title, line, dependsOn }) => [title, line, dependsOn])).toEqual([
      ['A', 3, []],
      ['B', 4, []],
      ['C', 2, ['phase-1', 'phase-2']],
    ]);
  });

  test('takes checks from the criteria that people add', () => {
    const text = lines('tasks:', '  - title: A', '    files: [a.js]', '    acceptance_criteria: [npm run lint passes]');
    const plan = read('ralphy', text);
    expect(shape(plan)).toEqual(['A | A | npm run lint']);
    expect(plan).toMatchObject({ doubts: [], phases: [{ tasks: [{ details: expect.stringContaining('a.js') }] }] });
  });

  test('needs no file name, and comes as JSON too', () => {
    const text = lines(
      '# Part 1',
      'tasks:',
      '  - title: A',
      '    depends_on: [B]',
      '  - title: B',
      '    completed: true',
    );
    expect(shape(read('ralphy', text))).toEqual(['B | ✓B', 'A | A']);
    expect(shape(read('ralphy', json({ tasks: [{ title: 'A', completed: true }] })))).toEqual(['A | ✓A']);
  });
});

test('prd.json goes by priority within its dependencies, and honours a status', () => {
  const stories = [
    {
      id: 'C',
      title: 'Urgent',
      priority: 1,
      depends_on: ['B'],
      acceptanceCriteria: ['`npm test` passes', 'It is fast'],
    },
    { id: 'B', title: 'Base', priority: 3 },
    { id: 'A', title: 'Middle', priority: 2, passes: true },
    { id: 'D', title: 'Later', status: 'deferred' },
  ];
  const plan = read('prd.json', json({ userStories: stories }));
  expect(shape(plan)).toEqual([
    'Middle | ✓A: Middle',
    'Base | B: Base',
    'Urgent | C: Urgent | npm test',
    'Later | ?D: Later',
  ]);
  expect(plan.phases[2].tasks[0].details).toContain('It is fast');
  expect(shape(read('prd.json', '{"tasks":[{"id":"T1","title":"One","passes":true}]}'))).toEqual(['One | ✓T1: One']);
});

test('prd.json doubts a field that could hold work', () => {
  const plan = read('prd.json', json({ stories: [{ id: 'A', title: 'One', blockedBy: 'B', labels: ['x'] }] }));
  expect(plan.warnings).toEqual([expect.stringMatching(/^Line 6: the field "blockedBy"/)]);
});

describe('GSD', () => {
  const task = (verify) => `<task type="auto">\n<name>Task 1: Price</name>\n<verify>${verify}</verify>\n</task>\n`;

  test.for([
    ['<automated>cd api &amp;&amp; npm test | tail -5</automated>', ['cd api && npm test']],
    ['\n    1. `npm test` is green\n    2. tsc --noEmit passes\n', ['npm test', 'tsc --noEmit']],
    ['go vet ./... and look at the page', ['go vet ./...']],
    ['curl tests pass for all endpoints', []],
    ['<automated>npm run dev</automated>', []],
    ['<automated>python -c "\nassert x\n"</automated>', []],
  ])('<verify>%s', ([verify, expected]) => expect(commands(read('GSD', task(verify)).phases[0])).toEqual(expected));

  test('checkpoints are for a person, and loose work is doubted', () => {
    const text = lines(
      task('npm test'),
      '<task type="checkpoint:human-verify"><what-built>Till</what-built><how-to-verify>Open it</how-to-verify></task>',
      '<task type="checkpoint:decision"><decision>Pick a bank</decision></task>',
      '<verification>\n- [ ] npm run build succeeds\n</verification>',
      '- [ ] Stray',
    );
    const plan = read('GSD', text);
    expect(shape(plan)).toEqual(['Price | Price | npm test', 'Pick a bank | (human) Pick a bank']);
    expect(plan.manualChecks).toEqual(['Price: Till: Open it']);
    expect(plan.checks).toEqual([{ command: 'npm run build', line: 9 }]);
    expect(plan.doubts).toMatchObject([{ line: 11 }]);
  });

  test('a worktree that the plan names is not our setting', () => {
    const plan = read('GSD', `---\nworktree: .claude/worktrees/till\nmax-cost: 5\n---\n${task('npm test')}`);
    expect(plan.settings).toEqual({ 'max-cost': 5 });
    expect(plan.warnings).toEqual([expect.stringContaining('--worktree')]);
  });

  test('a plan that quotes a task is markdown', () => {
    read('markdown', lines('- [ ] Parse this', '', '```xml', task('x'), '```'));
  });
});

test('Conductor', () => {
  const plan = read(
    'Conductor',
    lines(
      '## Phase 1: Shifts [checkpoint: 4be07d1]',
      '- [~] Task: Store',
      "- [ ] Task: Conductor - User Manual Verification 'Shifts' (Protocol in workflow.md)",
      '## Phase: Review Fixes',
      '- [x] Task: Sort',
    ),
  );
  expect(shape(plan)).toEqual(['Shifts | Task: Store', 'Review Fixes | ✓Task: Sort']);
  expect(plan.manualChecks).toEqual([expect.stringContaining('User Manual Verification')]);
});

describe('Codex ExecPlan', () => {
  const plan = (...progress) =>
    lines(
      '# Rota',
      '## Progress',
      ...progress,
      '## Plan of Work',
      '### Milestone 1: Shifts',
      'Store them.',
      '### Milestone 2: Swaps',
      'Offer them.',
      '## Validation and Acceptance',
      'Run this; the new test fails before the change and passes after.',
      '',
      '    npm test',
    );

  test('Progress gives the milestones their state', () => {
    const result = read('Codex ExecPlan', plan('- [x] (2026-01-02 10:00Z) Milestone 1: table'));
    expect(shape(result)).toEqual(['Shifts | ✓Milestone 1: table', 'Swaps | Swaps']);
    expect(result.checks).toEqual([{ command: 'npm test', line: 12 }]);
    expect(result.doubts).toEqual([]);
  });

  test('Progress is the work where it names no milestone, in a fence too', () => {
    const text = `\`\`\`md\n${plan('- [ ] Table', '- [ ] Offers')}\`\`\`\n`;
    expect(shape(read('Codex ExecPlan', text))).toEqual(['Rota | Table, Offers | npm test']);
  });

  test('a milestone that Progress does not name gives its text to a task', () => {
    const { phases } = parsePlan(plan('- [x] Milestone 1: table', '- [ ] Tidy up'));
    expect(phases[1].tasks.map(({ details }) => details).join()).toContain('Offer them.');
  });

  test.each(['Concrete Steps (task by task)', 'Concrete Steps: in order', 'Interfaces and Dependencies'])(
    'the work under "%s" reaches a task',
    (title) => {
      const text = `${plan('- [ ] Milestone 1: table', '- [ ] Milestone 2: offers')}\n## ${title}\nAdd an index to the table.\n`;
      expect(read('Codex ExecPlan', text).phases[0].tasks[0].details).toContain('Add an index');
    },
  );

  test('every Progress section counts, and a box elsewhere is doubted', () => {
    const result = parsePlan(plan('- [x] Table', '## Progress (later)', '- [ ] Offers', '## Remaining', '- [ ] Flag'));
    expect(shape(result).join()).toContain('Offers');
    expect(result.doubts).toMatchObject([{ line: 7 }]);
  });

  test.each(['Surprises & Discoveries', 'Dead Ends', 'Work Log'])('"%s" reaches no task', (title) => {
    const text = `${plan('- [ ] Milestone 1: table')}\n## ${title}\nAdd an index to the table.\n`;
    expect(JSON.stringify(parsePlan(text).phases.map(({ tasks }) => tasks))).not.toContain('Add an index');
  });

  test('a section that the template does not have is named', () => {
    const text = `${plan('- [ ] Milestone 1: table')}\n## Edge cases\nAdd an index.\n`;
    expect(parsePlan(text).warnings).toEqual([expect.stringMatching(/^Line 14: "Edge cases" is not in the template/)]);
  });

  test('having written the plan finishes no milestone', () => {
    expect(shape(parsePlan(plan('- [x] Wrote this')))).toEqual(['Shifts | ✓Wrote this, Shifts', 'Swaps | Swaps']);
  });
});

describe('Cursor', () => {
  const plan = (todos, body) =>
    lines('---', 'name: Cache', 'todos:', ...todos.map((todo) => `  - {${todo}}`), '---', body);

  test('todos need no body', () => {
    const todos = [
      'id: a, content: Evict, dependencies: [b]',
      'id: b, content: Store',
      'content: Warm, status: cancelled',
    ];
    expect(shape(read('Cursor', plan(todos, '')))).toEqual(['Cache | Store, Evict, ?Warm']);
  });

  test('a todo that no phase covers is not lost', () => {
    const text = plan(['content: Store', 'content: Publish metrics'], '## Phase 1: Store\nx\n## Phase 2: Evict\ny');
    expect(shape(read('Cursor', text))).toEqual(['Cache | Store, Publish metrics']);
    expect(parsePlan(text, { phasesAt: 'Phase' }).doubts).toContainEqual(expect.objectContaining({ line: 3 }));
  });

  test("the body's sections are the phases where each has its todos", () => {
    const todos = ['content: Store pages, status: completed', 'content: Evict old pages'];
    const result = read('Cursor', plan(todos, '## Phase 1: Store\nOn disk.\n## Phase 2: Evict\nOldest first.'));
    expect(shape(result)).toEqual(['Store | ✓Store pages', 'Evict | Evict old pages']);
    expect(result.phases[1].tasks[0].details).toBe('Oldest first.');
  });
});

const bomb = Array.from({ length: 9 }, (_, at) => `k${at + 1}: &k${at + 1} [${Array(9).fill(`*k${at}`)}]`);

test.for([
  ['t.yaml', lines('k0: &k0 [x]', ...bomb, 'tasks: *k9'), /line 2: the YAML cannot be expanded/],
  ['t.yaml', 'tasks: &a\n  - title: A\n    more: *a\n', /line 3: the YAML cannot be expanded/],
  ['t.yaml', 'tasks:\n  - title: a: b\n', /line 2: not valid YAML/],
  ['t.yaml', 'tasks:\n  - title: A\n  - completed: true\n', /line 3: a task needs a "title"/],
  ['t.yaml', 'tasks:\n  - title: A\n    completed: soon\n', /line 3: "completed" must be true or false/],
  ['t.yaml', 'tasks: []\n', /no tasks/],
  ['i.jsonl', `${jsonl({ id: 'a', title: 'A' })}<<<<<<< HEAD\n`, /line 2: not valid JSON/],
  ['i.jsonl', jsonl({ id: 'a', title: 'A' }, { id: 'a', title: 'B' }), /line 2: "a" is listed twice/],
  ['i.jsonl', jsonl({ id: 'a', title: 'A', dependencies: [link('parent-child', 'a')] }), /line 1: .*cycle/],
  [
    't.json',
    json({ tasks: [{ id: 1, title: 'A', status: 'pending', dependencies: [1] }] }),
    /cycle: "1" \(line 3\) → "1"/,
  ],
  ['t.json', `{"tasks":${'['.repeat(9000)}${']'.repeat(9000)}}`, /line 1: .*nests too deeply/],
  ['p.md', '<task>\n<name>A</name>\n<task>\n<name>B</name>\n</task>\n', /line 1: this <task> is never closed/],
])('broken input %# names its line', ([name, text, message]) => {
  expect(() => parsePlan(text, { name })).toThrow(message);
});
